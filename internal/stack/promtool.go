package stack

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
)

// Promtool returns the path of Prometheus's promtool. If the PATH has none, it unpacks the
// distribution's into the cache, since conda-forge's package has only the server.
func Promtool(ctx context.Context) (string, error) {
	if path, err := exec.LookPath("promtool"); err == nil {
		return path, nil
	}
	entry, err := newCacheEntry("promtool")
	if err != nil {
		return "", err
	}
	if err := entry.ensure(ctx, "installing promtool", func() error { return unpackPackage(ctx, "prometheus", entry.dir) }); err != nil {
		return "", fmt.Errorf("put promtool on the PATH: %w", err)
	}
	return filepath.Join(entry.dir, "usr", "bin", "promtool"), nil
}

// unpackPackage extracts one of the distribution's packages into dir, with what it needs and the system lacks.
func unpackPackage(ctx context.Context, name, dir string) error {
	folder, err := newScratch("apt")
	if err != nil {
		return err
	}
	archives, err := downloadPackages(ctx, folder, name)
	for i := 0; i < len(archives) && err == nil; i++ {
		err = folder.run(ctx, "dpkg-deb", "--extract", archives[i], dir)
	}
	return errors.Join(err, folder.remove())
}
