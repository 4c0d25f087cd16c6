package verify

import (
	"cmp"
	"context"
)

// repair is the records that mend some rows.
type repair struct {
	deletes, puts list
	// rows has their ids, and those of any other that the tables take for the same key.
	rows list
	// obstacle is why some row stays as it is.
	obstacle string
}

// mend counts a row as mended only once it is seen to be.
func (c *comparison) mend(ctx context.Context, differing *list, result *Result) error {
	before, err := c.markAgain(ctx)
	if err != nil {
		return err
	}
	if before.feed.Gap != nil {
		return unsettled("the feed has just met a gap")
	}
	var r repair
	defer r.close()
	if err := c.plan(ctx, differing, &r); err != nil {
		return err
	}
	// The deletes come first: they may free a unique value, or be of another spelling of a missing row's key.
	for _, records := range []*list{&r.deletes, &r.puts} {
		err := records.each(func(values [][]byte) error {
			refused, err := c.to.Write(ctx, before.version, values)
			if refused != nil {
				r.obstacle = refused.Error()
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	after, err := c.decide(ctx, &r.rows)
	if err != nil {
		return err
	}
	after.differing.close()
	result.Mended = max(0, result.Found()-after.Found()-after.Undecided)
	if result.Left() > 0 {
		result.Obstacle = cmp.Or(r.obstacle, "a trigger, a generated column or another writer changes the copy's rows, "+
			"or they have later versions than the feed's, which binlane route sweep "+c.Route.Name+" overcomes")
	}
	return nil
}

// plan also takes a row that was found under another spelling of its key, since a delete may hit that too.
func (c *comparison) plan(ctx context.Context, differing *list, r *repair) error {
	all := newSightings()
	defer all.close()
	if err := c.readAgain(ctx, differing, all, true); err != nil {
		return err
	}
	return all.each(func(row *sighted) error {
		if c.same(row, fromCopy, fromSource) {
			return nil
		}
		records, from := &r.puts, fromSource
		if !row.seen[fromSource] {
			records, from = &r.deletes, fromCopy
		}
		switch record := row.data[from][c.digestSize():]; {
		case !c.same(row, fromSource, fromDirtySource):
			r.obstacle = "a transaction has changed a row on the source, and is still open: run this again once it has ended"
		case len(record) == 0:
			r.obstacle = "a row is too large for a record, or has a value that cannot be read"
		default:
			if err := records.add(record); err != nil {
				return err
			}
		}
		return r.rows.add(row.id)
	})
}

func (r *repair) close() {
	r.deletes.close()
	r.puts.close()
	r.rows.close()
}
