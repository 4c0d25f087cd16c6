package verify

import (
	"bytes"
	"context"
	"database/sql"

	"github.com/binlane/binlane/internal/platform/table"
)

// comparison is one attempt of a job.
type comparison struct {
	*Job
	*pair
	began mark
}

// verdict has the ids of the rows that differ.
type verdict struct {
	Findings
	differing *list
}

// decide judges the suspects again and again, until none is on its way or the wait is over. Close the verdict's list.
func (c *comparison) decide(ctx context.Context, suspects *list) (*verdict, error) {
	v := &verdict{Findings: Findings{Differences: []Difference{}}, differing: &list{}}
	patience := c.patience()
	for suspects.count > 0 {
		undecided := &list{}
		err := c.judgeAll(ctx, suspects, v, undecided)
		suspects.close()
		suspects = undecided
		if err != nil {
			suspects.close()
			v.differing.close()
			return nil, err
		}
		if suspects.count > 0 && !patience.pause(ctx, "some rows have changes on their way") {
			break
		}
	}
	v.Undecided = suspects.count
	suspects.close()
	return v, nil
}

func (c *comparison) judgeAll(ctx context.Context, suspects *list, v *verdict, undecided *list) error {
	before, err := c.markAgain(ctx)
	if err != nil {
		return err
	}
	if gap := before.feed.Gap; gap != nil {
		v.Obstacle = "the feed is at a gap (" + gap.Detail + "): binlane route sweep " + c.Route.Name + " makes the copy whole"
	}
	all := newSightings()
	defer all.close()
	if err := c.readAgain(ctx, suspects, all, false); err != nil {
		return err
	}
	if err := c.noteUnderWay(ctx, before, all); err != nil {
		return err
	}
	return all.each(func(row *sighted) error {
		switch {
		case !row.seen[suspected], c.same(row, fromCopy, fromSource), row.copyFollows:
			return nil
		case row.seen[underWay], c.same(row, fromCopy, fromDirtySource):
			return undecided.add(row.id)
		}
		v.add(c.difference(row), c.Limit)
		return v.differing.add(row.id)
	})
}

// readAgain must read dirty first. The other way round, a commit could become visible in between, and be undone in
// the dirty reading by a transaction that is still open. Each sighting is a digest, and if asked a record after it.
func (c *comparison) readAgain(ctx context.Context, suspects *list, all *sightings, withRecords bool) error {
	find := func(s *side, from origin, isolation sql.IsolationLevel, restate func(table.Row) []byte) error {
		return reading{side: s, isolation: isolation, visit: func(id []byte, row *table.Selected) error {
			if withRecords && restate != nil {
				return all.add(id, from, s.digest(row), restate(row))
			}
			return all.add(id, from, s.digest(row))
		}}.find(ctx, suspects)
	}
	if err := find(&c.source, fromDirtySource, sql.LevelReadUncommitted, nil); err != nil {
		return err
	}
	if err := find(&c.source, fromSource, sql.LevelDefault, c.source.restater.Put); err != nil {
		return err
	}
	if err := find(&c.copy, fromCopy, sql.LevelDefault, c.copy.restater.Delete); err != nil {
		return err
	}
	return suspects.each(func(ids [][]byte) error {
		for _, id := range ids {
			if err := all.add(id, suspected); err != nil {
				return err
			}
		}
		return nil
	})
}

// same is also true if neither reading found the row.
func (p *pair) same(row *sighted, a, b origin) bool {
	size := p.digestSize()
	return row.seen[a] == row.seen[b] && (!row.seen[a] || bytes.Equal(row.data[a][:size], row.data[b][:size]))
}

func (p *pair) difference(row *sighted) Difference {
	d := Difference{Kind: Changed, Key: keyOf(row.id)}
	switch {
	case !row.seen[fromCopy]:
		d.Kind = Missing
	case !row.seen[fromSource]:
		d.Kind = Extra
	default:
		for n, f := range p.compared {
			from, to := n*digestBytes, (n+1)*digestBytes
			if !bytes.Equal(row.data[fromSource][from:to], row.data[fromCopy][from:to]) {
				d.Columns = append(d.Columns, f.to.Name)
			}
		}
	}
	return d
}

func (f *Findings) add(d Difference, limit int) {
	switch d.Kind {
	case Missing:
		f.Missing++
	case Extra:
		f.Extra++
	case Changed:
		f.Changed++
	}
	if len(f.Differences) < limit {
		f.Differences = append(f.Differences, d)
	}
}
