package target

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/binlane/binlane/internal/route"
)

// prune deletes each leftover row as a record with the version since would, so one that comes meanwhile is safe.
func (c *tableCopy) prune(ctx context.Context, since string, refused []record) error {
	spared, err := c.spared(ctx, since, refused)
	if err != nil {
		return err
	}
	for after := ""; ; {
		var page []storedVersion
		err := route.Briefly(ctx, func(ctx context.Context) (err error) {
			page, err = c.versions.read(ctx, c.db, fmt.Sprintf("row_id > X'%x' ORDER BY row_id LIMIT %d", after, copyRecords))
			return err
		})
		if err != nil || len(page) == 0 {
			return err
		}
		after = page[len(page)-1].id
		page = slices.DeleteFunc(page, func(row storedVersion) bool { return row.key == nil || row.version >= since || spared[row.id] })
		if len(page) == 0 {
			continue
		}
		if err := c.remove(ctx, page, since); err != nil {
			return err
		}
	}
}

// spared returns the ids of the rows that the source still has, though the table refuses their records. One that
// collides is not among them: rows that each want another's unique value can be written only once they are gone.
func (c *tableCopy) spared(ctx context.Context, since string, refused []record) (map[string]bool, error) {
	ids := map[string]bool{}
	return ids, c.write(ctx, func(ctx context.Context, tx *copyTx) error { // which also makes the table of versions
		var changes []*change
		for _, r := range refused {
			if r.Version > since && !errors.Is(r.failure, errCollision) {
				its, err := tx.changesOf(ctx, []*record{&r})
				if err != nil && !isRefusal(err) { // the table has no row with a key that it refuses
					return err
				}
				changes = append(changes, its...)
			}
		}
		for some := range slices.Chunk(changes, copyRecords) {
			if err := tx.identify(ctx, some); err != nil {
				return err
			}
			for _, one := range some {
				ids[one.id] = true
			}
		}
		return nil
	})
}

// remove leaves out a key that the table cannot have, since its primary key was altered.
func (c *tableCopy) remove(ctx context.Context, rows []storedVersion, version string) error {
	var size int
	for _, row := range rows {
		size += len(row.key)
	}
	if half := len(rows) / 2; half > 0 && size > copyBytes/2 { // a character may take four bytes there
		if err := c.remove(ctx, rows[:half], version); err != nil {
			return err
		}
		return c.remove(ctx, rows[half:], version)
	}
	return c.write(ctx, func(ctx context.Context, tx *copyTx) error {
		var changes []*change
		for _, row := range rows {
			one := &change{version: version}
			if err := json.Unmarshal(row.key, &one.key); err != nil || len(one.key) != len(tx.key) {
				continue
			}
			if err := tx.spell(one); err == nil {
				changes = append(changes, one)
			}
		}
		return tx.apply(ctx, changes)
	})
}
