package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/transfer"
)

// Signature says who decided, and why.
type Signature struct{ By, Note string }

// Decision is an operator's.
type Decision struct {
	machine.Order
	Signature
	// DryRun decides, and then stores nothing.
	DryRun bool
	// RecoveredAt is the Standing's, from before the transfers were chosen.
	RecoveredAt time.Time
}

// outrunBy fails if d could free a transfer that a recovery holds, or is about to, unknown to the operator.
func (d *Decision) outrunBy(h *header) error {
	switch {
	case d.Verb == machine.VerbExclude || d.As == transfer.OutcomeSucceeded:
		return nil
	case h.stopped():
		return fmt.Errorf("it is not known what was sent, since %w", diagnosis.LedgerStopped())
	case !h.recoveredAt.Equal(d.RecoveredAt):
		return errors.New("binlane recover has run since this command began, so its transfers may have been sent: look at binlane list again")
	}
	return nil
}

// Ruling is the entry that a decision left, or else why the transfer is as it was.
type Ruling struct {
	Entry   *attempt.Entry
	Refusal error
}

// Decide applies a decision to each of subjects in order, in one commit. They must be
// different transfers, and few enough for claims to wait for them.
func (l *Ledger) Decide(ctx context.Context, rules *attempt.Rules, d Decision, subjects []machine.Subject) ([]Ruling, error) {
	transfers, rulings := make([]string, len(subjects)), make([]Ruling, len(subjects))
	for i, s := range subjects {
		transfers[i] = s.Transfer
	}
	err := l.edit(ctx, editing{rules: *rules, dryRun: d.DryRun}, func(e *edit) error {
		if err := d.outrunBy(&e.header); err != nil {
			return err
		}
		if err := e.load(ctx, transfers); err != nil {
			return err
		}
		var decided []string
		for i, s := range subjects {
			rulings[i].Entry, rulings[i].Refusal = e.book.Decide(d.Order, s, rand.Text(), e.now)
			if rulings[i].Refusal == nil {
				decided = append(decided, s.Transfer)
			}
		}
		if d.DryRun || len(decided) == 0 {
			return nil
		}
		return e.sign(ctx, strings.TrimSpace(string(d.Verb)+" "+string(d.As)), d.Signature, decided...)
	})
	if err != nil {
		return nil, fmt.Errorf("record the decision in the ledger: %w", err)
	}
	return rulings, nil
}

// sign records a decision for each transfer's story. One about the whole pipeline has the transfer "".
func (e *edit) sign(ctx context.Context, what string, s Signature, transfers ...string) error {
	e.writes++
	insert := dbserver.Inserter{To: e.tx, Head: "INSERT INTO decisions (pipeline, transfer_id, decision, decided_by, note, decided_at)"}
	for _, id := range transfers {
		if err := insert.Add(ctx, len(id)+len(s.By)+len(s.Note), e.pipeline, []byte(id), what, []byte(s.By), []byte(s.Note), e.now); err != nil {
			return err
		}
	}
	return insert.Finish(ctx)
}
