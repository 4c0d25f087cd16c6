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
	"github.com/binlane/binlane/transfer"
)

// Verb is what an operator does to a transfer.
type Verb string

// The verbs.
const (
	// VerbResolve gives an attempt in doubt its outcome.
	VerbResolve Verb = "resolve"
	// VerbRetry frees a held transfer, or starts one again that ended without success.
	VerbRetry Verb = "retry"
	// VerbExclude keeps a transfer from being sent until it is retried.
	VerbExclude Verb = "exclude"
)

// Decision is an operator's.
type Decision struct {
	Verb Verb
	// As is a resolution's outcome, and Call, unless 0, the latest call that it is about.
	As   transfer.Outcome
	Call int
	Signature
	// DryRun decides, and then stores nothing.
	DryRun bool
	// RecoveredAt is the Standing's, from before the transfers were chosen.
	RecoveredAt time.Time
}

// outrunBy fails if d could free a transfer that a recovery holds, or is about to, unknown to the operator.
func (d *Decision) outrunBy(row pipelineRow) error {
	switch {
	case d.Verb == VerbExclude || d.As == transfer.OutcomeSucceeded:
		return nil
	case !row.stoppedAt.IsZero():
		return fmt.Errorf("it is not known what was sent, since %w", diagnosis.LedgerStopped())
	case !row.recoveredAt.Equal(d.RecoveredAt):
		return errors.New("binlane recover has run since this command began, so its transfers may have been sent: look at binlane list again")
	}
	return nil
}

// Subject is a transfer to be decided.
type Subject struct {
	Transfer string
	// User and Partition are the row's present lane, and RowUser its spelling of that
	// user, should the decision need a new entry.
	User, RowUser string
	Partition     int
	// Chosen is the entry by which a filter chose the transfer, or nil.
	Chosen *Chosen
}

// Ruling is the entry that a decision left, or else why the transfer is as it was.
type Ruling struct {
	Entry   *attempt.Entry
	Refusal error
}

// Decide applies a decision to each of subjects in order, in one commit. They must be
// different transfers, and few enough for claims to wait for them.
func (l *Ledger) Decide(ctx context.Context, rules *attempt.Rules, d Decision, subjects []Subject) ([]Ruling, error) {
	transfers, rulings := make([]string, len(subjects)), make([]Ruling, len(subjects))
	for i, s := range subjects {
		transfers[i] = s.Transfer
	}
	err := l.transactUnless(ctx, d.DryRun, func(b *batch) error {
		if err := d.outrunBy(b.row); err != nil {
			return err
		}
		if err := b.load(ctx, transfers); err != nil {
			return err
		}
		var decided []string
		for i, s := range subjects {
			rulings[i].Entry, rulings[i].Refusal = b.decide(rules, d, s)
			if rulings[i].Refusal != nil {
				continue
			}
			decided = append(decided, s.Transfer)
			if d.Verb == VerbResolve {
				if err := b.settle(ctx, rulings[i].Entry); err != nil {
					return err
				}
			}
		}
		if d.DryRun {
			return nil
		}
		return b.storeDecision(ctx, d, decided)
	})
	if err != nil {
		return nil, fmt.Errorf("record the decision in the ledger: %w", err)
	}
	return rulings, nil
}

func (b *batch) decide(rules *attempt.Rules, d Decision, s Subject) (*attempt.Entry, error) {
	h := b.histories[s.Transfer]
	if s.Chosen != nil {
		if err := s.Chosen.standsFor(h); err != nil {
			return nil, err
		}
		// Such a retry is routine for what is merely old, and must not send these along with it.
		if d.Verb == VerbRetry && h.Suspect() {
			return nil, errors.New("it may have been sent before binlane recover: ask the executor, then run binlane resolve, or retry it by its id")
		}
		if d.Verb == VerbRetry && h.Unconfirmed() {
			return nil, errors.New("its id belonged to an earlier transfer: compare the two with binlane trace, and retry it by its id if it is a new one")
		}
	}
	switch d.Verb {
	case VerbRetry:
		return b.retry(h, s)
	case VerbExclude:
		e, err := rules.Exclude(h, b.now)
		if e == nil && err == nil {
			e = b.enterDecided(s, transfer.StateExcluded, "excluded by an operator")
		}
		return e, err
	default:
		return b.resolve(rules, d, s)
	}
}

// resolve gives a forgotten payment an entry of its own, if it would otherwise take the place of a known rejection.
func (b *batch) resolve(rules *attempt.Rules, d Decision, s Subject) (*attempt.Entry, error) {
	if e := b.histories[s.Transfer].Doubtful(); e != nil && e.HasOutcome() && d.As == transfer.OutcomeSucceeded {
		s.User, s.RowUser, s.Partition = e.User, e.RowUser(), e.Partition
		paid := b.enterDecided(s, transfer.StateSkipped, "")
		paid.Suspect = true
	}
	return rules.Resolve(b.histories[s.Transfer], d.As, d.Call, b.now)
}

func (b *batch) retry(h attempt.History, s Subject) (*attempt.Entry, error) {
	e, err := h.Retry(s.User, b.now)
	if e != nil || err != nil {
		return e, err
	}
	if s.User == "" {
		return nil, errors.New("its row is gone or has no usable user, so it has no lane to run in")
	}
	e = b.enterDecided(s, transfer.StateWaiting, "retried by an operator")
	e.Approved = true
	return e, nil
}

func (b *batch) enterDecided(s Subject, state transfer.State, reason string) *attempt.Entry {
	e := &attempt.Entry{
		Transfer: s.Transfer, User: s.User, Event: rand.Text(), Partition: s.Partition, Offset: -1,
		Move: attempt.Move{Kind: attempt.KindOperator, At: b.now}, State: state, Reason: reason, Chore: attempt.ChoreNone,
	}
	e.Spell(s.RowUser)
	b.add(e)
	return e
}

// storeDecision stores only these transfers' entries, so a refused rule leaves no trace.
func (b *batch) storeDecision(ctx context.Context, d Decision, transfers []string) error {
	name := strings.TrimSpace(string(d.Verb) + " " + string(d.As))
	insert := inserter{to: b.tx, head: "INSERT INTO decisions (pipeline, transfer_id, decision, decided_by, note, decided_at)"}
	var users []string
	if len(transfers) > 0 {
		b.row.writes += decisionWrites
	}
	for _, id := range transfers {
		for _, e := range b.histories[id] {
			b.touch(e)
			users = append(users, e.User)
		}
		if err := insert.add(ctx, len(id)+len(d.By)+len(d.Note), b.pipeline, []byte(id), name, []byte(d.By), []byte(d.Note), b.now); err != nil {
			return err
		}
	}
	if _, err := b.promote(ctx, users); err != nil {
		return err
	}
	return insert.finish(ctx)
}
