package stack

import (
	"context"
	"os/exec"
	"path/filepath"
	"runtime"
)

// RestateVersion is the release that [InstallRestate] installs.
const RestateVersion = "1.7.12"

// InstallRestate returns the path of Restate's server for Linux, which its makers publish on npm.
func InstallRestate(ctx context.Context) (string, error) {
	entry, err := newCacheEntry("restate-" + RestateVersion)
	if err != nil {
		return "", err
	}
	name := "@restatedev/restate-server-linux-" + map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH]
	server := filepath.Join(entry.dir, "node_modules", name, "bin", "restate-server")
	return server, entry.ensure(ctx, "installing Restate "+RestateVersion+" with npm", func() error {
		_, err := run(ctx, exec.Command("npm", "install", "--ignore-scripts", "--no-audit", "--prefix", entry.dir, name+"@"+RestateVersion))
		return err
	})
}
