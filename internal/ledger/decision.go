package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/transfer"
)

// Decision is an operator's, about one transfer.
type Decision struct {
	Transfer string
	By, Note string
	// Call, unless 0, is the latest call that a resolution is about.
	Call int
	// DryRun decides, and then stores nothing.
	DryRun bool
	// User and Partition are the row's present lane, and RowUser its spelling of that
	// user, should the decision need a new entry.
	User, RowUser string
	Partition     int
}

var errDryRun = errors.New("dry run")

// Resolve gives an attempt in doubt its outcome.
func (l *Ledger) Resolve(ctx context.Context, rules *attempt.Rules, d Decision, as transfer.Outcome) (*attempt.Entry, error) {
	return l.decide(ctx, d, "resolve "+string(as), func(b *batch, h attempt.History) (*attempt.Entry, error) {
		return rules.Resolve(h, as, d.Call, b.now)
	})
}

// Retry frees a held transfer, or starts one again that ended without success.
func (l *Ledger) Retry(ctx context.Context, d Decision) (*attempt.Entry, error) {
	return l.decide(ctx, d, "retry", func(b *batch, h attempt.History) (*attempt.Entry, error) {
		e, err := h.Retry(d.User, b.now)
		if e != nil || err != nil {
			return e, err
		}
		if d.User == "" {
			return nil, errors.New("its row is gone or has no usable user, so it has no lane to run in")
		}
		e = b.enterDecided(d, transfer.StateWaiting, "retried by an operator")
		e.Approved = true
		return e, nil
	})
}

// Exclude keeps a transfer from being sent until it is retried.
func (l *Ledger) Exclude(ctx context.Context, rules *attempt.Rules, d Decision) (*attempt.Entry, error) {
	return l.decide(ctx, d, "exclude", func(b *batch, h attempt.History) (*attempt.Entry, error) {
		e, err := rules.Exclude(h, b.now)
		if e == nil && err == nil {
			e = b.enterDecided(d, transfer.StateExcluded, "excluded by an operator")
		}
		return e, err
	})
}

func (b *batch) enterDecided(d Decision, state transfer.State, reason string) *attempt.Entry {
	e := &attempt.Entry{
		Transfer: d.Transfer, User: d.User, Event: rand.Text(), Partition: d.Partition, Offset: -1,
		Move: attempt.Move{Kind: attempt.KindOperator, At: b.now}, State: state, Reason: reason, Chore: attempt.ChoreNone,
	}
	e.Spell(d.RowUser)
	b.add(e)
	return e
}

func (l *Ledger) decide(ctx context.Context, d Decision, name string,
	rule func(*batch, attempt.History) (*attempt.Entry, error),
) (decided *attempt.Entry, err error) {
	err = l.transact(ctx, func(b *batch) error {
		if err := b.load(ctx, []string{d.Transfer}); err != nil {
			return err
		}
		if decided, err = rule(b, b.histories[d.Transfer]); err != nil {
			return fmt.Errorf("transfer %s: %w", d.Transfer, err)
		}
		if d.DryRun {
			return errDryRun
		}
		var users []string
		for _, e := range b.histories[d.Transfer] {
			b.touch(e)
			users = append(users, e.User)
		}
		if _, err := b.promote(ctx, users); err != nil {
			return err
		}
		_, err := b.tx.ExecContext(ctx, "INSERT INTO decisions (pipeline, transfer_id, decision, decided_by, note, decided_at) VALUES (?, ?, ?, ?, ?, ?)",
			l.pipeline, []byte(d.Transfer), name, []byte(d.By), []byte(d.Note), b.now)
		return err
	})
	if err != nil && !errors.Is(err, errDryRun) {
		return nil, err
	}
	return decided, nil
}
