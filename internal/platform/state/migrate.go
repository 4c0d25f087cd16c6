// Package state owns the layout of binlane's state schema, and its leases.
//
// Invariants:
//   - One process migrates at a time, and a crash at any step leaves a schema that the next can finish.
//   - A schema that a later release has migrated, or whose version no release had, is refused, never written to.
//   - Nothing is read from the first release's ledger until none of its processes can write there, or start.
//   - A lease only chooses who works. What keeps a former holder from doing harm is a fence.
package state

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/pressly/goose/v3"

	"github.com/binlane/binlane/position"
)

//go:embed migrations/*.sql
var migrations embed.FS

const versionTable = "schema_versions"

const (
	// firstRelease is the one that had firstVersion.
	firstRelease = "42b3e96"
	firstVersion = 7
	// unreleased is a version whose ledger no release reads.
	unreleased = 8
	// upgrading is the version from the start of an Upgrade to its end. It keeps the first release from starting.
	upgrading = 9
	// Version is the one that this release uses, which is that of the last migration.
	Version = 10
)

// HeartbeatTable is written by each running process, which holds the lock HeartbeatLock + its session.
const (
	HeartbeatTable = "instance_heartbeats"
	HeartbeatLock  = "binlane:instance:"
)

const migrateLease = "migrate"

// CreateSchema creates the state schema through a pool that has no database.
func CreateSchema(ctx context.Context, server *sql.DB, schema string) error {
	quoted := "`" + strings.ReplaceAll(schema, "`", "``") + "`"
	if _, err := server.ExecContext(ctx, "CREATE DATABASE IF NOT EXISTS "+quoted); err != nil {
		return fmt.Errorf("create the state schema: %w", err)
	}
	return nil
}

func newProvider(db *sql.DB, options ...goose.ProviderOption) (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	// The registry would hold the migrations of a program that runs binlane, and uses goose too.
	options = append(options, goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
	return goose.NewProvider(goose.DialectMySQL, db, files, options...)
}

// Migrate brings db's database to this release's version. A state of the first release needs Upgrade before.
func Migrate(ctx context.Context, db *sql.DB) error {
	provider, err := newProvider(db)
	if err != nil {
		return err
	}
	err = HoldWhenFree(ctx, db, migrateLease, func(ctx context.Context) error {
		if err := finishVersionTable(ctx, db); err != nil {
			return err
		}
		found, err := provider.GetDBVersion(ctx)
		if err != nil {
			return err
		}
		if err := CanMigrate(int(found)); err != nil {
			return err
		}
		if needsUpgrade(int(found)) {
			return Require(ctx, db)
		}
		if found == 0 {
			// These come first, so that a crash cannot leave a version recorded without them.
			if err := position.NewStore(db, "").CreateTables(ctx); err != nil {
				return err
			}
		}
		_, err = provider.Up(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("migrate the state schema: %w", err)
	}
	return nil
}

// ReadVersion returns the version of db's database, which is 0 until the first migration has ended. It writes nothing.
func ReadVersion(ctx context.Context, db *sql.DB) (found int, err error) {
	err = db.QueryRowContext(ctx, "SELECT COALESCE(MAX(version_id), 0) FROM "+versionTable).Scan(&found)
	return found, err
}

// VersionError means that this release cannot use a state.
type VersionError struct {
	Found       int
	Needed, Fix string
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("the state has version %d and this binlane needs %s: %s", e.Found, e.Needed, e.Fix)
}

// CanMigrate returns a *VersionError unless Upgrade and Migrate can bring a state of that version to this release's.
func CanMigrate(found int) error {
	switch {
	case found > Version:
		return &VersionError{found, fmt.Sprintf("version %d or earlier", Version), "upgrade binlane to the release that runs the pipeline"}
	case found > 0 && found < firstVersion:
		return &VersionError{found, fmt.Sprintf("version %d or later", firstVersion), "start binlane run of the release " + firstRelease + " once, which migrates the state that far"}
	case found == unreleased:
		return &VersionError{found, fmt.Sprintf("version %d or %d", firstVersion, Version), "no release had that version, so go on with the build that made the state"}
	}
	return nil
}

// Require fails unless db's database has this release's version. It writes nothing: a command that
// migrated would keep the processes of the release in use from starting again.
func Require(ctx context.Context, db *sql.DB) error {
	found, err := ReadVersion(ctx, db)
	if err != nil || found == Version {
		return err
	}
	if err := CanMigrate(found); err != nil {
		return err
	}
	fix := "start this release's binlane run, which migrates the state"
	switch found {
	case firstVersion:
		fix = "use the release " + firstRelease + ", or first upgrade the pipeline's binlane run, which migrates the state"
	case upgrading:
		fix = "its migration has not ended, so wait for this release's binlane run, or start that again"
	}
	return &VersionError{found, fmt.Sprintf("version %d", Version), fix}
}

// finishVersionTable mends a crash between goose's creating its version table and
// writing the first row, after which goose would refuse the schema for good.
func finishVersionTable(ctx context.Context, db *sql.DB) error {
	var one int
	err := db.QueryRowContext(ctx, "SELECT 1 FROM "+versionTable+" LIMIT 1").Scan(&one)
	if !errors.Is(err, sql.ErrNoRows) {
		return nil // goose creates a missing table, and reports any other error itself
	}
	_, err = db.ExecContext(ctx, "INSERT INTO "+versionTable+" (version_id, is_applied) VALUES (0, TRUE)")
	return err
}
