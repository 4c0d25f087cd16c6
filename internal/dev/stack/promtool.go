package stack

import (
	"context"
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
	dir, err := debianPackage{title: "promtool", name: "prometheus"}.unpack(ctx)
	if err != nil {
		return "", fmt.Errorf("put promtool on the PATH: %w", err)
	}
	return filepath.Join(dir, "usr", "bin", "promtool"), nil
}
