package target

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
)

// recognize goes by a random marker in the table of versions, since no address tells: two may lead to
// one server, a replica that takes over has the same rows, and a new server may have the old one's address.
// The marker is replaced whenever the progress begins anew, so a copy that the target returns to is not taken for current.
func (c *tableCopy) recognize(ctx context.Context, stored string) (identity string, same bool, err error) {
	// Its owner is not that of any row's version.
	row := "UNHEX(LEFT(SHA2(" + c.versions.owner + ", 256), 16))"
	err = c.write(ctx, func(ctx context.Context, tx *copyTx) error {
		err := tx.QueryRowContext(ctx, "SELECT version FROM "+c.versions.name+" WHERE owner = "+row+" AND row_id = ''").Scan(&identity)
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
		return tx.Exec(ctx, "INSERT INTO "+c.versions.name+" (owner, row_id, version) VALUES ("+row+", '', '"+identity+"') ON DUPLICATE KEY UPDATE version = VALUES(version)")
	})
	return identity, same, err
}
