package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// launcherStart begins a script in an unpacked usr/bin. It sets root, and lets a program find the libraries that were unpacked with it.
const launcherStart = `#!/bin/sh
root=${0%/usr/bin/*}
for folder in "$root"/usr/lib/*-linux-* "$root"/usr/lib/*-linux-*/pulseaudio "$root"/lib/*-linux-*; do
	LD_LIBRARY_PATH=$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
done
export LD_LIBRARY_PATH
`

// A debianPackage is one of the distribution's. It is never installed on the system, and so needs no root.
type debianPackage struct {
	// title names it for people, and name for apt-get.
	title, name string
	// suite, if set, is a later release of Debian than the system's. The package then comes with all that
	// it needs, the C library too, and its programs must be run by that library's loader.
	suite string
	// beside are more packages, which its programs look for in their own folder and not on the system.
	beside []string
	// additions are the texts of more files, by their paths in the unpacked folder.
	additions map[string]string
}

// unpack returns the cache's folder with the package, and with what it needs and the system lacks.
func (p debianPackage) unpack(ctx context.Context) (string, error) {
	entry, err := newCacheEntry(strings.TrimSuffix(p.name+"-"+p.suite, "-"))
	if err != nil {
		return "", err
	}
	if _, err := exec.LookPath("apt-get"); err != nil && !entry.complete() {
		return "", errors.New("apt-get is not on the PATH")
	}
	return entry.dir, entry.ensure(ctx, "installing "+p.title, func() error { return p.fill(ctx, entry.dir) })
}

func (p debianPackage) fill(ctx context.Context, dir string) (err error) {
	folder, err := newScratch("apt")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, folder.remove()) }()
	var options []string
	if p.suite != "" {
		if options, err = suiteOptions(ctx, folder, p.suite); err != nil {
			return err
		}
	}
	archives, err := downloadPackages(ctx, folder, options, append([]string{p.name}, p.beside...))
	if err != nil {
		return err
	}
	for _, archive := range archives {
		if err := folder.run(ctx, "dpkg-deb", "--extract", archive, dir); err != nil {
			return err
		}
	}
	for path, text := range p.additions {
		if err := os.WriteFile(filepath.Join(dir, path), []byte(text), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// suiteOptions make apt-get see an empty system of another release, at the mirror that this one uses.
func suiteOptions(ctx context.Context, folder *scratch, suite string) ([]string, error) {
	listed, err := run(ctx, folder.command("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)", "Release: bookworm"))
	if err != nil {
		return nil, err
	}
	mirrors := strings.Fields(listed)
	if len(mirrors) == 0 {
		return nil, errors.New("apt-get has no mirror of Debian 12")
	}
	source := fmt.Sprintf("deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main\n", mirrors[0], suite)
	return []string{
		"-o", "Dir::Etc::SourceList=" + folder.path("sources.list"), "-o", "Dir::Etc::SourceParts=-",
		"-o", "Dir::State::status=" + folder.path("status"),
	}, errors.Join(os.WriteFile(folder.path("sources.list"), []byte(source), 0o600), os.WriteFile(folder.path("status"), nil, 0o600))
}

// downloadPackages returns the archives of packages, and of what they need and the system lacks.
func downloadPackages(ctx context.Context, folder *scratch, options, names []string) ([]string, error) {
	for _, needed := range []string{"lists/partial", "archives/partial"} {
		if err := os.MkdirAll(folder.path(needed), 0o700); err != nil {
			return nil, err
		}
	}
	own := []string{"-qq", "-o", "Dir::State::lists=" + folder.path("lists"), "-o", "Dir::Cache=" + folder.dir, "-o", "Debug::NoLocking=1"}
	own = slices.Concat(own, options)
	// An update also fails for one source of many, which need not be the one with the package.
	updateErr := folder.run(ctx, "apt-get", append(own, "update")...)
	download := append(own, "install", "--download-only", "--reinstall", "--no-install-recommends")
	if err := folder.run(ctx, "apt-get", append(download, names...)...); err != nil {
		return nil, errors.Join(updateErr, err)
	}
	return filepath.Glob(folder.path("archives/*.deb"))
}
