package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

const recoveryBatch = 256

// Recovery makes a ledger that has lost writes safe to use again. Call Begin, Entries,
// Rows for the whole table, and End. Until End no call is made, so it is safe to interrupt.
type Recovery struct {
	Ledger *Ledger
	// Since is a time up to which the ledger is whole.
	Since     time.Time
	Signature Signature
	// DryRun counts, and stores nothing.
	DryRun bool

	// Held counts the entries that now wait for an operator. Watched counts those that had ended,
	// and the rows: a later record of one of their transfers is held.
	Held, Watched int

	began time.Time
	// writes is the ledger's count after the latest batch.
	writes uint64
}

var errDisturbed = errors.New("the ledger lost writes again, or another binlane recover began: run it again, alone, once the restore is complete")

// Begin stops all calls. From here on, intake holds each move that was made before now.
// The count of writes goes on from the clock, which no witness is ahead of.
func (r *Recovery) Begin(ctx context.Context) error {
	return r.edit(ctx, func(e *edit) error {
		r.began, e.recoveredAt = e.now, e.now
		e.writes = max(e.writes, uint64(e.now.UnixMilli())<<21) // 32,000 steps with claims a second
		if r.DryRun {
			return nil
		}
		if err := e.stop(ctx); err != nil {
			return err
		}
		return e.noteLoss(ctx, r.Since)
	})
}

// Entries makes those suspect whose transfers may have been sent.
func (r *Recovery) Entries(ctx context.Context) error {
	unpaid := slices.DeleteFunc(slices.Clone(states[:]), func(state transfer.State) bool { return state == transfer.StateSucceeded })
	return r.Ledger.eachPage(ctx, Filter{States: unpaid}, recoveryBatch, func(refs []attempt.Ref) (bool, error) {
		return true, r.count(ctx, transfersOf(refs), func(e *edit, i int) *attempt.Entry { return e.book.Recover(refs[i], r.Since) })
	})
}

// Rows makes the transfers of rows in the trigger or the claimed status suspect, unless they have succeeded.
func (r *Recovery) Rows(ctx context.Context, rows []machine.Arrival) error {
	if !r.DryRun {
		if err := r.Ledger.nameLanes(ctx, rows); err != nil {
			return err
		}
	}
	return r.count(ctx, arrivedTransfers(rows), func(e *edit, i int) *attempt.Entry {
		// A dry run has not stored what Entries did.
		if r.DryRun && e.book.History(rows[i].Transfer).Find(func(e *attempt.Entry) bool { return !e.State.Ended() }) != nil {
			return nil
		}
		rows[i].Event = rand.Text()
		return e.book.RecoverRow(rows[i], e.now)
	})
}

// End lets calls go on, unless the stop is no longer the one that Begin made.
func (r *Recovery) End(ctx context.Context) error {
	if r.DryRun {
		return nil
	}
	return r.edit(ctx, func(e *edit) error {
		if err := r.undisturbed(e); err != nil {
			return err
		}
		e.stoppedAt = time.Time{}
		e.fenceAll()
		return e.sign(ctx, "recover", Signature{r.Signature.By, "since " + r.Since.UTC().Format(time.RFC3339) + ": " + r.Signature.Note}, "")
	})
}

// undisturbed fails unless the ledger still has all that this recovery has written.
func (r *Recovery) undisturbed(e *edit) error {
	if !r.DryRun && (!e.stoppedAt.Equal(r.began) || e.writes < r.writes) {
		return errDisturbed
	}
	return nil
}

// count asks for each of the transfers which entry it has made suspect, if any.
func (r *Recovery) count(ctx context.Context, transfers []string, suspect func(e *edit, i int) *attempt.Entry) error {
	var suspects []*attempt.Entry
	err := r.edit(ctx, func(e *edit) error {
		if err := r.undisturbed(e); err != nil {
			return err
		}
		if err := e.load(ctx, transfers); err != nil {
			return err
		}
		suspects = nil
		for i := range transfers {
			if entry := suspect(e, i); entry != nil {
				suspects = append(suspects, entry)
			}
		}
		e.writes++
		return nil
	})
	for _, e := range suspects {
		if e.State.Ended() {
			r.Watched++
		} else {
			r.Held++
		}
	}
	return err
}

func (r *Recovery) edit(ctx context.Context, work func(*edit) error) error {
	var writes uint64
	err := r.Ledger.edit(ctx, editing{dryRun: r.DryRun}, func(e *edit) error {
		err := work(e)
		writes = e.writes
		return err
	})
	if err == nil {
		r.writes = writes
	}
	return err
}
