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
	"8.4": "mysql-server=8.4.2",
}

var mysqldVersion = regexp.MustCompile(`\bVer (\d+\.\d+\.\d+)`)

// A mysqld is MySQL's server program on this machine.
type mysqld struct {
	path    string
	version string // such as "8.4.2"
}

// findMysqld prefers the wanted series from the PATH, then from conda-forge.
// If no series was asked for, it settles for another one from the PATH.
func findMysqld(ctx context.Context, options MySQLOptions) (mysqld, error) {
	series := options.version()
	onPath, pathErr := mysqldOnPath(ctx)
	if pathErr == nil && strings.HasPrefix(onPath.version+".", series+".") {
		return onPath, nil
	}
	spec, pinned := mysqlPackages[series]
	if !pinned {
		spec = "mysql-server=" + series
	}
	dir, condaErr := condaEnvironment(ctx, "MySQL "+series, spec)
	switch {
	case condaErr == nil:
		return inspectMysqld(ctx, filepath.Join(dir, "bin", "mysqld"))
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
	return inspectMysqld(ctx, path)
}

func inspectMysqld(ctx context.Context, path string) (mysqld, error) {
	banner, err := run(ctx, exec.Command(path, "--no-defaults", "--version"))
	if err != nil {
		return mysqld{}, err
	}
	match := mysqldVersion.FindStringSubmatch(banner)
	if match == nil || strings.Contains(banner, "MariaDB") {
		return mysqld{}, fmt.Errorf("%s is not MySQL: it says %q", path, banner)
	}
	return mysqld{path: path, version: match[1]}, nil
}

// mysqldFlags returns the arguments that every run of mysqld in folder begins with.
func mysqldFlags(folder *scratch) []string {
	flags := []string{"--no-defaults", "--datadir=" + folder.path("data"), "--tmpdir=" + folder.dir}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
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
	err = entry.ensure(ctx, "initialising MySQL "+m.version, func() error { return m.initialise(ctx, template) })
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

	if err := folder.run(ctx, m.path, append(mysqldFlags(folder), "--initialize-insecure")...); err != nil {
		return err
	}
	// Without this file each copy makes up a server UUID of its own.
	if err := os.Remove(folder.path("data/auto.cnf")); err != nil {
		return err
	}
	return os.CopyFS(dir, os.DirFS(folder.path("data")))
}
