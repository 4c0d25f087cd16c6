package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// MariaDB is the Version that stands for MariaDB 10.11.
const MariaDB = mariaDBPrefix + "10.11"

const mariaDBPrefix = "mariadb-"

// launcher runs the unpacked server with the libraries that were unpacked beside it.
const launcher = `#!/bin/sh
root=${0%/usr/bin/*}
for folder in "$root"/usr/lib/*-linux-* "$root"/lib/*-linux-*; do LD_LIBRARY_PATH=$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}; done
export LD_LIBRARY_PATH
exec "$root/usr/sbin/mariadbd" "$@"
`

// findMariaDB prefers the wanted series from the PATH, then the distribution's package.
func findMariaDB(ctx context.Context, series string) (mysqld, error) {
	inspect := func(path string) (mysqld, error) {
		program, err := inspectMysqld(ctx, path, true)
		if err == nil && !program.isOf(series) {
			err = fmt.Errorf("%s is MariaDB %s", path, program.version)
		}
		return program, err
	}
	pathErr := errors.New("mariadbd is not on the PATH")
	if path, err := exec.LookPath("mariadbd"); err == nil {
		var program mysqld
		if program, pathErr = inspect(path); pathErr == nil {
			return program, nil
		}
	}
	path, err := unpackMariaDB(ctx)
	if err != nil {
		return mysqld{}, errors.Join(pathErr, err)
	}
	return inspect(path)
}

// unpackMariaDB fetches the distribution's package, which conda-forge has none of,
// into the cache. It installs nothing on the system, and so needs no root.
func unpackMariaDB(ctx context.Context) (program string, err error) {
	entry, err := newCacheEntry("mariadb-server-core")
	if err != nil {
		return "", err
	}
	program = filepath.Join(entry.dir, "usr", "bin", "mariadbd")
	if _, err := exec.LookPath("apt-get"); err != nil && !entry.complete() {
		return "", errors.New("apt-get is not on the PATH")
	}
	return program, entry.ensure(ctx, "installing MariaDB", func() (err error) {
		folder, err := newScratch("apt")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, folder.remove()) }()
		packages, err := downloadPackages(ctx, folder, "mariadb-server-core")
		if err != nil {
			return err
		}
		for _, archive := range packages {
			if err := folder.run(ctx, "dpkg-deb", "--extract", archive, entry.dir); err != nil {
				return err
			}
		}
		return os.WriteFile(program, []byte(launcher), 0o700)
	})
}

// downloadPackages returns the archives of a package, and of what it needs and the system lacks.
func downloadPackages(ctx context.Context, folder *scratch, name string) ([]string, error) {
	for _, needed := range []string{"lists/partial", "archives/partial"} {
		if err := os.MkdirAll(folder.path(needed), 0o700); err != nil {
			return nil, err
		}
	}
	own := []string{"-qq", "-o", "Dir::State::lists=" + folder.path("lists"), "-o", "Dir::Cache=" + folder.dir, "-o", "Debug::NoLocking=1"}
	// An update also fails for one source of many, which need not be the one with the package.
	updateErr := folder.run(ctx, "apt-get", append(own, "update")...)
	if err := folder.run(ctx, "apt-get", append(own, "install", "--download-only", "--reinstall", "--no-install-recommends", name)...); err != nil {
		return nil, errors.Join(updateErr, err)
	}
	return filepath.Glob(folder.path("archives/*.deb"))
}

// base is the folder above the program's, where its shared files are.
func (m mysqld) base() string { return filepath.Dir(filepath.Dir(m.path)) }

// bootstrap creates MariaDB's system tables. Its own script for that needs the client's package.
func (m mysqld) bootstrap(ctx context.Context, folder *scratch) error {
	script := "CREATE DATABASE mysql;\nUSE mysql;\n"
	for _, part := range []string{"system_tables", "performance_tables", "system_tables_data"} {
		found, _ := filepath.Glob(filepath.Join(m.base(), "share", "m*", "mysql_"+part+".sql"))
		if len(found) == 0 {
			return fmt.Errorf("%s has no mysql_%s.sql in its share folder", m.base(), part)
		}
		statements, err := os.ReadFile(found[0])
		if err != nil {
			return err
		}
		script += string(statements)
	}
	if err := os.Mkdir(folder.path("data"), 0o700); err != nil {
		return err
	}
	cmd := folder.command(m.path, append(m.flags(folder), "--bootstrap")...)
	cmd.Stdin = strings.NewReader(script)
	_, err := run(ctx, cmd)
	return err
}
