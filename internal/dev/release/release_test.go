package release

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestAnArchiveUnpacksToAProgramWithItsFiles(t *testing.T) {
	stacktest.SkipIfShort(t)
	t.Chdir("../../..")
	folder := t.TempDir()
	// This machine's packages are compiled already, as the other tests build the program too.
	var printed strings.Builder
	if err := release(t.Context(), folder, []string{runtime.GOOS + "/" + runtime.GOARCH}, &printed); err != nil {
		t.Fatal(err)
	}
	path, sumsPath, _ := strings.Cut(strings.TrimSpace(printed.String()), "\n")
	name := filepath.Base(path)
	if !strings.HasSuffix(name, "_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz") || strings.ContainsAny(name, "() ") {
		t.Errorf("the archive is named %s", name)
	}
	archive, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if sums, err := os.ReadFile(sumsPath); string(sums) != fmt.Sprintf("%x  %s\n", sha256.Sum256(archive), name) {
		t.Errorf("%s has %q (%v)", sumsPath, sums, err)
	}
	wantNothingOfThisMachine(t, archive)
	unpack := exec.CommandContext(t.Context(), "tar", "-xzf", path, "-C", folder)
	if output, err := unpack.CombinedOutput(); err != nil {
		t.Fatalf("tar: %v\n%s", err, output)
	}
	t.Chdir(filepath.Join(folder, strings.TrimSuffix(name, ".tar.gz")))
	if version, err := exec.CommandContext(t.Context(), "./binlane", "--version").Output(); err != nil || !bytes.HasPrefix(version, []byte("binlane ")) {
		t.Errorf("--version gave %q, %v", version, err)
	}
	for path, want := range map[string]string{
		"completions/bash/binlane": "__start_binlane", "completions/zsh/_binlane": "#compdef binlane", "completions/fish/binlane.fish": "complete -c binlane",
		"deploy/systemd/binlane.service": "ExecStart=", "docs/reference/installing.md": "# Installing", "LICENSE": "MIT",
		"README.md": "# binlane", "docs/runbook.md": "# ", "deploy/kubernetes/binlane.yaml": "kind:", "deploy/prometheus/alerts.yml": "alert:",
		"deploy/grafana/binlane.json":                     "panels",
		"licences/github.com/go-sql-driver/mysql/LICENSE": "Mozilla Public License", "licences/go/LICENSE": "The Go Authors",
	} {
		if text, err := os.ReadFile(path); err != nil || !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %q (%v)", path, want, err)
		}
	}
}

// wantNothingOfThisMachine checks what reproducibility rests on, at less cost than a second build.
func wantNothingOfThisMachine(t *testing.T, archive []byte) {
	t.Helper()
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		t.Fatal(err)
	}
	files := tar.NewReader(unzipped)
	times := map[int64]string{}
	for {
		file, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		times[file.ModTime.Unix()] = file.Name
		if file.Uid != 0 || file.Gid != 0 || file.Mode != 0o644 && file.Mode != 0o755 {
			t.Errorf("%s has the owner %d:%d and the mode %o", file.Name, file.Uid, file.Gid, file.Mode)
		}
	}
	if len(times) != 1 || !unzipped.ModTime.IsZero() {
		t.Errorf("the files have the times %v, and the archive %s; want the commit's alone", times, unzipped.ModTime)
	}
}

func TestAnUnknownTargetIsRefusedBeforeAnyBuild(t *testing.T) {
	if err := release(t.Context(), t.TempDir(), []string{"linux/amd64", "linux/x86"}, io.Discard); err == nil || !strings.Contains(err.Error(), "linux/arm64") {
		t.Errorf("got %v, want an error that lists the targets", err)
	}
}
