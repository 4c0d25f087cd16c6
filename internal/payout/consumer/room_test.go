package consumer

import (
	"testing"

	"github.com/binlane/binlane/internal/payout/gate"
)

func TestSpareRowsAreCheckedOnlyWhileCallsEndDuringTheWaitForTheLock(t *testing.T) {
	r := newRoom(gate.Limits{MaxInFlight: 30})
	for range 10 {
		r.began(gate.Whole)
	}
	for i, step := range []struct{ late, spare int }{{0, 0}, {2, 4}, {0, 2}, {0, 0}, {9, 10}} {
		r.endedLate(step.late)
		if r.spare() != step.spare {
			t.Errorf("step %d has %d spare rows, want %d", i, r.spare(), step.spare)
		}
	}
	r.hear(map[string]gate.Opening{gate.Whole: {Probing: true}}, r.notBefore)
	if r.spare() != 0 {
		t.Errorf("a tripped breaker has %d spare rows, though it lets out one chosen call", r.spare())
	}
}
