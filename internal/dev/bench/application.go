package bench

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/dev/rig"
)

// application stands for the system that owns the table.
type application struct{ db *sql.DB }

const (
	// columns are part of what is measured, so they are not the rig's: the rows are wider, and a move changes no index.
	columns = `id BIGINT PRIMARY KEY, user_id BIGINT NOT NULL, status VARCHAR(16) NOT NULL, amount DECIMAL(18,2) NOT NULL,
		currency CHAR(3) NOT NULL, bank_code CHAR(3) NOT NULL, account_no VARCHAR(34) NOT NULL, memo VARCHAR(100) NOT NULL,
		execute_at DATETIME(6) NOT NULL`

	rowsPerInsert = 50_000
)

// spare is a transfer that no work moves.
var spare = batch{first: 0, count: 1, pool: 1}

func (a application) exec(ctx context.Context, statements string) error {
	_, err := a.db.ExecContext(ctx, statements)
	return err
}

// create keeps the booked rows out of the binlog, where no contender would read them.
func (a application) create(ctx context.Context, batches []batch) error {
	if _, err := rig.NewApplication(ctx, a.db, "bank", columns); err != nil {
		return err
	}
	statements := []string{"CREATE TABLE bank.other LIKE bank.transfers"}
	for _, b := range append([]batch{spare}, batches...) {
		for skip := 0; skip < b.count; skip += rowsPerInsert {
			statements = append(statements, "SET sql_log_bin = 0; "+insertSQL("transfers", b, b.part(skip, rowsPerInsert))+"; SET sql_log_bin = 1")
		}
	}
	return a.write(ctx, statements)
}

// write runs each statement as a transaction, in order. Meanwhile MySQL does not
// wait for the disk, which saves minutes and gives the same binlog.
func (a application) write(ctx context.Context, statements []string) (err error) {
	if err := a.exec(ctx, "SET GLOBAL sync_binlog = 0; ALTER INSTANCE DISABLE INNODB REDO_LOG"); err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, a.exec(ctx, "SET GLOBAL sync_binlog = DEFAULT; ALTER INSTANCE ENABLE INNODB REDO_LOG"))
	}()
	for some := range slices.Chunk(statements, 100) {
		if err := a.exec(ctx, strings.Join(some, ";")); err != nil {
			return err
		}
	}
	return nil
}

func insertSQL(table string, b batch, ids idRange) string {
	return fmt.Sprintf(`INSERT /*+ SET_VAR(cte_max_recursion_depth = %d) */ INTO bank.%s
		WITH RECURSIVE ids (id) AS (SELECT %d UNION ALL SELECT id + 1 FROM ids WHERE id < %d) SELECT %s FROM ids`,
		rowsPerInsert, table, ids.first, ids.last, b.rowSQL())
}

func moveSQL(ids idRange) string {
	const move = "UPDATE bank.transfers SET status = 'PREPARATION' WHERE id "
	if ids.first == ids.last {
		return fmt.Sprintf(move+"= %d", ids.first)
	}
	return fmt.Sprintf(move+"BETWEEN %d AND %d", ids.first, ids.last)
}

// movesSQL moves a batch, so many transfers to a statement.
func movesSQL(b batch, each int) (statements []string) {
	for skip := 0; skip < b.count; skip += each {
		statements = append(statements, moveSQL(b.part(skip, each)))
	}
	return statements
}

func dueSQL(b batch) string {
	return fmt.Sprintf("UPDATE bank.transfers SET execute_at = UTC_TIMESTAMP(6) WHERE id BETWEEN %d AND %d", b.first, b.last())
}

func (a application) countDone(ctx context.Context, b batch) (count int, err error) {
	err = a.db.QueryRowContext(ctx, "SELECT COUNT(*) FROM bank.transfers WHERE status = 'DONE' AND id BETWEEN ? AND ?", b.first, b.last()).Scan(&count)
	return count, err
}

// A place is a position in the binlog.
type place struct {
	file   string
	offset uint32
}

func (p place) before(other place) bool {
	return p.file < other.file || p.file == other.file && p.offset < other.offset
}

// moveAll moves a batch in bulk, and returns where that ends in the binlog.
func (a application) moveAll(ctx context.Context, b batch) (place, error) {
	if err := a.write(ctx, movesSQL(b, perTransaction)); err != nil {
		return place{}, err
	}
	return a.logEnd(ctx)
}

func (a application) logEnd(ctx context.Context) (end place, err error) {
	var unused sql.NullString
	err = a.db.QueryRowContext(ctx, "SHOW BINARY LOG STATUS").Scan(&end.file, &end.offset, &unused, &unused, &unused)
	return end, err
}
