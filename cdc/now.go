package cdc

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/position"
)

// layouts is the document in a checkpoint's Layouts.
type layouts struct {
	// FoldCase is set when the server compares table names without regard to case.
	FoldCase bool          `json:"fold_case,omitempty"`
	Tables   []tableLayout `json:"tables"`
}

type tableLayout struct {
	Table
	Layout *column.Layout `json:"layout"`
}

// Now returns a checkpoint at the end of the binlog, for following tables. db
// and server must lead to the same server.
//
// An XA transaction that is prepared at this moment has its rows before the
// checkpoint, so Follow will not yield them. A locking read of the tables after
// Now waits for it, and so sees what it commits.
func Now(ctx context.Context, db *sql.DB, server *mysql.Config, tables ...Table) (position.Checkpoint, error) {
	at, known, err := snapshot(ctx, db, tables)
	if err != nil {
		return position.Checkpoint{}, err
	}
	if at.FileCreated, err = fileCreated(ctx, server, at); err != nil {
		return position.Checkpoint{}, err
	}
	document, err := json.Marshal(known)
	return position.Checkpoint{Position: at, Layouts: document}, err
}

// snapshot reads the position between two equal readings of the layouts. Loading
// waits for DDL that is under way, so a change logged before the position shows in
// the second. Holding a table's lock instead would deadlock: Load would queue
// behind an ALTER that waits for that lock.
func snapshot(ctx context.Context, db *sql.DB, tables []Table) (at position.Position, known layouts, err error) {
	if known, err = loadLayouts(ctx, db, tables); err != nil {
		return at, known, err
	}
	for {
		before := known
		if at, err = currentPosition(ctx, db); err != nil {
			return at, known, err
		}
		known, err = loadLayouts(ctx, db, tables)
		if err != nil || slices.EqualFunc(before.Tables, known.Tables, func(a, b tableLayout) bool { return a.Layout.Equal(b.Layout) }) {
			return at, known, err
		}
	}
}

func loadLayouts(ctx context.Context, db *sql.DB, tables []Table) (known layouts, err error) {
	for _, table := range tables {
		layout, err := column.Load(ctx, db, table.Schema, table.Name)
		if err != nil {
			return known, err
		}
		known.Tables = append(known.Tables, tableLayout{Table: table, Layout: layout})
	}
	if err := db.QueryRowContext(ctx, "SELECT @@lower_case_table_names <> 0").Scan(&known.FoldCase); err != nil {
		return known, fmt.Errorf("read lower_case_table_names: %w", err)
	}
	return known, nil
}

func currentPosition(ctx context.Context, db *sql.DB) (position.Position, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return position.Position{}, fmt.Errorf("read the binlog position: %w", err)
	}
	defer conn.Close()
	return position.Current(ctx, conn)
}

// fileCreated reads the time in the format description that opens at's file.
func fileCreated(ctx context.Context, server *mysql.Config, at position.Position) (int64, error) {
	var created int64
	at.Offset = firstOffset
	err := dump(ctx, server, at,
		func(uuid string) error {
			if uuid != at.Server {
				return fmt.Errorf("two servers answer at %s: use the address of the primary alone", server.Addr)
			}
			return nil
		},
		func(event *replication.BinlogEvent) error {
			if event.Header.EventType != replication.FORMAT_DESCRIPTION_EVENT {
				return nil
			}
			created = int64(event.Header.Timestamp)
			return errReachedEnd
		})
	if errors.Is(err, errReachedEnd) {
		return created, nil
	}
	return 0, err
}
