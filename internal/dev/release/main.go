// Package release builds binlane's archives and their checksums. Run it in the repository's root.
package release

import (
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

var targets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}

// Main is the command: it reads the flags, and exits if it fails.
func Main() {
	out := flag.String("out", "dist", "the `folder` for the archives")
	chosen := flag.String("targets", strings.Join(targets, ","), "the `systems` to build for")
	flag.Parse()
	log.SetFlags(0)
	log.SetPrefix("release: ")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := release(ctx, *out, strings.Split(*chosen, ",")); err != nil {
		log.Fatal(err)
	}
}

func release(ctx context.Context, out string, chosen []string) error {
	for _, target := range chosen {
		if !slices.Contains(targets, target) {
			return fmt.Errorf("-targets has %q: choose among %s", target, strings.Join(targets, ","))
		}
	}
	if _, err := os.Stat("cmd/binlane"); err != nil {
		return fmt.Errorf("run this in the root of binlane's repository (%w)", err)
	}
	scratch, err := os.MkdirTemp("", "binlane-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	native, err := build(ctx, scratch, runtime.GOOS+"/"+runtime.GOARCH)
	if err != nil {
		return err
	}
	var sums strings.Builder
	for _, target := range chosen {
		binary, err := build(ctx, scratch, target)
		if err != nil {
			return err
		}
		name, archive, err := pack(ctx, binary, native)
		if err != nil {
			return err
		}
		if err := write(out, name, archive); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return write(out, "SHA256SUMS", []byte(sums.String()))
}

// build returns the path of a binary that needs no C library, and holds no path of the machine that built it.
func build(ctx context.Context, folder, target string) (string, error) {
	system, architecture, _ := strings.Cut(target, "/")
	path := filepath.Join(folder, system+"_"+architecture)
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", path, "./cmd/binlane")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture), os.Stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("build for %s: %w", target, err)
	}
	return path, nil
}

func write(folder, name string, data []byte) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	path := filepath.Join(folder, name)
	err := os.WriteFile(path, data, 0o644)
	if err == nil {
		fmt.Println(path)
	}
	return err
}

// setting returns what Go has stamped into a binary under key, or "".
func setting(info *buildinfo.BuildInfo, key string) string {
	for _, s := range info.Settings {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}
