// Package operator carries out a person's decision about transfers, in the ledger
// and on their rows.
//
// Invariants:
//   - A decision is stored under the id as the ledger spells it, however it was typed.
//   - The ledger has a decision before the row shows it.
//   - A filter chooses before the first decision, so it never takes what its own
//     decisions led to. What has changed since then is left.
//   - Nothing that a recovery holds is freed by a command that began before its end.
//   - Memory and the time for which anything is locked are those of one batch.
package operator

import (
	"cmp"
	"context"
	"slices"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/spool"
)

// batchSize is how many transfers share a commit. All claims wait for it.
const batchSize = 200

// Desk takes one pipeline's decisions.
type Desk struct {
	Table  *source.Table
	Ledger *ledger.Ledger
	Rules  *attempt.Rules
}

// Result is what a decision came to for one transfer.
type Result struct {
	Transfer string
	// Entry is what the decision left, unless Refusal says why it was not carried out.
	Entry   *attempt.Entry
	Refusal error
	// Dormant means that the entry waits, but its row is in no status in which it would be sent.
	Dormant bool
	// Unwanted means that it waits, but its row fails source.where.
	Unwanted bool
	// Suspect means that the transfer may have been sent by a call that the ledger has forgotten.
	Suspect bool
	// Reused means that an earlier transfer had its id, and the row was only taken for a new one.
	Reused bool
}

// Report takes the results of one batch, which are stored by then. Nothing is locked meanwhile.
type Report func([]Result) error

// Decide applies d to the named transfers, in their order. Exclusions go from the end of each lane.
func (k *Desk) Decide(ctx context.Context, d ledger.Decision, names Names, report Report) error {
	r, err := k.newRound(ctx, d, report)
	if err != nil {
		return err
	}
	found, err := k.find(ctx, names)
	if err != nil {
		return err
	}
	if d.Verb == machine.VerbExclude {
		slices.SortStableFunc(found, func(a, b named) int { return cmp.Compare(b.place, a.place) })
	}
	for batch := range slices.Chunk(found, batchSize) {
		subjects := make([]machine.Subject, len(batch))
		for i := range batch {
			subjects[i] = batch[i].Subject
		}
		if err := r.take(ctx, subjects); err != nil {
			return err
		}
	}
	return nil
}

// placeInLane is 0 for a transfer that is in none.
func placeInLane(h attempt.History) uint64 {
	if e := h.Find(func(e *attempt.Entry) bool { return !e.State.Ended() }); e != nil {
		return e.Seq
	}
	return 0
}

// DecideAll applies d to the transfers that the filter chooses now.
func (k *Desk) DecideAll(ctx context.Context, d ledger.Decision, filter Filter, report Report) error {
	r, err := k.newRound(ctx, d, report)
	if err != nil {
		return err
	}
	r.destination = filter.Destination
	chosen, err := spool.New[machine.Chosen]()
	if err != nil {
		return err
	}
	defer chosen.Close()
	if err := k.choose(ctx, filter, d.Verb, chosen); err != nil {
		return err
	}
	return chosen.EachBatch(func(batch []machine.Chosen) error {
		subjects := make([]machine.Subject, len(batch))
		for i := range batch {
			subjects[i] = machine.Subject{Transfer: batch[i].Transfer, Chosen: &batch[i]}
		}
		return r.take(ctx, subjects)
	})
}
