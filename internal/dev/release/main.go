// Package release has GoReleaser build binlane's archives and their checksums. It gives GoReleaser
// Go's version stamp, and gathers the files that go with each binary, some of which have to be made.
//
// Invariants:
//
//   - The same commit and Go release give the same bytes.
//   - Nothing is published, and only the archives and SHA256SUMS are written outside a temporary folder.
package release

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
)

const command rig.Command = "release"

var targets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}

//go:embed goreleaser.yaml.tmpl
var configurationText string

var configuration = template.Must(template.New("").Delims("<<", ">>").Parse(configurationText))

// settings fill in the configuration.
type settings struct {
	stamp
	Repository string
	// Targets are like linux_amd64.
	Targets []string
}

// Main is the command: it reads the flags, and exits if it fails.
func Main() {
	out := flag.String("out", "dist", "the `folder` for the archives")
	chosen := flag.String("targets", strings.Join(targets, ","), "the `systems` to build for")
	flag.Parse()
	command.Run(func(ctx context.Context) error { return release(ctx, *out, strings.Split(*chosen, ","), os.Stdout) })
}

// release prints the path of each file that it writes to out.
func release(ctx context.Context, out string, chosen []string, printed io.Writer) error {
	for _, target := range chosen {
		if !slices.Contains(targets, target) {
			return fmt.Errorf("-targets has %q: choose among %s", target, strings.Join(targets, ","))
		}
	}
	if _, err := os.Stat("cmd/binlane"); err != nil {
		return fmt.Errorf("run this in the root of binlane's repository (%w)", err)
	}
	goReleaser, err := stack.GoReleaser(ctx)
	if err != nil {
		return err
	}
	scratch, err := rig.New("release")
	if err != nil {
		return err
	}
	defer scratch.Close()
	if err := prepare(ctx, scratch, slices.Compact(slices.Sorted(slices.Values(chosen)))); err != nil {
		return err
	}
	// A snapshot needs no tag and publishes nothing.
	cmd := exec.CommandContext(ctx, goReleaser, "release", "--snapshot")
	cmd.Dir = scratch.Folder // it packs only files below its own folder
	if _, err := output(cmd); err != nil {
		return err
	}
	return deliver(filepath.Join(scratch.Folder, "dist"), out, printed)
}

// prepare writes GoReleaser's configuration, and each archive's other files.
func prepare(ctx context.Context, scratch *rig.Rig, chosen []string) (err error) {
	// This binary runs here, whatever the targets are.
	if err := scratch.Build(ctx); err != nil {
		return err
	}
	var s settings
	if s.stamp, err = readStamp(scratch.Binary); err != nil {
		return err
	}
	if s.Repository, err = os.Getwd(); err != nil {
		return err
	}
	for _, target := range chosen {
		name := strings.ReplaceAll(target, "/", "_")
		s.Targets = append(s.Targets, name)
		folder := filepath.Join(scratch.Folder, "contents", name)
		err := errors.Join(
			copyShipped(folder),
			writeCompletions(ctx, scratch.Binary, filepath.Join(folder, "completions")),
			copyLicences(ctx, target, filepath.Join(folder, "licences")),
		)
		if err != nil {
			return err
		}
	}
	var text bytes.Buffer
	if err := configuration.Execute(&text, s); err != nil {
		return err
	}
	return write(filepath.Join(scratch.Folder, ".goreleaser.yaml"), text.Bytes())
}

// deliver leaves GoReleaser's working files behind.
func deliver(dist, out string, printed io.Writer) error {
	archives, err := filepath.Glob(filepath.Join(dist, "*.tar.gz"))
	if err != nil {
		return err
	}
	for _, path := range append(archives, filepath.Join(dist, "SHA256SUMS")) {
		if err := copyInto(out, path); err != nil {
			return err
		}
		fmt.Fprintln(printed, filepath.Join(out, filepath.Base(path)))
	}
	return nil
}
