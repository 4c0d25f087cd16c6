package table_test

import (
	"database/sql"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/table"
)

// Each has a table's definition, and a row's values by n, which counts from 0.
var scannedKeys = map[string]struct{ definition, row string }{
	"descending":        {"(a INT, b INT, PRIMARY KEY (a, b DESC))", "n % 2, n"},
	"descending first":  {"(a INT, b INT, PRIMARY KEY (a DESC, b))", "n DIV 3, n"},
	"labels":            {"(a ENUM('z','y','x'), b INT, PRIMARY KEY (a, b))", "1 + n % 3, n"},
	"descending labels": {"(a ENUM('z','y','x'), b INT, PRIMARY KEY (a DESC, b))", "1 + n % 3, n"},
	"labels last":       {"(a INT, b ENUM('z','y','x'), PRIMARY KEY (a, b))", "n DIV 3, 1 + n % 3"},
	"collations":        {"(a VARCHAR(9) COLLATE latin1_german2_ci, b CHAR(9) COLLATE utf8mb4_bin, PRIMARY KEY (a, b))", "IF(n % 2, 'a', 'B'), n"},
	"other kinds":       {"(a BIT(3), b YEAR, c TIME, d DECIMAL(9,1), PRIMARY KEY (a, b, c, d))", "n % 2, 2020, '1:00', n"},
	"a prefix":          {"(a TEXT, PRIMARY KEY (a(6)))", "CONCAT(n, ' and more')"},
	"a prefix first":    {"(a VARCHAR(50), b INT, PRIMARY KEY (a(3), b))", "CONCAT(n % 2, ' and more'), n"},
	"a prefix last":     {"(a INT, b BLOB, PRIMARY KEY (a, b(6)))", "n % 2, CONCAT(n, ' and more')"},
	"a short prefix":    {"(a VARCHAR(50), PRIMARY KEY (a(6)))", "CONCAT(n, ' and more')"},
	"a shared prefix":   {"(a VARCHAR(50), b INT, PRIMARY KEY (a(3), b))", "CONCAT(ELT(1 + n % 2, '_%!', 'ab '), -n), n"},
	"a unique prefix":   {"(a VARCHAR(50) NOT NULL, b INT, UNIQUE (a(6))) CHARACTER SET utf8mb4", "CONCAT(n * 7919 % 2000, ' and more'), n"},
	"an odd prefix": {
		"(a VARCHAR(50) COLLATE utf8mb4_unicode_ci, b INT, PRIMARY KEY (a(2), b))", "ELT(1 + n % 4, 'asz', 'aßa', 'a', 'a z'), n",
	},
	"partitions":   {"(a INT, b INT, PRIMARY KEY (a, b)) PARTITION BY HASH (b) PARTITIONS 4", "n % 3, n"},
	"a unique key": {"(a INT NOT NULL, b INT NOT NULL, c INT UNIQUE, KEY (a), UNIQUE (a, b DESC))", "n % 2, n, NULL"},
}

func TestAScanIsLinearForEveryKindOfKey(t *testing.T) {
	t.Parallel()
	const rows, pageRows, mostReadsOfRow = 2000, 50, 6
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		db := stacktest.Open(t, server)
		schema := stacktest.Schema(t, db)
		stacktest.Exec(t, db, "USE "+schema+`; CREATE TABLE digits (d INT); INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
			CREATE TABLE numbers (n INT); INSERT INTO numbers SELECT a.d + 10 * b.d + 100 * c.d + 1000 * d.d FROM digits a, digits b, digits c, digits d WHERE d.d < 2`)
		for name, key := range scannedKeys {
			scanned := table.New(db, schema, name)
			stacktest.Exec(t, db, "CREATE TABLE "+scanned.Quoted()+key.definition+"; INSERT INTO "+scanned.Quoted()+" SELECT "+key.row+" FROM "+schema+".numbers")
			tx, err := scanned.Begin(t.Context(), sql.LevelDefault)
			must(t, err)
			before := rowsRead(t, tx)
			visited := scan(t, tx, pageRows)
			if read := rowsRead(t, tx) - before; visited != rows || read > mostReadsOfRow*rows {
				t.Errorf("%s: the server read %d rows, for a scan that visited %d of %d", name, read, visited, rows)
			}
			tx.Release()
		}
	})
}

func scan(t *testing.T, tx *table.Tx, limit int) (visited int) {
	bound, err := tx.UpToLast(t.Context())
	must(t, err)
	var cursor []string
	for more := true; more; {
		clauses, cut, err := tx.NextPage(t.Context(), cursor, bound, limit)
		must(t, err)
		before := visited
		for row, err := range tx.Rows(t.Context(), tx.RowKey.Columns(), clauses) {
			must(t, err)
			cursor, err = row.Texts(tx.RowKey.Columns())
			must(t, err)
			visited++
		}
		more = cut || visited-before == limit
	}
	return visited
}

// rowsRead counts the session's. A row that the engine itself refuses would not show, so it must be given no condition.
func rowsRead(t *testing.T, tx *table.Tx) (sum int) {
	must(t, tx.Exec(t.Context(), "SET SESSION optimizer_switch = 'index_condition_pushdown=off'"))
	rows, err := tx.QueryContext(t.Context(), "SHOW SESSION STATUS WHERE Variable_name IN ('Handler_read_key', 'Handler_read_next', 'Handler_read_prev', 'Handler_read_rnd_next')")
	must(t, err)
	defer rows.Close()
	for rows.Next() {
		var count int
		must(t, rows.Scan(new(string), &count))
		sum += count
	}
	must(t, rows.Err())
	return sum
}
