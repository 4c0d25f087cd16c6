package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
)

func TestExportOfALargeLedgerTakesLittleMemory(t *testing.T) {
	t.Parallel()
	count := max(*largeLedger, 120_000)
	s := newScene(t, setting{})
	p := s.serve("run")
	s.awaitEntries(s.book("PREPARATION", 1)[0], "succeeded")
	s.stop(p)
	s.multiply(count, func(number int, e *attempt.Entry) {
		if number > count-count/10 {
			e.StateAt = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
		}
	})

	// The process is still there to be measured while it waits for the answer.
	received, answer := make(chan string), make(chan struct{})
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		received <- r.Header.Get("Binlane-Count")
		<-answer
	}))
	defer receiver.Close()
	defer close(answer)
	for want, flags := range map[int][]string{count / 10: {"--until", "2026-03-02"}, count: {"--until", instant()}} {
		began := time.Now()
		p := s.watch(s.program.Start(append([]string{"export", "--since", "1970-01-01", "--out", receiver.URL}, flags...)...))
		select {
		case got := <-received:
			peak, err := p.PeakMemory()
			must(t, err)
			t.Logf("%s transfers took %s and %d MB", got, time.Since(began), peak/1e6)
			if got != strconv.Itoa(want) || peak > 55e6 {
				t.Errorf("want %d transfers in 55 MB", want)
			}
			answer <- struct{}{}
		case <-p.Done():
			t.Error("nothing was uploaded")
		}
		s.awaitExit(p, 0)
	}
}
