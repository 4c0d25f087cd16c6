package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
)

// ErrOvertaken means that another process has moved a partition's offset.
var ErrOvertaken = errors.New("another process has taken the partition's records in")

// Forward stores facts and records for lanes that the caller does not own. It returns the step that has them.
func (l *Ledger) Forward(ctx context.Context, rules attempt.Rules, s machine.Strays) (stored machine.Step, err error) {
	err = l.edit(ctx, editing{rules: rules, stored: &stored}, func(e *edit) error { return e.takeIn(ctx, s) })
	if err != nil {
		return stored, fmt.Errorf("write to the ledger: %w", err)
	}
	return stored, nil
}

func (e *edit) takeIn(ctx context.Context, s machine.Strays) error {
	transfers := arrivedTransfers(s.Arrivals)
	for _, f := range s.Facts {
		transfers = append(transfers, f.Subject().Transfer)
	}
	if err := e.load(ctx, transfers); err != nil {
		return err
	}
	for _, f := range s.Facts {
		e.book.Apply(f, e.now)
	}
	for _, a := range s.Arrivals {
		e.book.Enter(a, e.now)
	}
	return nil
}

// Intake is for a process that owns no partition. It enters a delivery that was fetched from an offset of the topic with an id.
func (l *Ledger) Intake(ctx context.Context, topicID string, from int64, d machine.Delivery) error {
	return l.edit(ctx, editing{}, func(e *edit) error {
		if e.topic.ID != topicID || d.Partition >= len(e.partitions) || e.topic.Offsets[d.Partition] != from {
			return ErrOvertaken
		}
		if err := e.exec(ctx, l.moveOffsets(map[int]int64{d.Partition: d.Next})...); err != nil {
			return err
		}
		return e.takeIn(ctx, machine.Strays{Arrivals: d.Arrivals})
	})
}

// ExcludeExisting enters rows that the first start found in the trigger status, never to be sent. It sets their Lane.
func (l *Ledger) ExcludeExisting(ctx context.Context, arrivals []machine.Arrival) error {
	if err := l.nameLanes(ctx, arrivals); err != nil {
		return err
	}
	return l.edit(ctx, editing{onReplica: true}, func(e *edit) error {
		if err := e.load(ctx, arrivedTransfers(arrivals)); err != nil {
			return err
		}
		for _, a := range arrivals {
			e.book.EnterExisting(a, e.now)
		}
		return nil
	})
}

func (l *Ledger) nameLanes(ctx context.Context, arrivals []machine.Arrival) error {
	users := make([]string, len(arrivals))
	for i, a := range arrivals {
		users[i] = a.User
	}
	lanes, err := l.Directory.Lanes(ctx, users)
	if err != nil {
		return err
	}
	for i := range arrivals {
		arrivals[i].Lane = lanes[i]
	}
	return nil
}

func arrivedTransfers(arrivals []machine.Arrival) []string {
	transfers := make([]string, len(arrivals))
	for i, a := range arrivals {
		transfers[i] = a.Transfer
	}
	return transfers
}
