package spelling

import (
	"context"
	"slices"

	"github.com/binlane/binlane/internal/platform/dbserver"
)

// inherit puts in found the lanes that users had under earlier collations. With a
// lane of another spelling, a user's next transfer would overtake those that wait.
func (d *Directory) inherit(ctx context.Context, collation string, users []string, enter bool, found map[string]string) error {
	all, err := d.collations(ctx)
	if err == nil && enter && !slices.Contains(all, collation) {
		_, err = d.db.ExecContext(ctx, "INSERT IGNORE INTO collations (pipeline, name, began_at) VALUES (?, ?, UTC_TIMESTAMP(6))", d.pipeline, collation)
	}
	if err != nil {
		return err
	}
	for _, former := range slices.DeleteFunc(all, func(name string) bool { return name == collation }) {
		keys, err := d.users.FormerUserKeys(ctx, former, users)
		var lanes map[userKey]string
		if len(keys) > 0 {
			lanes, err = d.readLanes(ctx, keys)
		}
		if err != nil {
			return err
		}
		for i, key := range keys {
			if lane, stored := lanes[key]; stored {
				found[users[i]] = lane
			}
		}
	}
	return nil
}

// collations returns those that lanes were entered under, oldest first.
func (d *Directory) collations(ctx context.Context) (names []string, err error) {
	return dbserver.Collect(ctx, d.db, dbserver.ScanText, "SELECT name FROM collations WHERE pipeline = ? ORDER BY began_at", d.pipeline)
}
