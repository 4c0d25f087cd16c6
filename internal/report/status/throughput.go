package status

import (
	"time"

	"github.com/binlane/binlane/internal/payout/ledger"
)

// throughputSpan is the time that throughput is taken over.
const throughputSpan = 30 * time.Second

// sample is the ledger's count of ended entries at one time.
type sample struct {
	At    time.Time `json:"at"`
	Ended int64     `json:"ended"`
}

// samples are the recent ones, oldest first. A report is one moment, so it needs an instance to remember another.
type samples []sample

// add returns the sample to measure from, or nil if nothing has ended lately. That is the last one before
// entries began to end, so that a spike's first seconds are not averaged with the calm before them.
func (s *samples) add(c ledger.Census) *sample {
	now := sample{c.Now, c.Ended()}
	all := append(*s, now)
	for len(all) > 1 && (now.At.Sub(all[0].At) > throughputSpan || all[0].Ended >= all[1].Ended || !all[0].precedes(now)) {
		all = all[1:]
	}
	*s = all
	if len(all) == 1 {
		return nil
	}
	return new(all[0])
}

// precedes is false across a restore.
func (s sample) precedes(later sample) bool {
	return s.Ended <= later.Ended && s.At.Before(later.At)
}

// endedPerSecond goes by the live instance that remembers the furthest back.
func (f *facts) endedPerSecond() float64 {
	now := sample{f.census.Now, f.census.Ended()}
	from := now
	for _, row := range f.heartbeats.rows {
		if row.alive && row.Since != nil && row.Since.precedes(from) {
			from = *row.Since
		}
	}
	if from == now {
		return 0
	}
	return float64(now.Ended-from.Ended) / now.At.Sub(from.At).Seconds()
}
