package sink_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/sink"
)

func (f *fixture) gather(key, value string) {
	f.t.Helper()
	must(f.t, f.Gather(f.ctx, sink.Message{Key: []byte(key), Value: []byte(value)}))
}

func TestGatheredMessagesLeaveTogether(t *testing.T) {
	f := newFixture(t, setup{})
	var want []string
	for name, release := range map[string]func(){
		"Release":     f.Release,
		"Flush":       f.flush,
		"Send":        func() { f.send("k", "sent"); want = append(want, "k=sent") },
		"a good size": func() { f.gather("k", padded("large", 600<<10)); want = append(want, "k=large") },
	} {
		before := f.batches.Load()
		for n := range 3 {
			f.gather("k", strconv.Itoa(n))
			equal(t, "records before "+name, f.stored(0), want)
		}
		want = append(want, "k=0", "k=1", "k=2")
		release()
		stacktest.Eventually(t, "the batch after "+name, func() bool { return f.Acknowledged() == f.Sent() })
		equal(t, "records after "+name, f.stored(0), want)
		equal(t, "batches", f.batches.Load()-before, 1)
	}
}

func TestGatheredBatchLeavesForAMessageThatDoesNotFit(t *testing.T) {
	f := newFixture(t, setup{})
	f.gather("k", "1")
	f.gather("k", padded("2", 950<<10))
	f.flush()
	equal(t, "records", f.stored(0), []string{"k=1", "k=2"})
}

// The broker verifies the rest of a batch's encoding.
func TestRecordsKeepTheirSizesAndGetTheTimeOfSending(t *testing.T) {
	f := newFixture(t, setup{})
	began := time.Now().Truncate(time.Millisecond)
	var want []string
	for size := range 300 {
		text := strings.Repeat("x", size%100+size/200*8100)
		f.gather(text[:size%100], text)
		want = append(want, text[:size%100]+"="+text)
	}
	f.flush()
	equal(t, "records", f.stored(0), want)
	response, err := f.fetch(0, 0)
	must(t, err)
	record, err := response.Records.ReadRecord()
	must(t, err)
	if record.Time.Before(began) || record.Time.After(time.Now()) {
		t.Errorf("the record's time is %v, and it was sent after %v", record.Time, began)
	}
}
