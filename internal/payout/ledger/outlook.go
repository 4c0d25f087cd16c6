package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/transfer"
)

// MostHeads is how many heads that wait for an operator are counted.
const MostHeads = 5000

// Outlook is what keeps a pipeline's lanes waiting.
type Outlook struct {
	// WaitingSince is of the oldest entry that has not ended, or zero.
	WaitingSince time.Time
	// Oldest are the first few entries that have not ended.
	Oldest []*attempt.Entry
	// Undecided counts the lanes that wait for an operator, up to MostHeads. First has the oldest few of their heads.
	Undecided int
	First     []*attempt.Entry
	// Moving means that some lane has work which needs no operator.
	Moving bool
	// HasAccepted means that the executor has yet to finish some call.
	HasAccepted bool
}

// Outlook reads a bounded part of the indexes, and few entries.
func (l *Ledger) Outlook(ctx context.Context, few int) (Outlook, error) {
	o, err := l.outlook(ctx, few)
	if err != nil {
		return o, fmt.Errorf("read the ledger's lanes: %w", err)
	}
	return o, nil
}

func (l *Ledger) outlook(ctx context.Context, few int) (o Outlook, err error) {
	// With equalities alone, the planner may go by its statistics, and read every ended entry.
	err = l.db.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM "+l.from("by_chore")+" AND chore IN ('call', 'repeat', 'look_up', 'follow', 'await') AND queue >= ''), "+
		"EXISTS (SELECT 1 FROM "+l.from("by_chore")+" AND chore = 'follow' AND queue >= '')").Scan(&o.Moving, &o.HasAccepted)
	if err != nil {
		return o, err
	}
	undecided, err := dbserver.Collect(ctx, l.db, scanRef, "SELECT * FROM (SELECT seq, transfer_id FROM "+l.from("by_chore")+" AND chore = 'decide' AND queue >= '' LIMIT ?) heads ORDER BY seq", MostHeads)
	if err != nil {
		return o, err
	}
	o.Undecided = len(undecided)
	if o.First, err = l.entries(ctx, undecided[:min(len(undecided), few)]); err != nil {
		return o, err
	}
	unended := Filter{States: []transfer.State{transfer.StateWaiting, transfer.StateSending, transfer.StateAccepted, transfer.StateInDoubt, transfer.StateHeld}}
	o.Oldest, err = l.List(ctx, unended, Page{Limit: few})
	for _, e := range o.Oldest {
		if since := WaitingSince(e); o.WaitingSince.IsZero() || since.Before(o.WaitingSince) {
			o.WaitingSince = since
		}
	}
	return o, err
}

// WaitingSince returns when an entry began to wait. It leaves out a replay's move, which may be years old and has not been waiting since.
func WaitingSince(e *attempt.Entry) time.Time {
	if (e.Move.Kind == transfer.KindBinlog || e.Move.Kind == transfer.KindSweep) && e.Move.At.Before(e.EnteredAt) {
		return e.Move.At
	}
	return e.EnteredAt
}
