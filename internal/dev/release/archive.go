package release

import (
	"archive/tar"
	"bytes"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

// shipped are the repository's files that go with the binary.
var shipped = []string{
	"LICENSE", "README.md", "docs/*.md", "docs/*/*", "deploy/kubernetes/*.yaml", "deploy/systemd/*.service", "deploy/prometheus/alerts.yml",
}

// completions are named as each shell looks for them.
var completions = map[string]string{"bash": "binlane", "zsh": "_binlane", "fish": "binlane.fish"}

// contents are an archive's files, by path.
type contents map[string][]byte

// pack returns the archive for a binary. native is one that runs here. The same commit gives the same bytes.
func pack(ctx context.Context, binary, native string) (name string, archive []byte, err error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", nil, err
	}
	files := contents{}
	if err := errors.Join(files.add("binlane", binary), files.addShipped(), files.addCompletions(ctx, native), files.addLicences(ctx, info)); err != nil {
		return "", nil, err
	}
	committed, _ := time.Parse(time.RFC3339, setting(info, "vcs.time")) // zero outside a git clone
	folder := fmt.Sprintf("binlane_%s_%s_%s", strings.Trim(info.Main.Version, "()"), setting(info, "GOOS"), setting(info, "GOARCH"))
	archive, err = files.compress(folder, committed)
	return folder + ".tar.gz", archive, err
}

func (c contents) add(name, path string) (err error) {
	c[name], err = os.ReadFile(path)
	return err
}

func (c contents) addShipped() (err error) {
	for _, pattern := range shipped {
		paths, _ := filepath.Glob(pattern)
		if len(paths) == 0 {
			return fmt.Errorf("no file matches %s", pattern)
		}
		for _, path := range paths {
			err = errors.Join(err, c.add(path, path))
		}
	}
	return err
}

func (c contents) addCompletions(ctx context.Context, native string) (err error) {
	for shell, name := range completions {
		if c["completions/"+shell+"/"+name], err = exec.CommandContext(ctx, native, "completion", shell).Output(); err != nil {
			return fmt.Errorf("binlane completion %s: %w", shell, err)
		}
	}
	return nil
}

// addLicences adds those of Go and of each module in the binary, most of which require that.
func (c contents) addLicences(ctx context.Context, info *buildinfo.BuildInfo) error {
	list := []string{"list", "-m", "-f", "{{.Path}} {{.Dir}}"}
	for _, module := range info.Deps {
		list = append(list, module.Path)
	}
	modules, listErr := exec.CommandContext(ctx, "go", list...).Output()
	root, envErr := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err := errors.Join(listErr, envErr); err != nil {
		return fmt.Errorf("find the modules' folders: %w", err)
	}
	for line := range strings.Lines(string(modules) + "go " + string(root)) {
		module, folder, _ := strings.Cut(strings.TrimSpace(line), " ")
		licences, _ := filepath.Glob(filepath.Join(folder, "LICEN[SC]E*"))
		notices, _ := filepath.Glob(filepath.Join(folder, "NOTICE*"))
		if len(licences) == 0 {
			return fmt.Errorf("%s has no LICENSE file in %s", module, folder)
		}
		for _, path := range append(licences, notices...) {
			if err := c.add("licences/"+module+"/"+filepath.Base(path), path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c contents) compress(folder string, modified time.Time) ([]byte, error) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(c)) {
		header := &tar.Header{Name: folder + "/" + name, Mode: 0o644, Size: int64(len(c[name])), ModTime: modified}
		if name == "binlane" {
			header.Mode = 0o755
		}
		if err := files.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := files.Write(c[name]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(files.Close(), zipped.Close())
	return archive.Bytes(), err
}
