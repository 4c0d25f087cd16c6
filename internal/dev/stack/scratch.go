package stack

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A scratch is a temporary folder that is removed when this process ends, at the latest.
type scratch struct {
	dir      string
	watchdog *watchdog
}

func newScratch(kind string) (*scratch, error) {
	dir, err := filepath.Abs(filepath.Join(os.TempDir(), uniqueName(kind)))
	if err != nil {
		return nil, fmt.Errorf("find the temporary folder: %w", err)
	}
	dog, err := startWatchdog(`rm -rf -- "$1"`, dir)
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, errors.Join(fmt.Errorf("%w; set TMPDIR to a folder that you can write to", err), dog.fire())
	}
	return &scratch{dir: dir, watchdog: dog}, nil
}

func (s *scratch) path(name string) string { return filepath.Join(s.dir, name) }

// command prepares a program that works in the folder. The program holds a copy
// of the leash, because a removal that began while it was still dying would
// miss the files it wrote last.
func (s *scratch) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	cmd.ExtraFiles = []*os.File{s.watchdog.leash}
	return cmd
}

// run runs a program in the folder to its end.
func (s *scratch) run(ctx context.Context, program string, args ...string) error {
	_, err := run(ctx, s.command(program, args...))
	return err
}

// remove deletes the folder, once every program made by command has exited.
func (s *scratch) remove() error {
	if err := s.watchdog.fire(); err != nil {
		return fmt.Errorf("remove %s: %w", s.dir, err)
	}
	return nil
}

// uniqueName names a folder or a container.
func uniqueName(kind string) string {
	return "binlane-" + kind + "-" + strings.ToLower(rand.Text()[:12])
}
