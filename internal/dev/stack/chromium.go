package stack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// chromiumPackage replaces Debian's launcher, which has the system's paths in it. The fonts are for a system that has none.
var chromiumPackage = debianPackage{title: "Chromium", name: "chromium", beside: []string{"chromium-common"}, additions: map[string]string{
	"usr/bin/chromium": launcherStart + `FONTCONFIG_FILE=$root/fonts.conf exec "$root/usr/lib/chromium/chromium" "$@"` + "\n",
	"fonts.conf": `<fontconfig>
  <include ignore_missing="yes">/etc/fonts/fonts.conf</include>
  <dir prefix="relative">usr/share/fonts</dir>
  <cachedir prefix="xdg">fontconfig</cachedir>
</fontconfig>
`,
}}

// Chromium returns the path of the browser that BINLANE_CHROMIUM names, or else of one on the PATH.
// If there is none, it unpacks the distribution's into the cache.
func Chromium(ctx context.Context) (string, error) {
	for _, name := range []string{os.Getenv("BINLANE_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	dir, err := chromiumPackage.unpack(ctx)
	if err != nil {
		return "", fmt.Errorf("put Chromium on the PATH, or name the program in BINLANE_CHROMIUM: %w", err)
	}
	return filepath.Join(dir, "usr", "bin", "chromium"), nil
}
