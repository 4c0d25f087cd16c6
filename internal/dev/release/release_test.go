package release

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/sidecar"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestAnArchiveUnpacksToAProgramWithItsFiles(t *testing.T) {
	stacktest.SkipIfShort(t)
	t.Chdir("../../..")
	folder := t.TempDir()
	binary := filepath.Join(folder, "built") // with the usual flags, since the release's would compile every package again
	if err := sidecar.Build(t.Context(), binary); err != nil {
		t.Fatal(err)
	}
	name, archive, err := pack(t.Context(), binary, binary)
	if err != nil {
		t.Fatal(err)
	}
	if !strings.HasSuffix(name, "_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz") || strings.ContainsAny(name, "() ") {
		t.Errorf("the archive is named %s", name)
	}
	unpack := exec.CommandContext(t.Context(), "tar", "-xzf", "-", "-C", folder)
	unpack.Stdin = bytes.NewReader(archive)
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
		"licences/github.com/go-sql-driver/mysql/LICENSE": "Mozilla Public License", "licences/go/LICENSE": "The Go Authors",
	} {
		if text, err := os.ReadFile(path); err != nil || !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %q (%v)", path, want, err)
		}
	}
}

func TestAnUnknownTargetIsRefusedBeforeAnyBuild(t *testing.T) {
	if err := release(t.Context(), t.TempDir(), []string{"linux/amd64", "linux/x86"}); err == nil || !strings.Contains(err.Error(), "linux/arm64") {
		t.Errorf("got %v, want an error that lists the targets", err)
	}
}
