package state

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/pressly/goose/v3"

	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

const (
	// setAside waits for the transactions that are open. Each later one of the first release fails at its first
	// statement, since pipelines is gone or lacks its columns, and that release calls only after a commit.
	// No later version has answers, so the statement cannot succeed twice.
	setAside = "RENAME TABLE answers TO v7_answers, entries TO v7_entries, gates TO v7_gates, partitions TO v7_partitions, pipelines TO v7_pipelines"
	dropOld  = "DROP TABLE IF EXISTS v7_entries, v7_answers, v7_gates, v7_partitions, v7_pipelines, prunings, spared"
)

func needsUpgrade(found int) bool { return found == firstVersion || found == upgrading }

// NeedsUpgrade reports whether db's database is the first release's, or on its way from that. It writes nothing.
func NeedsUpgrade(ctx context.Context, db *sql.DB) (bool, error) {
	found, err := ReadVersion(ctx, db)
	if mysqlerr.Is(err, mysqlerr.UnknownTable) {
		return false, nil
	}
	return needsUpgrade(found), err
}

// Upgrade brings a state of the first release to this release's version, and leaves any other alone. It refuses while
// a process of that release lives. convert fills this release's tables from those whose names begin with v7_.
// After a crash it is called again, and has to go on from what it had committed.
func Upgrade(ctx context.Context, db *sql.DB, convert func(context.Context) error) error {
	err := ErrLeaseLost
	for errors.Is(err, ErrLeaseLost) {
		err = HoldWhenFree(ctx, db, migrateLease, func(ctx context.Context) error { return upgrade(ctx, db, convert) })
	}
	if err != nil {
		return fmt.Errorf("migrate the state schema: %w", err)
	}
	return nil
}

func upgrade(ctx context.Context, db *sql.DB, convert func(context.Context) error) error {
	needed, err := NeedsUpgrade(ctx, db)
	if !needed {
		return err
	}
	// A process of the first release waits for the lease before it starts, and so finds the new version.
	if err := requireNoProcess(ctx, db); err != nil {
		return err
	}
	if err := record(ctx, db, upgrading); err != nil {
		return err
	}
	if err := ifTable(ctx, db, "answers", func(ctx context.Context) error { return exec(ctx, db, setAside) }); err != nil {
		return err
	}
	tables, err := newProvider(db, goose.WithDisableVersioning(true))
	if err != nil {
		return err
	}
	if _, err := tables.Up(ctx); err != nil {
		return err
	}
	if err := ifTable(ctx, db, "v7_entries", convert); err != nil {
		return err
	}
	if err := exec(ctx, db, dropOld); err != nil {
		return err
	}
	return record(ctx, db, Version)
}

// requireNoProcess looks at all pipelines of the schema. No process of this release has a heartbeat before the upgrade's end.
func requireNoProcess(ctx context.Context, db *sql.DB) error {
	rows, err := db.QueryContext(ctx, "SELECT pipeline, heartbeat FROM "+HeartbeatTable+
		" WHERE IS_USED_LOCK(CONCAT('"+HeartbeatLock+"', CAST(session AS CHAR))) IS NOT NULL ORDER BY pipeline, session")
	if err != nil {
		return err
	}
	defer rows.Close()
	var living []string
	for rows.Next() {
		var (
			pipeline  string
			heartbeat []byte
			process   struct {
				Host string `json:"host"`
				PID  int    `json:"pid"`
			}
		)
		if err := rows.Scan(&pipeline, &heartbeat); err != nil {
			return err
		}
		_ = json.Unmarshal(heartbeat, &process) // it is only a label
		living = append(living, fmt.Sprintf("pid %d on %s, of the pipeline %q", process.PID, process.Host, pipeline))
	}
	if len(living) == 0 {
		return rows.Err()
	}
	return fmt.Errorf("the release %s still runs on this state (%s), and cannot use it once it is migrated: "+
		"stop each of its processes with SIGTERM, and then start this one again", firstRelease, strings.Join(living, "; "))
}

func record(ctx context.Context, db *sql.DB, version int) error {
	found, err := ReadVersion(ctx, db)
	if err != nil || found >= version {
		return err
	}
	return exec(ctx, db, fmt.Sprintf("INSERT INTO %s (version_id, is_applied) VALUES (%d, TRUE)", versionTable, version))
}

// ifTable does work if db's database has the table.
func ifTable(ctx context.Context, db *sql.DB, table string, work func(context.Context) error) error {
	err := exec(ctx, db, "SELECT 1 FROM "+table+" LIMIT 0")
	switch {
	case mysqlerr.Is(err, mysqlerr.UnknownTable):
		return nil
	case err != nil:
		return err
	}
	return work(ctx)
}

func exec(ctx context.Context, db *sql.DB, statement string) error {
	_, err := db.ExecContext(ctx, statement)
	return err
}
