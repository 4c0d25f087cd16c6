package admin

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/binlane/binlane/internal/platform/beat"
)

// TokenReadEvery is how long a running process may take to notice that its token was replaced.
const TokenReadEvery = 2 * time.Second

// ErrNoToken means that the state has no token for the pipeline.
var ErrNoToken = errors.New("the state has no token for the page")

// StoredToken is the token that binlane makes for a pipeline without admin.token. It is kept
// in the state, so that all instances share it. Its methods are safe for concurrent use.
type StoredToken struct {
	state    *sql.DB
	pipeline string
	known    atomic.Pointer[string]
}

// NewStoredToken reads nothing yet.
func NewStoredToken(state *sql.DB, pipeline string) *StoredToken {
	t := &StoredToken{state: state, pipeline: pipeline}
	t.known.Store(new(""))
	return t
}

// Known returns the token that was last read, or "" if none was.
func (t *StoredToken) Known() string { return *t.known.Load() }

// Read writes nothing. If the state does not answer, the known token stays, so that the page can tell of the outage.
func (t *StoredToken) Read(ctx context.Context) error {
	before := t.known.Load()
	var token string
	err := t.state.QueryRowContext(ctx, "SELECT token FROM page_tokens WHERE pipeline = ?", t.pipeline).Scan(&token)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return fmt.Errorf("read the page's token: %w", err)
	}
	if token == "" {
		t.known.CompareAndSwap(before, &token) // Make may have overtaken this read
		return ErrNoToken
	}
	t.known.Store(&token)
	return nil
}

// Make stores a token unless there is one. Of several processes that start at once, the first wins.
func (t *StoredToken) Make(ctx context.Context) error {
	if err := t.Read(ctx); !errors.Is(err, ErrNoToken) {
		return err
	}
	return t.write(ctx, "token")
}

// Replace stores a new token in place of any other.
func (t *StoredToken) Replace(ctx context.Context) error { return t.write(ctx, "VALUES(token)") }

// write stores a random token. If the pipeline has one, the expression winner says which is kept.
func (t *StoredToken) write(ctx context.Context, winner string) error {
	_, err := t.state.ExecContext(ctx, "INSERT INTO page_tokens (pipeline, token) VALUES (?, ?) ON DUPLICATE KEY UPDATE token = "+winner, t.pipeline, rand.Text())
	if err != nil {
		return fmt.Errorf("store the page's token: %w", err)
	}
	return t.Read(ctx)
}

// Follow keeps the known token fresh until ctx ends. It never makes one: while a
// backup of the state is being loaded, a new row would collide with the backup's.
func (t *StoredToken) Follow(ctx context.Context) {
	for {
		query, cancel := context.WithTimeout(ctx, reportTime)
		_ = t.Read(query) // the process's checks tell of a state that cannot be read
		cancel()
		select {
		case <-beat.Next(TokenReadEvery):
		case <-ctx.Done():
			return
		}
	}
}
