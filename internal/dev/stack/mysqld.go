package stack

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// mysqlPackages pins a release series to a conda-forge package. Any other
// series gets the newest mysql-server package that matches it.
var mysqlPackages = map[string]string{
	"5.7": "mysql=5.7.20",
	"8.0": "mysql-server=8.0.33",
	"8.4": "mysql-server=8.4.2",
	"9":   "mysql-server=9.6.0",
}

var mysqldVersion = regexp.MustCompile(`\bVer (\d+\.\d+\.\d+)`)

// A mysqld is MySQL's or MariaDB's server program on this machine.
type mysqld struct {
	path    string
	version string // such as "8.4.2"
	mariaDB bool
}

func (m mysqld) isOf(series string) bool { return strings.HasPrefix(m.version+".", series+".") }

// findMysqld prefers the wanted series from the PATH, then from conda-forge.
// If no series was asked for, it settles for another one from the PATH.
func findMysqld(ctx context.Context, options MySQLOptions) (mysqld, error) {
	series := options.version()
	if series, mariaDB := strings.CutPrefix(series, mariaDBPrefix); mariaDB {
		return findMariaDB(ctx, series)
	}
	onPath, pathErr := mysqldOnPath(ctx)
	if pathErr == nil && onPath.isOf(series) {
		return onPath, nil
	}
	spec, pinned := mysqlPackages[series]
	if !pinned {
		spec = "mysql-server=" + series
	}
	dir, condaErr := condaEnvironment(ctx, "MySQL "+series, spec)
	switch {
	case condaErr == nil:
		return inspectMysqld(ctx, filepath.Join(dir, "bin", "mysqld"), false)
	case pathErr != nil:
		return mysqld{}, errors.Join(pathErr, condaErr)
	case options.Version == "":
		return onPath, nil
	default:
		return mysqld{}, errors.Join(fmt.Errorf("%s is MySQL %s", onPath.path, onPath.version), condaErr)
	}
}

func mysqldOnPath(ctx context.Context) (mysqld, error) {
	path, err := exec.LookPath("mysqld")
	if err != nil {
		return mysqld{}, errors.New("mysqld is not on the PATH")
	}
	return inspectMysqld(ctx, path, false)
}

func inspectMysqld(ctx context.Context, path string, mariaDB bool) (mysqld, error) {
	banner, err := run(ctx, exec.Command(path, "--no-defaults", "--version"))
	if err != nil {
		return mysqld{}, err
	}
	match := mysqldVersion.FindStringSubmatch(banner)
	if match == nil || strings.Contains(banner, "MariaDB") != mariaDB {
		return mysqld{}, fmt.Errorf("%s is not %s: it says %q", path, productName(mariaDB), banner)
	}
	return mysqld{path: path, version: match[1], mariaDB: mariaDB}, nil
}

func productName(mariaDB bool) string {
	if mariaDB {
		return "MariaDB"
	}
	return "MySQL"
}

// flags returns the arguments that every run in folder begins with.
func (m mysqld) flags(folder *scratch) []string {
	flags := []string{"--no-defaults", "--datadir=" + folder.path("data"), "--tmpdir=" + folder.dir}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	if m.isOf("5.7") {
		// conda-forge's build looks for its error messages where it was compiled.
		flags = append(flags, "--lc-messages-dir="+filepath.Join(m.base(), "share", "mysql"))
	}
	if m.mariaDB {
		// The default redo log of 96 MB would be copied for each server.
		flags = append(flags, "--basedir="+m.base(), "--innodb-log-file-size=16M")
	}
	return flags
}

// copyEmptyData makes dir a new server's data folder. Initialising one is slow,
// so that is done once for each program and the result is cached.
func (m mysqld) copyEmptyData(ctx context.Context, dir string) error {
	pathHash := sha256.Sum256([]byte(m.path))
	entry, err := newCacheEntry(fmt.Sprintf("mysql-data-%s-%x", m.version, pathHash[:4]))
	if err != nil {
		return err
	}
	template := filepath.Join(entry.dir, "data")
	err = entry.ensure(ctx, "initialising "+productName(m.mariaDB)+" "+m.version, func() error { return m.initialise(ctx, template) })
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, os.DirFS(template)); err != nil {
		return fmt.Errorf("copy MySQL's data folder: %w", err)
	}
	return nil
}

// initialise creates a data folder at dir. It works in a scratch folder because
// AppArmor keeps a distribution's mysqld out of the user's home.
func (m mysqld) initialise(ctx context.Context, dir string) (err error) {
	folder, err := newScratch("mysql")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, folder.remove()) }()

	if m.mariaDB {
		err = m.bootstrap(ctx, folder)
	} else if err = folder.run(ctx, m.path, append(m.flags(folder), "--initialize-insecure")...); err == nil {
		// Without this file each copy makes up a server UUID of its own.
		err = os.Remove(folder.path("data/auto.cnf"))
	}
	if err != nil {
		return err
	}
	return os.CopyFS(dir, os.DirFS(folder.path("data")))
}
