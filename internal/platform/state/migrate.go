// Package state owns the layout of binlane's state schema, and its leases.
//
// Invariants:
//   - One process migrates at a time, and a crash at any step leaves a schema that the next can finish.
//   - A schema that a later release has migrated is refused, never written to.
//   - A lease only chooses who works. What keeps a former holder from doing harm is a fence.
package state

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

const versionTable = "schema_versions"

// HeartbeatTable is written by each running process.
const HeartbeatTable = "instance_heartbeats"

// CreateSchema creates the state schema through a pool that has no database.
func CreateSchema(ctx context.Context, server *sql.DB, schema string) error {
	quoted := "`" + strings.ReplaceAll(schema, "`", "``") + "`"
	if _, err := server.ExecContext(ctx, "CREATE DATABASE IF NOT EXISTS "+quoted); err != nil {
		return fmt.Errorf("create the state schema: %w", err)
	}
	return nil
}

// Migrate brings db's database to this release's version.
func Migrate(ctx context.Context, db *sql.DB) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectMySQL, db, files, goose.WithTableName(versionTable))
	if err != nil {
		return err
	}
	err = HoldWhenFree(ctx, db, "migrate", func(ctx context.Context) error {
		if err := finishVersionTable(ctx, db); err != nil {
			return err
		}
		found, known, err := provider.GetVersions(ctx)
		if err != nil {
			return err
		}
		if found > known {
			return fmt.Errorf("it has version %d and this binlane knows version %d: upgrade binlane", found, known)
		}
		_, err = provider.Up(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("migrate the state schema: %w", err)
	}
	return nil
}

// Versions returns the version of db's database, and the one that Migrate brings it to. It writes nothing.
func Versions(ctx context.Context, db *sql.DB) (found, known int, err error) {
	files, _ := migrations.ReadDir("migrations") // embedded, and numbered from 1 without holes
	err = db.QueryRowContext(ctx, "SELECT COALESCE(MAX(version_id), 0) FROM "+versionTable).Scan(&found)
	return found, len(files), err
}

// releases names, for each version that is no longer this one, the last release that used it.
var releases = map[int]string{7: "42b3e96"}

// Require fails unless db's database has this release's version. It writes nothing: a command that
// migrated would keep the processes of the release in use from starting again.
func Require(ctx context.Context, db *sql.DB) error {
	found, known, err := Versions(ctx, db)
	switch {
	case err != nil:
		return err
	case found > known:
		return fmt.Errorf("the state has version %d and this binlane knows version %d: upgrade binlane to the release that runs the pipeline", found, known)
	case found < known:
		return fmt.Errorf("the state has version %d and this binlane needs version %d: use the release %s, or first upgrade the pipeline's binlane run, which migrates the state",
			found, known, cmp.Or(releases[found], "that last ran the pipeline"))
	}
	return nil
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
