package target

import (
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var (
	errDown    = errors.New("down")
	errRefused = refusal{errors.New("refused")}
)

// bench is a backlog with a clock.
type bench struct {
	*backlog
	now   time.Time
	added int64
}

func newBench(calls int) *bench {
	return &bench{backlog: newBacklog(manner{calls: calls, records: 1, byKey: true}), now: time.Unix(1, 0)}
}

func (b *bench) give(key string, size int) *record {
	r := &record{Place: Place{Offset: b.added}, key: []byte(key), value: make([]byte, size)}
	b.added++
	b.add(r, b.now)
	return r
}

// await moves the clock to the next call, and begins it.
func (b *bench) await(t failer) (call []*record, waited time.Duration) {
	t.Helper()
	due, some := b.next()
	waited = max(0, due.Sub(b.now))
	b.now = b.now.Add(waited)
	call = b.begin(b.now)
	if !some || len(call) == 0 {
		t.Fatalf("%d records wait, and no call begins", len(b.pending))
	}
	return call, waited
}

func (b *bench) answer(call []*record, err error) {
	call[0].err = err
	b.end(call, b.now)
}

// waits answers each next call with one of the outcomes, and returns the milliseconds before each.
func (b *bench) waits(t failer, outcomes ...error) (waits []int64) {
	t.Helper()
	for _, err := range outcomes {
		call, waited := b.await(t)
		b.answer(call, err)
		waits = append(waits, waited.Milliseconds())
	}
	return waits
}

func TestAKeysRecordsGoOneAtATimeInOrderAndNoneIsLost(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		b, owed := newBench(rapid.IntRange(1, 4).Draw(t, "calls")), map[string][]*record{}
		var open [][]*record
		began := func(call []*record) {
			r := call[0]
			if r != owed[string(r.key)][0] || len(open) >= b.calls || slices.ContainsFunc(open, func(other []*record) bool { return other[0] == r }) {
				t.Fatalf("offset %d went out of turn, beside %d calls", r.Offset, len(open))
			}
			open = append(open, call)
		}
		answer := func(i int, err error) {
			if key := string(open[i][0].key); err == nil {
				owed[key] = owed[key][1:]
			}
			b.answer(open[i], err)
			open = slices.Delete(open, i, i+1)
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				key := strconv.Itoa(rapid.IntRange(0, 4).Draw(t, "key"))
				owed[key] = append(owed[key], b.give(key, 1))
			},
			"wait": func(t *rapid.T) {
				b.now = b.now.Add(time.Duration(rapid.IntRange(0, 5000).Draw(t, "ms")) * time.Millisecond)
				for call := b.begin(b.now); call != nil; call = b.begin(b.now) {
					began(call)
				}
			},
			"answer": func(t *rapid.T) {
				if len(open) > 0 {
					answer(rapid.IntRange(0, len(open)-1).Draw(t, "call"), rapid.SampledFrom([]error{nil, errDown, errRefused}).Draw(t, "outcome"))
				}
			},
		})
		for len(open) > 0 || len(b.pending) > 0 {
			if len(open) == 0 {
				call, _ := b.await(t)
				began(call)
			}
			answer(0, nil)
		}
		for key, left := range owed {
			equal(t, "the records left of key "+key, len(left), 0)
		}
		equal(t, "bytes and lanes that are kept", b.size+len(b.queues), 0)
	})
}

func TestBatchesKeepEachKeysOrderWhateverFails(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		b := newBench(2)
		b.records, b.atomic = rapid.IntRange(2, 6).Draw(t, "records"), rapid.Bool().Draw(t, "atomic")
		owed := map[string][]*record{}
		var open [][]*record
		for left := 30; left > 0 || len(b.pending) > 0; b.now = b.now.Add(time.Second) {
			for range rapid.IntRange(min(left, 1), min(left, 5)).Draw(t, "added") {
				key := strconv.Itoa(rapid.IntRange(0, 3).Draw(t, "key"))
				owed[key], left = append(owed[key], b.give(key, 1)), left-1
			}
			for call := b.begin(b.now); call != nil; call = b.begin(b.now) {
				open = append(open, call)
			}
			if len(open) == 0 {
				continue
			}
			i := rapid.IntRange(0, len(open)-1).Draw(t, "call")
			var failed bool
			for _, r := range open[i] {
				failed = failed && b.atomic || left > 0 && rapid.Bool().Draw(t, "fails")
				r.err = errDown
				if key := string(r.key); !failed {
					equal(t, "the offset that key "+key+" is owed", r.Offset, owed[key][0].Offset)
					r.err, owed[key] = nil, owed[key][1:]
				}
			}
			b.end(open[i], b.now)
			open = slices.Delete(open, i, i+1)
		}
		for key, left := range owed {
			equal(t, "the records left of key "+key, len(left), 0)
		}
	})
}

func TestABacklogIsBoundedInRecordsAndBytes(t *testing.T) {
	t.Parallel()
	for size, want := range map[int]int{1: 4096, 1 << 20: 8} {
		b := newBench(1)
		for b.hasRoom() && b.added < 5000 {
			b.give(strconv.FormatInt(b.added, 10), size)
		}
		equal(t, "the records that it holds", len(b.pending), want)
		b.records = want
		equal(t, "the records that it can call with", b.end(b.begin(b.now), b.now), want)
		equal(t, "room afterwards", b.hasRoom(), true)
	}
}

func TestARefusedRecordBacksOffAlone(t *testing.T) {
	t.Parallel()
	b := newBench(1)
	b.give("a", 1)
	equal(t, "waits", b.waits(t, slices.Repeat([]error{errRefused}, 9)...), []int64{0, 250, 500, 1000, 2000, 4000, 8000, 10000, 10000})
	b.give("b", 1)
	equal(t, "another key's wait", b.waits(t, nil), []int64{0})
	equal(t, "the wait after very many failures", backoff(1000, longestBackoff), longestBackoff)
}

func TestADestinationThatIsDownIsSpared(t *testing.T) {
	t.Parallel()
	b := newBench(4)
	for key := range 30 {
		b.give(strconv.Itoa(key), 1)
	}
	equal(t, "waits", b.waits(t, slices.Repeat([]error{errDown}, 9)...), []int64{0, 0, 0, 250, 500, 1000, 2000, 4000, 4000})
	probe, _ := b.await(t)
	equal(t, "a second call beside the probe", b.begin(b.now.Add(time.Hour)), nil)
	b.answer(probe, nil)
	equal(t, "waits after a success", b.waits(t, nil, tooSoon{errDown, 7 * time.Second}, nil, nil), []int64{0, 0, 7000, 0})
}

func TestKeysThatGoOnFailingDoNotSlowTheOthers(t *testing.T) {
	t.Parallel()
	b := newBench(1)
	for key := range 20 {
		b.give(strconv.Itoa(key), 1)
		b.give("sound", 1)
		b.waits(t, errDown, nil)
	}
	b.now = b.now.Add(time.Minute)
	b.give("sound", 1)
	equal(t, "waits", b.waits(t, append(slices.Repeat([]error{errDown}, 20), nil)...), make([]int64, 21))
}

func TestABatchThatTakesTooLongShrinks(t *testing.T) {
	t.Parallel()
	const count, mostInTime = 1000, 100
	b := newBench(1)
	b.records = count
	for key := range count {
		b.give(strconv.Itoa(key), 1)
	}
	for calls := 0; len(b.pending) > 0; calls++ {
		if calls == 50 {
			t.Fatalf("%d records are left after %d calls", len(b.pending), calls)
		}
		b.now = b.now.Add(time.Minute)
		call, _ := b.await(t)
		conclude(call, nil)
		if len(call) > mostInTime {
			conclude(call, errDown)
		}
		b.end(call, b.now)
	}
}
