// Package operator carries out a person's decision about one transfer, in the
// ledger and on its row.
//
// Invariants:
//   - A decision is stored under the id as the ledger spells it, however it was typed.
//   - The ledger has a decision before the row shows it.
package operator

import (
	"context"
	"errors"
	"fmt"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/internal/ledger"
	"github.com/binlane/binlane/internal/source"
	"github.com/binlane/binlane/sink"
	"github.com/binlane/binlane/transfer"
)

// Desk takes one pipeline's decisions. They need no User, RowUser or Partition.
type Desk struct {
	Table  *source.Table
	Ledger *ledger.Ledger
	Rules  *attempt.Rules
}

// Decided is the entry that a decision left.
type Decided struct {
	Entry *attempt.Entry
	// Dormant means that the entry waits, but its row is in no status in which it would be sent.
	Dormant bool
}

// Resolve gives a call in doubt its outcome.
func (k *Desk) Resolve(ctx context.Context, d ledger.Decision, as transfer.Outcome) (Decided, error) {
	return k.decide(ctx, d, source.ForReading, func(s *subject) (*attempt.Entry, error) {
		return k.Ledger.Resolve(ctx, k.Rules, s.decision, as)
	})
}

// Exclude keeps a transfer from being sent.
func (k *Desk) Exclude(ctx context.Context, d ledger.Decision) (Decided, error) {
	return k.decide(ctx, d, source.ForReading, func(s *subject) (*attempt.Entry, error) {
		return k.Ledger.Exclude(ctx, k.Rules, s.decision)
	})
}

// Retry lets a transfer start again. A status that binlane wrote to its row is taken back.
func (k *Desk) Retry(ctx context.Context, d ledger.Decision) (Decided, error) {
	mode := source.ForReading
	if k.Rules.WritesRejected {
		mode = source.ForWriting
	}
	return k.decide(ctx, d, mode, func(s *subject) (*attempt.Entry, error) {
		if s.decision.User == "" {
			return nil, fmt.Errorf("transfer %s: its row is gone or has no usable user, so it cannot be sent; binlane exclude frees its lane", s.decision.Transfer)
		}
		e, err := k.Ledger.Retry(ctx, s.decision)
		if err != nil || e.Marked || !s.hasOurStatus() {
			return e, err
		}
		from := s.row.Status
		if s.row.Status = source.StatusTrigger; d.DryRun {
			return e, nil
		}
		refused, err := s.locked.Move(ctx, []string{s.row.ID}, source.StatusTrigger, from)
		if err == nil {
			err = refused[s.row.ID]
		}
		if err == nil {
			err = s.locked.Commit()
		}
		return e, err
	})
}

// subject is a transfer whose row, if it has one, is locked.
type subject struct {
	decision ledger.Decision
	history  attempt.History
	locked   *source.Locked
	row      source.Row
}

// hasOurStatus reports whether the row is as the transfer's latest attempt left it.
func (s *subject) hasOurStatus() bool {
	var latest attempt.Entry
	for _, e := range s.history {
		if e.Attempt > latest.Attempt {
			latest = *e
		}
	}
	return latest.State == transfer.StateRejected && s.row.Status == source.StatusRejected ||
		latest.State == transfer.StateDeferred && latest.Marked && s.row.Status == source.StatusClaimed
}

func (k *Desk) decide(ctx context.Context, d ledger.Decision, mode source.Mode, rule func(*subject) (*attempt.Entry, error)) (Decided, error) {
	locked, err := k.Table.Lock(ctx, []string{d.Transfer}, mode)
	if err != nil {
		return Decided{}, err
	}
	defer locked.Release()
	s := &subject{decision: d, locked: locked}
	if err := k.identify(ctx, s); err != nil {
		return Decided{}, err
	}
	e, err := rule(s)
	if err != nil {
		return Decided{}, err
	}
	sendable := s.row.Status == source.StatusTrigger || s.row.Status == source.StatusClaimed && e.Marked
	return Decided{Entry: e, Dormant: e.State == transfer.StateWaiting && !sendable}, nil
}

func (k *Desk) identify(ctx context.Context, s *subject) error {
	d := &s.decision
	if len(s.locked.Busy) > 0 {
		return fmt.Errorf("transfer %s: another transaction holds its row: try again", d.Transfer)
	}
	for _, row := range s.locked.Rows { // at most one, under the table's spelling of the id
		s.row, d.Transfer, d.RowUser = row, row.ID, row.User
	}
	histories, err := k.Ledger.Histories(ctx, d.Transfer)
	if err != nil {
		return err
	}
	if s.history = histories[d.Transfer]; len(s.history) == 0 && len(s.locked.Rows) == 0 {
		return fmt.Errorf("neither %s nor the ledger has a transfer %q: binlane list shows the ids", k.Table, d.Transfer)
	}
	pinned, err := k.Ledger.Topic(ctx)
	if err != nil {
		return err
	}
	if pinned.Partitions == 0 {
		return errors.New("the pipeline has never reached Kafka, so it has no lanes yet: start binlane run first")
	}
	d.User, err = k.lane(ctx, d)
	d.Partition = sink.Partition([]byte(d.User), pinned.Partitions)
	return err
}

func (k *Desk) lane(ctx context.Context, d *ledger.Decision) (string, error) {
	if d.DryRun {
		return k.Ledger.FindLane(ctx, d.RowUser)
	}
	lanes, err := k.Ledger.Lanes(ctx, []string{d.RowUser})
	if err != nil {
		return "", err
	}
	return lanes[0], nil
}
