package outbox

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/position"
)

// mostLockedRows bounds a sweep's page, whose rows the application cannot change meanwhile.
const mostLockedRows = 2000

// chunkRows bounds the rows that one statement passes over, in a table that keeps millions that are done.
const chunkRows = 20_000

// clockSlack is the seconds by which a row's time may be off, as it is when summer time ends.
const clockSlack = 3600

// page has some of the table's rows, in the order of their ids.
type page struct {
	messages   []*route.Message
	rows, size int
	last       []string
	ended      bool
}

// sweep sends the rows that wait, or without a status column all of them.
func (o *outbox) sweep(ctx context.Context, runner *route.Runner) error {
	note := func(n *route.Note) *route.Sweep { return &n.Sweep }
	return o.scan(ctx, runner, note, func(messages []*route.Message) error {
		for _, m := range messages {
			if err := runner.Send(ctx, m); err != nil {
				return err
			}
		}
		return nil
	})
}

// scan does a sweep of the note's, if that is open. It has dispose take those messages of each page that the log does not bring.
func (o *outbox) scan(ctx context.Context, runner *route.Runner, within func(*route.Note) *route.Sweep, dispose func([]*route.Message) error) error {
	sweep := *within(new(runner.Note()))
	save := func() { runner.Update(func(n *route.Note) { *within(n) = sweep }) }
	step := func(do func(context.Context, *table.Tx, *shape) error) error {
		return runner.Retry(ctx, route.PartSweep, func(ctx context.Context) error { return o.sweepStep(ctx, runner, do) })
	}
	if sweep.Open && (sweep.Until == nil || !slices.Equal(sweep.Key, []string{o.Columns.ID})) {
		if err := step(func(ctx context.Context, tx *table.Tx, s *shape) error { return s.bound(ctx, tx, &sweep) }); err != nil {
			return err
		}
		save()
	}
	for limit := table.FirstPageRows; sweep.Open; {
		var p page
		err := step(func(ctx context.Context, tx *table.Tx, s *shape) (err error) {
			p, err = s.readPage(ctx, tx, sweep, limit)
			if errors.Is(err, errBusy) {
				limit = max(1, limit/8)
			}
			return err
		})
		if err != nil {
			return err
		}
		runner.Block(route.PartReading, nil, "") // what ended the last runner is over, and the log is not read for a while
		var unlogged []*route.Message
		err = runner.Retry(ctx, route.PartSweep, func(ctx context.Context) (err error) {
			unlogged, err = o.ahead().unlogged(ctx, p.messages)
			return err
		})
		if err == nil {
			err = dispose(unlogged)
		}
		if err != nil {
			return err
		}
		sweep.After = p.last
		sweep.Rows += int64(len(unlogged))
		sweep.Open = !p.ended
		save()
		if p.rows > 0 {
			limit = min(mostLockedRows, table.NextPageRows(p.rows, p.size))
		}
	}
	return nil
}

// sweepStep runs do in a transaction on a server that has all from before the route's position, and again while it finds rows busy.
func (o *outbox) sweepStep(ctx context.Context, runner *route.Runner, do func(context.Context, *table.Tx, *shape) error) error {
	for {
		tx, s, err := o.begin(ctx)
		if err == nil {
			err = runner.Covered(ctx, tx)
			if err == nil {
				err = do(ctx, tx, s)
			}
			tx.Release()
		}
		if err == nil {
			return nil
		} else if !errors.Is(err, errBusy) {
			return fmt.Errorf("sweep %s: %w", o.Table, err)
		}
	}
}

// Bound fails mostly because a transaction holds the last row, which must not keep a route from beginning.
func (o *outbox) Bound(ctx context.Context, sweep *route.Sweep, server string) {
	tx, s, err := o.begin(ctx)
	if err != nil {
		return
	}
	defer tx.Release()
	if found, _ := position.Identity(ctx, tx); found == server {
		_ = s.bound(ctx, tx, sweep)
	}
}

// bound has a sweep end at the table's last id, since any later row is in the log.
func (s *shape) bound(ctx context.Context, tx *table.Tx, sweep *route.Sweep) error {
	name := s.name(s.id)
	last, err := s.firstID(ctx, tx, "WHERE "+name+" IS NOT NULL ORDER BY "+name+" DESC LIMIT 1"+string(dbserver.ForReading))
	if err != nil {
		return err
	}
	sweep.Key = []string{s.Columns.ID}
	sweep.After = nil
	sweep.Until = last
	sweep.Open = last != nil
	return nil
}

func (s *shape) firstID(ctx context.Context, tx *table.Tx, rest string) ([]string, error) {
	for row, err := range tx.Rows(ctx, []int{s.id}, rest) {
		if err != nil {
			return nil, err
		}
		return row.Texts([]int{s.id})
	}
	return nil, nil
}

// readPage locks, since the binlog may have shown a row before the route's position that a plain read cannot see yet.
func (s *shape) readPage(ctx context.Context, tx *table.Tx, sweep route.Sweep, limit int) (p page, err error) {
	rest, err := s.between(tx, sweep.After, sweep.Until, "", 1)
	if err != nil {
		return p, err
	}
	end, err := s.firstID(ctx, tx, rest+" OFFSET "+strconv.Itoa(chunkRows-1))
	if err != nil {
		return p, err
	}
	if end == nil {
		end = sweep.Until
	}
	rest, err = s.between(tx, sweep.After, end, s.swept(sweep), limit)
	if err != nil {
		return p, err
	}
	var unreadable error
	var key []int
	if tx.Dialect == dbserver.MySQL57 { // which prints a document's 1.0 as 1
		key = []int{s.id}
	}
	err = lockRows(ctx, tx, append(s.messageColumns(), s.status), key, rest, limit, dbserver.ForReading, func(row *table.Selected) bool {
		p.last, unreadable = row.Texts([]int{s.id})
		p.rows++
		p.size += row.Bytes()
		if is := s.statusOf(row); is == statusWaiting || is == statusDone && sweep.Done != nil {
			p.messages = append(p.messages, s.message(row))
		}
		return unreadable == nil && p.size < table.MostPageBytes
	})
	if p.rows < limit && p.size < table.MostPageBytes {
		p.last = end
	}
	p.ended = slices.Equal(p.last, sweep.Until)
	return p, cmp.Or(err, unreadable)
}

// between returns the clauses that select rows after one id and up to another. more is further conditions.
func (s *shape) between(tx *table.Tx, after, end []string, more string, limit int) (string, error) {
	last, err := table.Key(&s.layout.Columns[s.id], end[0])
	if err != nil {
		return "", err
	}
	return tx.Page([]int{s.id}, after, s.name(s.id)+" <= "+last+more, limit)
}

// swept spares sending the rows that the sweep would leave out.
func (s *shape) swept(sweep route.Sweep) string {
	if s.status < 0 {
		return ""
	}
	name := s.name(s.status)
	wanted := name + " IS NULL OR LENGTH(" + name + ") = 0 OR " + name + " = " + s.literals[statusWaiting]
	if sweep.Done != nil {
		wanted += " OR " + name + " = " + s.literals[statusDone]
	}
	if sweep.Done != nil && s.sentAt >= 0 {
		wanted += fmt.Sprintf(" AND %s >= FROM_UNIXTIME(%d)", s.name(s.sentAt), max(*sweep.Done-clockSlack, 1))
	}
	return " AND (" + wanted + ")"
}

func (o *outbox) begin(ctx context.Context) (*table.Tx, *shape, error) {
	tx, err := o.table.Begin(ctx, sql.LevelDefault)
	if err != nil {
		return nil, nil, err
	}
	s, err := o.bind(tx.Layout, nil)
	if err != nil {
		tx.Release()
	}
	return tx, s, err
}
