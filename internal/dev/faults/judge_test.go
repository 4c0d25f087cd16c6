package faults

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

const maxInFlight = 30

// call asks the bank to pay a transfer.
func call(t *testing.T, b *bank.Bank, id, user string) {
	body := fmt.Sprintf(`{"transfer_id":%q,"user_id":%q}`, id, user)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, strings.Replace(b.URL(), "{id}", id, 1), strings.NewReader(body))
	if err != nil {
		t.Error(err)
		return
	}
	request.Header.Set("Idempotency-Key", id)
	response, err := http.DefaultClient.Do(request)
	if err == nil {
		err = response.Body.Close()
	}
	if err != nil {
		t.Error(err)
	}
}

func openBank(t *testing.T, options bank.Options) *bank.Bank {
	b, err := bank.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Close() })
	return b
}

// wantVerdict requires that the report breaks exactly the given promises.
func wantVerdict(t *testing.T, r report, want string) {
	t.Helper()
	r.MaxInFlight = maxInFlight
	got := ""
	if err := r.wrong(); err != nil {
		_, got, _ = strings.Cut(err.Error(), "promise: ")
		got, _, _ = strings.Cut(got, "; for example")
	}
	if got != want {
		t.Errorf("the verdict is %q, want %q", got, want)
	}
}

func TestTheJudgeCatchesEachKindOfWrong(t *testing.T) {
	rejected := "3"
	for id := 4; !rejects(rejected); id++ {
		rejected = strconv.Itoa(id)
	}
	clean := []row{{"1", "ann", "DONE", false}, {"2", "ann", "DONE", false}, {"3", "ann", "CANCELLED", true}, {rejected, "ann", "FAILED", false}}
	unwritten := slices.Concat([]row{{"1", "ann", "PROCESSING", false}}, clean[1:])
	for name, c := range map[string]struct {
		table []row
		calls []string
		want  string
	}{
		"nothing":                     {clean, []string{"1", "2", rejected}, ""},
		"done but not paid":           {clean, []string{"1", rejected}, "lost: 1"},
		"failed but never sent":       {clean, []string{"1", "2"}, "lost: 1; rows with a wrong status: 1"},
		"a row is gone":               {clean[1:], []string{"2", rejected}, "lost: 1"},
		"paid twice":                  {clean, []string{"1", "2", "2", rejected}, "paid twice: 1"},
		"out of order":                {clean, []string{"2", "1", rejected}, "out of order: 1"},
		"paid though cancelled":       {clean, []string{"1", "2", "3", rejected}, "paid though cancelled or never booked: 1"},
		"an outcome was not recorded": {unwritten, []string{"1", "2", rejected}, "rows with a wrong status: 1"},
	} {
		t.Run(name, func(t *testing.T) {
			b := openBank(t, new(bankScript).options())
			for _, id := range c.calls {
				call(t, b, id, "ann")
			}
			wantVerdict(t, report{verdict: judge(len(clean), c.table, b)}, c.want)
		})
	}
}

func TestTheJudgeCatchesAnOverlap(t *testing.T) {
	release := make(chan struct{})
	b := openBank(t, bank.Options{Decide: func(bank.Call) bank.Action { <-release; return bank.Pay() }})
	var first sync.WaitGroup
	first.Go(func() { call(t, b, "1", "ann") })
	stacktest.Eventually(t, "the first call", func() bool { return b.InFlight() == 1 })
	call(t, b, "2", "ann")
	close(release)
	first.Wait()
	call(t, b, "2", "ann")
	wantVerdict(t, report{verdict: judge(2, []row{{"1", "ann", "DONE", false}, {"2", "ann", "DONE", false}}, b)}, "overlaps for a user: 1")
}

func TestTheJudgeHoldsCallsAndDoubtsToMaxInFlight(t *testing.T) {
	began := time.Now()
	calls := func(count int, from, to time.Duration) []bank.Entry {
		return slices.Repeat([]bank.Entry{{Call: bank.Call{At: began.Add(from)}, Ended: began.Add(to)}}, count)
	}
	full := slices.Concat(calls(1, 0, 2*callTimeout), calls(maxInFlight, 0, time.Second), calls(maxInFlight, time.Second, 2*time.Second))
	wantVerdict(t, report{verdict: verdict{PeakInFlight: peakInFlight(full)}, DoubtsByCrash: []int{maxInFlight, maxInFlight}}, "")

	over := slices.Concat(full, calls(1, 1500*time.Millisecond, 3*time.Second))
	wantVerdict(t, report{verdict: verdict{PeakInFlight: peakInFlight(over)}}, "peak in flight: 31")
	wantVerdict(t, report{DoubtsByCrash: []int{0, maxInFlight + 1, 2}}, "most in doubt from one crash: 31")
}

func TestOnlyADoubtOfItsUserExplainsAnUnfinishedTransfer(t *testing.T) {
	before, doubt, behind, other := row{id: "1", user: "ann"}, row{id: "2", user: "ann"}, row{id: "3", user: "ann"}, row{id: "4", user: "bob"}
	stray := unexplained([]row{before, doubt, behind, other}, []entry{{Transfer: "2", User: "ann"}})
	if !slices.Equal(stray, []row{before, other}) {
		t.Errorf("unexplained: %v, want transfers 1 and 4", stray)
	}
}
