package cdc

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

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

// snapshot reads the position and the layouts under the tables' metadata locks,
// so that no DDL commits between the two.
func snapshot(ctx context.Context, db *sql.DB, tables []Table) (at position.Position, known layouts, err error) {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return at, known, fmt.Errorf("read the binlog position: %w", err)
	}
	defer func() { _ = tx.Rollback() }()

	for _, table := range tables {
		if _, err := tx.ExecContext(ctx, "SELECT 1 FROM "+column.QuoteName(table.Schema)+"."+column.QuoteName(table.Name)+" LIMIT 0"); err != nil {
			return at, known, fmt.Errorf("open table %s: %w", table, err)
		}
		layout, err := column.Load(ctx, db, table.Schema, table.Name)
		if err != nil {
			return at, known, err
		}
		known.Tables = append(known.Tables, tableLayout{Table: table, Layout: layout})
	}
	if err := tx.QueryRowContext(ctx, "SELECT @@lower_case_table_names <> 0").Scan(&known.FoldCase); err != nil {
		return at, known, fmt.Errorf("read lower_case_table_names: %w", err)
	}
	at, err = position.Current(ctx, tx)
	return at, known, err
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
