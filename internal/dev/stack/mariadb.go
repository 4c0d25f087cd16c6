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

// The Versions that stand for MariaDB.
const (
	MariaDB   = mariaDBPrefix + "10.11"
	MariaDB11 = mariaDBPrefix + "11.8"
)

const mariaDBPrefix = "mariadb-"

// mariaDBPackages has Debian's for each series, since conda-forge has no server.
var mariaDBPackages = map[string]debianPackage{
	"10.11": {title: "MariaDB 10.11", name: "mariadb-server-core", additions: map[string]string{
		"usr/bin/mariadbd": launcherStart + `exec "$root/usr/sbin/mariadbd" "$@"` + "\n",
	}},
	"11.8": {title: "MariaDB 11.8", name: "mariadb-server-core", suite: "trixie", additions: map[string]string{
		"usr/bin/mariadbd": launcherStart + `exec "$root"/usr/lib/*-linux-*/ld-linux*.so.? "$root/usr/sbin/mariadbd" "$@"` + "\n",
	}},
}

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
	packaged, known := mariaDBPackages[series]
	if !known {
		return mysqld{}, pathErr
	}
	dir, err := packaged.unpack(ctx)
	if err != nil {
		return mysqld{}, errors.Join(pathErr, err)
	}
	return inspect(filepath.Join(dir, "usr", "bin", "mariadbd"))
}

// base is the folder above the program's, where its shared files are.
func (m mysqld) base() string { return filepath.Dir(filepath.Dir(m.path)) }

// bootstrap creates MariaDB's system tables. Its own script for that needs the client's package.
func (m mysqld) bootstrap(ctx context.Context, folder *scratch) error {
	script := "CREATE DATABASE mysql;\nUSE mysql;\n"
	for _, part := range []string{"system_tables", "performance_tables", "system_tables_data"} {
		found, _ := filepath.Glob(filepath.Join(m.base(), "share", "m*", "m*_"+part+".sql")) // mysql_, and later mariadb_
		if len(found) == 0 {
			return fmt.Errorf("%s has no script for %s in its share folder", m.base(), part)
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
