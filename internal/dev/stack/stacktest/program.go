package stacktest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

// program is the path of a binlane that has a temporary folder to itself.
type program string

func (p program) Close() error { return os.RemoveAll(filepath.Dir(string(p))) }

var sharedProgram = share(func(ctx context.Context) (program, error) {
	folder, err := os.MkdirTemp("", "binlane-program-")
	if err != nil {
		return "", err
	}
	built := program(filepath.Join(folder, "binlane"))
	if err := sidecar.Build(ctx, string(built)); err != nil {
		return "", errors.Join(err, built.Close())
	}
	return built, nil
})

// Program returns the path of binlane, built as for a release.
func Program(t testing.TB) string {
	t.Helper()
	return string(borrow(t, sharedProgram))
}
