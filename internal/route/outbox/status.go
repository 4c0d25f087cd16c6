package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
)

// lockedRows bounds how many of the application's rows one transaction holds.
const lockedRows = 1000

// statusColumn reads and writes the statuses of the rows that messages came from.
type statusColumn struct{ *outbox }

// identity tells a message's row from a later one that took its id.
type identity struct{ row, message string }

func identify(m *route.Message) identity { return identity{m.Row, string(messageID(m))} }

func (s *shape) identityOf(row table.Row) identity {
	id, _ := textOf(row, s.id) // the message has the flaw, and the same text
	message, _ := textOf(row, s.messageID)
	return identity{string(id), string(message)}
}

// locked is a transaction that holds the rows of some messages.
type locked struct {
	*table.Tx
	*shape
	messages []*route.Message
	statuses map[identity]status
}

// withRows runs work on one part of the messages after another, in order, while it holds their rows.
// The read locks, since the binlog shows a commit before a plain one can.
func (c statusColumn) withRows(ctx context.Context, messages []*route.Message, mode dbserver.Mode, work func(*locked) error) error {
	for count := lockedRows; len(messages) > 0; {
		count = min(count, len(messages))
		switch err := c.withAll(ctx, messages[:count], mode, work); {
		case errors.Is(err, errBusy):
			count /= 2
		case err != nil:
			return err
		default:
			messages = messages[count:]
			count = min(2*count, lockedRows)
		}
	}
	return nil
}

func (c statusColumn) withAll(ctx context.Context, messages []*route.Message, mode dbserver.Mode, work func(*locked) error) error {
	tx, s, err := c.begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Release()
	l := &locked{tx, s, messages, map[identity]status{}}
	err = lockRows(ctx, tx, []int{s.id, s.messageID, s.status}, nil, l.where(messages), len(messages), mode, func(row *table.Selected) bool {
		l.statuses[s.identityOf(row)] = s.statusOf(row)
		return true
	})
	if err != nil {
		return fmt.Errorf("lock rows of %s: %w", c.Table, err)
	}
	if err := work(l); err != nil {
		return err
	}
	return tx.Commit()
}

// where leaves out an id that no constant stands for, whose row thus counts as gone.
func (l *locked) where(messages []*route.Message) string {
	c := &l.layout.Columns[l.id]
	var ids []string
	for _, m := range messages {
		if id, err := table.Key(c, m.Row); err == nil {
			ids = append(ids, id)
		}
	}
	return "WHERE " + column.QuoteName(c.Name) + " IN (" + cmp.Or(strings.Join(ids, ", "), "NULL") + ")"
}

func (l *locked) has(m *route.Message, among ...status) bool {
	is, found := l.statuses[identify(m)]
	return found && slices.Contains(among, is)
}

func (l *locked) update(ctx context.Context, assignments string, messages ...*route.Message) error {
	if len(messages) == 0 {
		return nil
	}
	err := dbserver.Primary(ctx, l.Tx.Tx)
	if err == nil {
		err = l.Exec(ctx, "UPDATE "+l.table.Quoted()+" SET "+assignments+" "+l.where(messages))
	}
	if err != nil {
		return fmt.Errorf("write the status of rows of %s: %w", l.outbox.Table, err)
	}
	return nil
}

// Screen asks the rows, and then the log, which alone knows what a row was before it was deleted or changed again.
func (c statusColumn) Screen(ctx context.Context, messages []*route.Message) (due []*route.Message, err error) {
	err = c.withRows(ctx, messages, dbserver.ForReading, func(l *locked) error {
		due = append(due, without(l.messages, func(m *route.Message) bool { return l.has(m, statusExcluded) })...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return c.ahead().unexcluded(ctx, due)
}

func (c statusColumn) Fail(ctx context.Context, m *route.Message, why string) (noted bool, err error) {
	err = c.withRows(ctx, []*route.Message{m}, dbserver.ForWriting, func(l *locked) error {
		noted = l.has(m, statusWaiting, statusDone, statusFailed, statusExcluded)
		// A row that has failed already does not again: this is a repeat, as from both a sweep and the log.
		if !l.has(m, statusWaiting, statusDone) {
			return nil
		}
		return l.update(ctx, l.failedAssignments(why), m)
	})
	return noted, err
}

// Settle goes by each row's last message. After a crash a batch may have one that failed and the one that mended it, in either order.
func (c statusColumn) Settle(ctx context.Context, messages []*route.Message) error {
	last := map[identity]*route.Message{}
	for _, m := range messages {
		last[identify(m)] = m
	}
	sent := without(messages, func(m *route.Message) bool { return m.Dropped || last[identify(m)] != m })
	return c.withRows(ctx, sent, dbserver.ForWriting, func(l *locked) error {
		return l.update(ctx, l.doneAssignments(), without(l.messages, func(m *route.Message) bool { return !l.has(m, statusWaiting, statusFailed) })...)
	})
}

func without(messages []*route.Message, omit func(*route.Message) bool) []*route.Message {
	return slices.DeleteFunc(slices.Clone(messages), omit)
}
