package stack

import (
	"context"
	"errors"
	"os/exec"
	"strings"
)

// condaEnvironment returns the folder of an environment that holds the given
// conda-forge packages, and installs it if need be. title names it for people.
func condaEnvironment(ctx context.Context, title string, packages ...string) (string, error) {
	entry, err := newCacheEntry(strings.ReplaceAll(strings.Join(packages, "-"), "=", "-"))
	if err != nil {
		return "", err
	}
	if entry.complete() {
		return entry.dir, nil
	}
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return "", errors.New("micromamba is not on the PATH")
	}
	return entry.dir, entry.ensure(ctx, "installing "+title, func() error {
		args := []string{"create", "--yes", "--quiet", "--prefix", entry.dir, "--override-channels", "--channel", "conda-forge"}
		_, err := run(ctx, exec.Command(micromamba, append(args, packages...)...))
		return err
	})
}
