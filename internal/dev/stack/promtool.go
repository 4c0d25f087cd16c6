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
	dir, err := cachedPackage(ctx, "promtool", "prometheus")
	if err != nil {
		return "", fmt.Errorf("put promtool on the PATH: %w", err)
	}
	return filepath.Join(dir, "usr", "bin", "promtool"), nil
}

// cachedPackage returns the cache's folder with one of the distribution's packages. title names it for people.
func cachedPackage(ctx context.Context, title, name string) (string, error) {
	entry, err := newCacheEntry(name)
	if err != nil {
		return "", err
	}
	return entry.dir, entry.ensure(ctx, "installing "+title, func() error { return unpackPackage(ctx, name, entry.dir) })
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
