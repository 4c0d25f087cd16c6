package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const lockPoll = 100 * time.Millisecond

// A cacheEntry is a folder in the user's cache that is filled once.
//
// It is filled in place and then marked, rather than filled elsewhere and
// renamed, because a conda environment has its own path written into its files.
type cacheEntry struct{ dir string }

func newCacheEntry(name string) (cacheEntry, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return cacheEntry{}, fmt.Errorf("find a folder to install servers in: %w", err)
	}
	return cacheEntry{dir: filepath.Join(root, "binlane", name)}, nil
}

func (e cacheEntry) mark() string { return filepath.Join(e.dir, ".complete") }

func (e cacheEntry) complete() bool {
	_, err := os.Stat(e.mark())
	return err == nil
}

// ensure calls fill to create the folder, unless some process already did.
// step says what fill does, as in "installing MySQL 8.4".
func (e cacheEntry) ensure(ctx context.Context, step string, fill func() error) error {
	if e.complete() {
		return nil
	}
	announce(ctx, step)
	if err := e.fillLocked(ctx, fill); err != nil {
		return fmt.Errorf("%s: %w", step, err)
	}
	return nil
}

func (e cacheEntry) fillLocked(ctx context.Context, fill func() error) (err error) {
	if err := os.MkdirAll(filepath.Dir(e.dir), 0o750); err != nil {
		return fmt.Errorf("%w; set HOME, or XDG_CACHE_HOME on Linux, to a folder that you can write to", err)
	}
	lock := flock.New(e.dir + ".lock")
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()

	if e.complete() {
		return nil
	}
	// Whatever is there was left by an install that was killed.
	if err := os.RemoveAll(e.dir); err != nil {
		return err
	}
	if err := fill(); err != nil {
		return errors.Join(err, os.RemoveAll(e.dir))
	}
	return os.WriteFile(e.mark(), nil, 0o600)
}
