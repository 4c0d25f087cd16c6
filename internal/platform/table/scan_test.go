package table_test

import (
	"database/sql"
	"iter"
	"slices"
	"strings"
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
	"a parted prefix":         {"(a VARCHAR(50), b INT, PRIMARY KEY (a(3), b)) PARTITION BY HASH (b) PARTITIONS 4", "CONCAT(n % 2, ' and more'), n"},
	"a MyISAM prefix":         {"(a TEXT, PRIMARY KEY (a(6))) ENGINE = MyISAM", "CONCAT(n, ' and more')"},
	"a descending stand-in":   {"(a VARCHAR(50) NOT NULL, b INT, UNIQUE (a(6) DESC))", "CONCAT(n, ' and more'), n"},
	"two codes":               {"(a VARCHAR(9) CHARACTER SET cp932 PRIMARY KEY)", "CONCAT(CONVERT(IF(n % 2, X'ED40', X'FA5C') USING cp932), n DIV 2)"},
	"a prefix with two codes": {"(a VARCHAR(9) CHARACTER SET cp932, PRIMARY KEY (a(5)))", "CONCAT(CONVERT(IF(n % 2, X'ED40', X'FA5C') USING cp932), n DIV 2, ' and')"},
	"a wide prefix":           {"(a CHAR(20) CHARACTER SET utf16, PRIMARY KEY (a(6)))", "CONCAT(n, '%\\\\ and more')"},
	"a binary prefix":         {"(a VARBINARY(50), b BINARY(9), PRIMARY KEY (a(6), b(2)))", "CONCAT(n, ' and more'), 'abc'"},
	"a hash":                  {"(a INT PRIMARY KEY) ENGINE = MEMORY", "n"},
	"a hash of two":           {"(a INT, b CHAR(9), PRIMARY KEY (a, b)) ENGINE = MEMORY", "n % 2, n"},
	"MyISAM":                  {"(a INT, b INT, PRIMARY KEY (a, b)) ENGINE = MyISAM", "n % 2, n"},
	"descending partitions":   {"(a INT, b INT, PRIMARY KEY (a, b DESC)) PARTITION BY HASH (b) PARTITIONS 4", "n % 3, n"},
	"partitions":              {"(a INT, b INT, PRIMARY KEY (a, b)) PARTITION BY HASH (b) PARTITIONS 4", "n % 3, n"},
	"a unique key":            {"(a INT NOT NULL, b INT NOT NULL, c INT UNIQUE, KEY (a), UNIQUE (a, b DESC))", "n % 2, n, NULL"},
}

func TestAScanIsLinearForEveryKindOfKey(t *testing.T) {
	t.Parallel()
	// A list of keys reads each row twice before its page does, and the server's reads of its dictionary count too. A quadratic scan takes 20.
	const rows, pageRows, mostReadsOfRow = 2000, 50, 6
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		db := stacktest.Open(t, server)
		db.SetMaxOpenConns(1) // whose session counts the rows
		schema := stacktest.Schema(t, db)
		stacktest.Exec(t, db, "USE "+schema+`; CREATE TABLE digits (d INT); INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
			CREATE TABLE numbers (n INT); INSERT INTO numbers SELECT a.d + 10 * b.d + 100 * c.d + 1000 * d.d FROM digits a, digits b, digits c, digits d WHERE d.d < 2`)
		for name, key := range scannedKeys {
			scanned := table.New(db, schema, name)
			stacktest.Exec(t, db, "CREATE TABLE "+scanned.Quoted()+key.definition+"; INSERT INTO "+scanned.Quoted()+" SELECT "+key.row+" FROM "+schema+".numbers")
			tx, err := scanned.Begin(t.Context(), sql.LevelDefault) // which reads the layout
			must(t, err)
			tx.Release()
			before := rowsRead(t, db)
			keys := scan(t, open(t, scanned), scanned, nil, pageRows)
			read := rowsRead(t, db) - before
			if distinct := slices.Compact(slices.Sorted(slices.Values(keys))); len(keys) != rows || len(distinct) != rows || read > mostReadsOfRow*rows {
				t.Errorf("%s: the server read %d rows, for a scan that gave %d, with %d of the %d keys", name, read, len(keys), len(distinct), rows)
			}
		}
	})
}

func TestAListedScanGoesOnPastRowsThatAreGoneOrLarge(t *testing.T) {
	t.Parallel()
	db := stacktest.Open(t, stacktest.MySQL(t))
	scanned := table.New(db, stacktest.Schema(t, db), "t")
	exec := func(statements string) {
		stacktest.Exec(t, db, strings.ReplaceAll(statements, "{t}", scanned.Quoted()))
	}
	exec("CREATE TABLE {t} (a VARCHAR(9), b LONGBLOB, PRIMARY KEY (a(2))); INSERT INTO {t} (a) VALUES (''), ('a'), ('b'), ('c'), ('d'), ('e'), ('F'), ('g'), ('h'), ('Z')")
	s := open(t, scanned)
	exec("DELETE FROM {t} WHERE a IN ('a', 'b', 'c', 'd'); UPDATE {t} SET b = REPEAT('x', 3 << 20) WHERE a IN ('e', 'F', 'Z'); UPDATE {t} SET a = 'G' WHERE a = 'g'")
	if got, want := scan(t, s, scanned, nil, 3), []string{"", "F", "Z", "e", "h"}; !slices.Equal(got, want) {
		t.Errorf("the scan gave %q, want %q", got, want)
	}
	if got, want := scan(t, open(t, scanned), scanned, []string{"G"}, 9), []string{"Z", "e", "h"}; !slices.Equal(got, want) {
		t.Errorf("a new scan went on with %q, want %q", got, want)
	}
}

func open(t *testing.T, scanned *table.Table) *table.Scan {
	s, err := scanned.Scan(t.Context())
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

// scan returns the keys after a cursor.
func scan(t *testing.T, s *table.Scan, scanned *table.Table, cursor []string, limit int) (keys []string) {
	tx, err := scanned.Begin(t.Context(), sql.LevelDefault)
	must(t, err)
	defer tx.Release()
	for more := true; more; more = cursor != nil {
		p, err := s.Page(tx, cursor, limit, func(rest string) iter.Seq2[*table.Selected, error] {
			return tx.Rows(t.Context(), []int{0, 1, 2, 3}, rest)
		})
		must(t, err)
		for _, row := range p.Rows {
			key, err := p.Unpack(row).Cursor(tx.RowKey.Columns())
			must(t, err)
			keys = append(keys, strings.Join(key, "|"))
		}
		cursor = p.Next
	}
	return keys
}

// rowsRead counts the session's. A row that the engine itself refuses would not show, so it must be given no condition.
func rowsRead(t *testing.T, db *sql.DB) (sum int) {
	stacktest.Exec(t, db, "SET SESSION optimizer_switch = 'index_condition_pushdown=off'")
	rows, err := db.QueryContext(t.Context(), "SHOW SESSION STATUS WHERE Variable_name IN ('Handler_read_key', 'Handler_read_next', 'Handler_read_prev', 'Handler_read_rnd_next')")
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
