package stack

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Clock is the time of day that a local server sees, through libfaketime. Its monotonic clock stays true.
type Clock struct{ library, file string }

// Faketime returns the path of libfaketime, which it installs in the user's cache.
func Faketime(ctx context.Context) (string, error) {
	dir, err := debianPackage{title: "libfaketime", name: "libfaketime"}.unpack(ctx)
	if err != nil {
		return "", fmt.Errorf("install libfaketime: %w", err)
	}
	found, _ := filepath.Glob(filepath.Join(dir, "usr/lib/*/faketime/libfaketimeMT.so.1"))
	if len(found) == 0 {
		return "", fmt.Errorf("%s has no libfaketime: delete that folder", dir)
	}
	return found[0], nil
}

// NewClock returns one that is right. It keeps a file in dir.
func NewClock(ctx context.Context, dir string) (*Clock, error) {
	library, err := Faketime(ctx)
	if err != nil {
		return nil, err
	}
	c := &Clock{library, filepath.Join(dir, "clock")}
	return c, c.Set(0)
}

// Set steps the clock to so far ahead of the true time. The server sees that within two seconds.
func (c *Clock) Set(ahead time.Duration) error {
	next := c.file + ".next" // so that the server never reads half a file
	if err := os.WriteFile(next, fmt.Appendf(nil, "%+f\n", ahead.Seconds()), 0o600); err != nil {
		return err
	}
	return os.Rename(next, c.file)
}

// environment returns arguments for env. A nil Clock has none.
func (c *Clock) environment() []string {
	if c == nil {
		return nil
	}
	return []string{
		"LD_PRELOAD=" + c.library, "FAKETIME_TIMESTAMP_FILE=" + c.file, "FAKETIME_CACHE_DURATION=1", "FAKETIME_DONT_FAKE_MONOTONIC=1",
		"FAKETIME_FORCE_MONOTONIC_FIX=0", // which would end each wait on the monotonic clock at once
	}
}
