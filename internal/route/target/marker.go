package target

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"

	"github.com/binlane/binlane/internal/platform/dbserver"
)

// recognize goes by a random marker in the table of versions, since no address tells: two may lead to
// one server, a replica that takes over has the same rows, and a new server may have the old one's address.
// The marker is replaced whenever the progress begins anew, so a copy that the target returns to is not taken for current.
func (c *tableCopy) recognize(ctx context.Context, stored string) (identity string, same bool, err error) {
	err = c.write(ctx, func(ctx context.Context, tx *copyTx) error {
		var err error
		identity, err = c.marker(ctx, tx)
		same = err == nil && identity == stored
		if same || err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		if stored == "" {
			// Progress that names no destination was made here if the target has written here.
			if err := tx.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM "+c.versions.name+" WHERE owner = "+c.versions.owner+")").Scan(&same); err != nil {
				return err
			}
		}
		identity = rand.Text()
		return tx.Exec(ctx, "INSERT INTO "+c.versions.name+" (owner, row_id, version) VALUES ("+c.markerOwner()+", '', '"+identity+"') ON DUPLICATE KEY UPDATE version = VALUES(version)")
	})
	return identity, same, err
}

func (c *tableCopy) marker(ctx context.Context, q dbserver.Querier) (identity string, err error) {
	err = q.QueryRowContext(ctx, "SELECT version FROM "+c.versions.name+" WHERE owner = "+c.markerOwner()+" AND row_id = ''").Scan(&identity)
	return identity, err
}

// markerOwner is SQL for an owner that no row's version has.
func (c *tableCopy) markerOwner() string {
	return "UNHEX(LEFT(SHA2(" + c.versions.owner + ", 256), 16))"
}
