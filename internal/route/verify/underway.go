package verify

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/rs/zerolog"
	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/platform/follow"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
	"github.com/binlane/binlane/internal/route/target"
	"github.com/binlane/binlane/position"
)

// mark is how far the feed and the target had come. The copy has every change before it.
type mark struct {
	feed   route.Stored
	target target.Progress
	// version is that of the binlog's end, or "" at a gap.
	version string
}

// mark fails with an unsettled while rows are on their way that neither the binlog nor the topic shows yet.
func (j *Job) mark(ctx context.Context) (m mark, err error) {
	m.feed, err = route.Load(ctx, j.Host.State, j.Host.Pipeline, j.Route.Name)
	if err != nil {
		return m, err
	}
	err = route.Briefly(ctx, func(ctx context.Context) (err error) {
		m.target, err = j.to.Progress(ctx)
		return err
	})
	switch note := m.feed.Note; {
	case err != nil:
		return m, err
	case m.feed.Gap != nil && !j.Route.SweepsAtGap(note):
		return m, nil // nothing comes until someone acts
	case m.feed.Gap != nil, note.Doubted, m.target.Awaits(note.Sweep):
		return m, unsettled("a snapshot has yet to reach the copy")
	}
	end, err := j.end(ctx, m.feed.Checkpoint.Position)
	m.version = feed.VersionAt(m.feed.Note, end)
	return m, err
}

// markAgain fails with an unsettled if its versions cannot be compared with the first mark's.
func (c *comparison) markAgain(ctx context.Context) (mark, error) {
	m, err := c.mark(ctx)
	if err == nil && (m.feed.Note.Epoch != c.began.feed.Note.Epoch || c.began.version == "" && m.version != "") {
		return m, unsettled("the feed has begun a new epoch")
	}
	return m, err
}

// end returns the binlog's, which must be in one log with the feed's position.
func (j *Job) end(ctx context.Context, from position.Position) (position.Position, error) {
	binlog := j.Host.Binlog(j.Route)
	end, err := binlog.End(ctx)
	if err != nil {
		return end, err
	}
	inOneLog, err := binlog.Reached(ctx, end, from)
	if !inOneLog || end.Server != from.Server {
		return end, cmp.Or[error](err, unsettled("the feed has yet to follow a failover or a restore"))
	}
	return end, err
}

// noteUnderWay adds the rows that have a record or a change after a mark.
func (c *comparison) noteUnderWay(ctx context.Context, before mark, all *sightings) error {
	noteRecord := func(value []byte) error { return c.noteRecord(value, all) }
	err := c.to.Undelivered(ctx, before.target, before.feed.Note, noteRecord)
	if err != nil || before.feed.Gap != nil {
		return err
	}
	end, err := c.end(ctx, before.feed.Checkpoint.Position)
	if err != nil {
		return err
	}
	var unlogged error
	quiet := *c.Host
	quiet.Log = quiet.Log.Level(zerolog.WarnLevel)
	err = quiet.Tail(ctx, c.Route, route.Rereading{
		Span: follow.Span{From: before.feed.Checkpoint, Until: &end}, Note: before.feed.Note,
		Unlogged: func(because string) { unlogged = unsettled("a snapshot is due (" + because + ")") },
	}, func(m *route.Message) error {
		if m.Flaw == nil {
			return noteRecord(m.Value)
		}
		_, err := c.noteRow(feed.Row{Fields: gjson.Parse(m.Row)}, all)
		return err
	})
	if gap, found := errors.AsType[*cdc.Gap](err); found {
		return unsettled("the feed is about to meet a gap (" + gap.Detail + ")")
	}
	return cmp.Or(err, unlogged)
}

// noteRecord also adds what a change tells of the source since the comparison began. A row
// that changes all the time may never be read alike on both sides, but the copy has one of those states.
func (c *comparison) noteRecord(value []byte, all *sightings) error {
	rows := feed.ReadRows(value)
	beforeID, err := c.noteRow(rows.Before, all)
	if err != nil {
		return err
	}
	afterID, err := c.noteRow(rows.After, all)
	if err != nil || c.began.version == "" || !feed.IsChangeAfter(value, c.began.version) {
		return err
	}
	noteStates := func(id []byte, row feed.Row) (err error) {
		if digest, whole := c.recordDigest(row); whole {
			err = all.add(id, recentState, digest)
		}
		if id != nil && !bytes.Equal(beforeID, afterID) {
			err = cmp.Or(err, all.add(id, recentState)) // it came or went
		}
		return err
	}
	return cmp.Or(noteStates(beforeID, rows.Before), noteStates(afterID, rows.After))
}

// noteRow returns the row's id, or nil if there is no row.
func (p *pair) noteRow(row feed.Row, all *sightings) ([]byte, error) {
	if !row.Fields.IsObject() {
		return nil, nil
	}
	id, keyed := p.recordID(row)
	if !keyed {
		return nil, unsettled("a record is on its way whose key cannot be told")
	}
	return id, all.add(id, underWay)
}
