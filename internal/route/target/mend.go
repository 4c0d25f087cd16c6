package target

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
)

// Copy is a target's table, for a command that works beside the running target. Only Write changes anything.
type Copy struct {
	target *Target
	copy   *tableCopy
}

// OpenCopy is only for a target with MySQL set. It connects to nothing yet. Close the copy.
func (t *Target) OpenCopy() (Copy, error) {
	opened, err := t.MySQL.open(t)
	if err != nil {
		return Copy{}, err
	}
	return Copy{t, opened.(*tableCopy)}, nil
}

// Close ends its connections.
func (c Copy) Close() { c.copy.close() }

// Table returns it for reading.
func (c Copy) Table() *table.Table { return c.copy.table }

// Explain names the cause of a failure to reach its server.
func (c Copy) Explain(err error) error { return connect.ExplainMySQL(dsnKey, c.copy.DSN, err) }

// Fields returns the feed's, or nil while the feed has yet to read DDL. It refuses each copy that the target would. tx is on the copy.
func (c Copy) Fields(ctx context.Context, tx *table.Tx) ([]Field, error) {
	origin, err := c.copy.origin.Read(ctx)
	if errors.Is(err, errFeedBehind) || err == nil && origin.behind {
		return nil, nil
	}
	if err == nil {
		err = c.copy.original.refuse(ctx, tx)
	}
	if err == nil {
		_, err = survey(ctx, tx, c.copy.Table, origin)
	}
	if err != nil {
		return nil, err
	}
	return origin.Fields, nil
}

// Among reports whether the field's column has or had one of the names.
func (f *Field) Among(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(f.Column.Name, name) || hasName(f.former, name) })
}

// Progress returns the target's, or zero if that was made at another table.
func (c Copy) Progress(ctx context.Context) (Progress, error) {
	p, err := c.target.Peek(ctx)
	if err != nil || p.Destination == "" {
		return p, err
	}
	identity, err := c.copy.marker(ctx, c.copy.db)
	switch {
	case errors.Is(err, sql.ErrNoRows), mysqlerr.Is(err, mysqlerr.UnknownTable), err == nil && identity != p.Destination:
		return Progress{}, nil
	case err != nil:
		return p, c.Explain(err)
	}
	return p, nil
}

// Awaits reports whether a snapshot has yet to be delivered whole, and its leftovers to be removed.
func (p *Progress) Awaits(sweep route.Sweep) bool { return sweep.Open || p.precedes(sweep) }

// Write applies records of one version as the target does, so a row that has a later one stays as it is.
// refused is why the table did not take one of them, though it took the rest.
func (c Copy) Write(ctx context.Context, version string, values [][]byte) (refused, err error) {
	records := make([]*record, len(values))
	for i, value := range values {
		records[i] = &record{Head: feed.Head{Version: version}, value: value}
	}
	c.copy.deliver(ctx, records)
	for _, r := range records {
		if isRefusal(r.err) {
			refused = r.err
		} else if r.err != nil {
			return nil, r.err
		}
	}
	return refused, nil
}

// Undelivered visits the values of the feed's records that a progress has yet to deliver, up to the topic's present end.
func (c Copy) Undelivered(ctx context.Context, p Progress, note route.Note, visit func(value []byte) error) error {
	t := c.target
	from := &topic.Topic{Kafka: t.Kafka, Name: t.Feed.Topic}
	var ends []int64
	err := route.Briefly(ctx, func(ctx context.Context) error {
		id, partitions, err := (&runner{Target: t, topic: from}).describe(ctx)
		if err != nil {
			return err
		}
		starts, err := from.Starts(ctx, partitions)
		if err != nil {
			return err
		}
		ends, err = from.Ends(ctx, partitions)
		if err != nil {
			return err
		}
		p.Partitions = slices.Clone(p.Partitions)
		p.follow(note, id, starts, ends)
		return nil
	})
	for partition := 0; partition < len(ends) && err == nil; partition++ {
		part := p.Partitions[partition]
		err = eachLeft(ctx, from, partition, part, ends[partition], func(r topic.Record) error {
			if deleted, found := feed.DeleteOf(r); found {
				r = deleted
			}
			if head, ours := feed.ReadHead(r, t.Pipeline, t.Feed.Table); !ours || head.Replayed {
				return nil
			}
			return visit(r.Value)
		})
	}
	return err
}

// eachLeft visits a partition's records that are not delivered, up to an end at least.
func eachLeft(ctx context.Context, from *topic.Topic, partition int, part Part, end int64, visit func(topic.Record) error) error {
	for next := part.first(0); next < end; {
		fetched, err := from.Fetch(ctx, topic.Fetch{Partition: partition, From: next}, func(r topic.Record) error {
			if part.first(r.Offset) != r.Offset {
				return nil
			}
			return visit(r)
		})
		if err != nil || fetched.Next == next { // compaction has left nothing
			return err
		}
		next = part.first(fetched.Next)
	}
	return nil
}
