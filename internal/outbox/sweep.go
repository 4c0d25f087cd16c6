package outbox

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"

	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/source"
	"github.com/binlane/binlane/internal/table"
)

// stretchRows bounds the rows that one statement passes over, in a table that keeps millions that are done.
const stretchRows = 20_000

// page has some of the table's rows, in the order of their ids.
type page struct {
	messages   []*route.Message
	rows, size int
	last       []string
	ended      bool
}

// sweepPage sends the next rows: those that wait, or without a status column all of them.
func (o *outbox) sweepPage(ctx context.Context, turn *route.Turn, limit *int) error {
	sweep := turn.Note().Sweep
	if key := []string{o.Columns.ID}; !slices.Equal(sweep.Key, key) {
		sweep.Key, sweep.After = key, nil
	}
	var p page
	err := turn.Retry(ctx, route.PartSweep, func(ctx context.Context) (err error) {
		if p, err = o.readPage(ctx, turn, sweep.After, *limit); err != nil {
			return fmt.Errorf("sweep %s: %w", o.Table, err)
		}
		return nil
	})
	for i := 0; i < len(p.messages) && err == nil; i++ {
		err = turn.Send(ctx, p.messages[i])
	}
	if err != nil {
		return err
	}
	if sweep.After, sweep.Rows = p.last, sweep.Rows+int64(len(p.messages)); p.ended {
		sweep.Open = false
	}
	turn.Update(func(n *route.Note) { n.Sweep = sweep })
	if p.rows > 0 {
		*limit = table.NextPageRows(p.rows, p.size)
	}
	return nil
}

// readPage locks, since the binlog may have shown a row before the route's position that a plain read cannot see yet.
func (o *outbox) readPage(ctx context.Context, turn *route.Turn, after []string, limit int) (p page, err error) {
	tx, s, err := o.begin(ctx)
	if err != nil {
		return p, err
	}
	defer tx.Release()
	if err := turn.Covered(ctx, tx); err != nil {
		return p, err
	}
	condition, bound, err := s.stretch(ctx, tx, after)
	if err != nil {
		return p, err
	}
	rest, err := tx.Page([]int{s.id}, after, condition+s.waits(), limit)
	if err != nil {
		return p, err
	}
	for row, err := range tx.Rows(ctx, append(s.messageColumns(), s.status), rest+string(source.ForReading)) {
		if err != nil {
			return p, err
		}
		if p.last, err = row.Texts([]int{s.id}); err != nil {
			return p, err
		}
		if p.rows, p.size = p.rows+1, p.size+row.Size(); s.statusOf(row) == statusWaiting {
			p.messages = append(p.messages, s.message(row))
		}
		if p.size >= table.MostPageBytes {
			return p, nil
		}
	}
	if p.rows < limit {
		p.last, p.ended = bound, bound == nil
	}
	return p, nil
}

// stretch returns the condition for the next stretchRows ids, and the last of them unless the table ends sooner.
func (s *shape) stretch(ctx context.Context, tx *table.Tx, after []string) (condition string, bound []string, err error) {
	condition = s.name(s.id) + " IS NOT NULL"
	rest, err := tx.Page([]int{s.id}, after, condition, 1)
	if err != nil {
		return "", nil, err
	}
	for row, err := range tx.Rows(ctx, []int{s.id}, rest+" OFFSET "+strconv.Itoa(stretchRows-1)) {
		if err == nil {
			bound, err = row.Texts([]int{s.id})
		}
		if err != nil {
			return "", nil, err
		}
	}
	if bound == nil {
		return condition, nil, nil
	}
	last, err := table.Key(&s.layout.Columns[s.id], bound[0])
	return s.name(s.id) + " <= " + last, bound, err
}

// waits spares sending the rows that statusOf would leave out.
func (s *shape) waits() string {
	if s.status < 0 {
		return ""
	}
	name := s.name(s.status)
	return " AND (" + name + " IS NULL OR LENGTH(" + name + ") = 0 OR " + name + " = " + s.literals[statusWaiting] + ")"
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
