package outbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/source"
	"github.com/binlane/binlane/internal/table"
)

// lockedRows bounds how many of the application's rows one transaction holds.
const lockedRows = 1000

// books keep the status column.
type books struct{ *outbox }

// identity tells a message's row from a later one that took its id.
type identity struct{ row, message string }

func identify(m *route.Message) identity { return identity{m.Row, string(messageID(m))} }

// locked is a transaction that holds the rows of some messages.
type locked struct {
	*table.Tx
	*shape
	statuses map[identity]status
}

// withRows runs work while it holds the messages' rows. The read locks, since the binlog shows a commit before a plain one can.
func (b books) withRows(ctx context.Context, messages []*route.Message, mode source.Mode, work func(*locked) error) error {
	tx, s, err := b.begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Release()
	l := &locked{tx, s, map[identity]status{}}
	for row, err := range tx.Rows(ctx, []int{s.id, s.messageID, s.status}, l.where(messages)+string(mode)) {
		if err != nil {
			return fmt.Errorf("lock rows of %s: %w", b.Table, err)
		}
		id, _ := textOf(row, s.id) // the message has the flaw, and the same text
		message, _ := textOf(row, s.messageID)
		l.statuses[identity{string(id), string(message)}] = s.statusOf(row)
	}
	if err = work(l); err == nil {
		err = tx.Commit()
	}
	return err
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
	err := source.Primary(ctx, l.Tx.Tx)
	if err == nil {
		err = l.Exec(ctx, "UPDATE "+l.table.Quoted()+" SET "+assignments+" "+l.where(messages))
	}
	if err != nil {
		return fmt.Errorf("write the status of rows of %s: %w", l.outbox.Table, err)
	}
	return nil
}

func (b books) Screen(ctx context.Context, messages []*route.Message) (due []*route.Message, err error) {
	for some := range slices.Chunk(messages, lockedRows) {
		err := b.withRows(ctx, some, source.ForReading, func(l *locked) error {
			due = append(due, slices.DeleteFunc(slices.Clone(some), func(m *route.Message) bool { return l.has(m, statusExcluded) })...)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return due, nil
}

func (b books) Fail(ctx context.Context, m *route.Message, why string) (noted bool, err error) {
	err = b.withRows(ctx, []*route.Message{m}, source.ForWriting, func(l *locked) error {
		if noted = l.has(m, statusWaiting, statusDone, statusFailed, statusExcluded); !noted || l.has(m, statusExcluded) {
			return nil
		}
		return l.update(ctx, l.failedAssignments(why), m)
	})
	return noted, err
}

// Settle goes by each row's last message. After a crash a batch may have one that failed and the one that mended it, in either order.
func (b books) Settle(ctx context.Context, messages []*route.Message) error {
	last := map[identity]*route.Message{}
	for _, m := range messages {
		last[identify(m)] = m
	}
	maps.DeleteFunc(last, func(_ identity, m *route.Message) bool { return m.Dropped })
	for some := range slices.Chunk(slices.Collect(maps.Values(last)), lockedRows) {
		err := b.withRows(ctx, some, source.ForWriting, func(l *locked) error {
			return l.update(ctx, l.doneAssignments(), slices.DeleteFunc(some, func(m *route.Message) bool { return !l.has(m, statusWaiting, statusFailed) })...)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
