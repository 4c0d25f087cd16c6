package gate_test

import (
	"testing"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/transfer"
)

// BenchmarkPassage takes a step's worth of lanes through every rule from a head's turn to its answer.
func BenchmarkPassage(b *testing.B) {
	const lanes = 256
	w := newWorld(b, gate.Limits{MaxInFlight: 2 * lanes, PerDestination: lanes})
	for b.Loop() {
		w.entries = w.entries[:0]
		clear(w.owner)
		claimed := w.ask(1, "A", lanes, lanes)
		w.answer(transfer.OutcomeSucceeded, claimed...)
		if claimed[0].Chore != attempt.ChoreNone {
			b.Fatal("a lane is still taken after its answer")
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*lanes), "ns/transfer")
}
