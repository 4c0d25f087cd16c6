package ledger

import (
	"context"
	"crypto/rand"
)

// Identity returns what tells this ledger from any other of the same name. A backup of it has the same.
func (l *Ledger) Identity(ctx context.Context) (identity string, err error) {
	for {
		err = l.db.QueryRowContext(ctx, "SELECT identity FROM pipelines WHERE id = ?", l.pipeline).Scan(&identity)
		if err != nil || identity != "" {
			return identity, err
		}
		if _, err := l.db.ExecContext(ctx, "UPDATE pipelines SET identity = ? WHERE id = ? AND identity = ''", rand.Text(), l.pipeline); err != nil {
			return "", err
		}
	}
}
