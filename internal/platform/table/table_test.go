package table_test

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/table"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// create returns a new table, and a function that runs statements in which $t is its name.
func create(t *testing.T, columns string) (*table.Table, func(string)) {
	server := stacktest.MySQL(t)
	root := stacktest.Open(t, server)
	dsn, err := mysql.ParseDSN(server.DSN())
	must(t, err)
	db, err := connect.Scan(dsn)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	made := table.New(db, stacktest.Schema(t, root), "t")
	exec := func(statements string) {
		t.Helper()
		stacktest.Exec(t, root, "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+09:00'; "+strings.ReplaceAll(statements, "$t", made.Quoted()))
	}
	exec("CREATE TABLE $t (" + columns + ")")
	return made, exec
}

func begin(t *testing.T, on *table.Table) *table.Tx {
	t.Helper()
	tx, err := on.Begin(t.Context(), sql.LevelDefault)
	must(t, err)
	t.Cleanup(tx.Release)
	return tx
}

func TestPagesVisitEachRowOnceInTheKeysOrder(t *testing.T) {
	t.Parallel()
	for kind, rising := range map[string][]string{
		"BIGINT UNSIGNED": {"0", "18446744073709551614", "18446744073709551615"},
		"FLOAT":           {"-3.402823466e38", "0.1", "0.3"},
		"VARCHAR(9)":      {"''", `'a''\\'`, "'B'"},
		"ENUM('z','2')":   {"'no label'", "'z'", "'2'"},
		"BINARY(2)":       {"X'00'", "X'0001'", "X'ff'"},
		"TIMESTAMP(3)":    {"0", "'2026-03-01 09:00:00'", "'2026-03-01 09:00:00.010'"},
		"DATETIME(3)":     {"0", "'2026-02-30 00:00:00'", "'2026-02-30 00:00:00.100'"},
		"TIME(1)":         {"'-100:00:00'", "'-00:00:00.5'", "'100:00:00'"},
	} {
		made, exec := create(t, "a "+kind+", b INT, PRIMARY KEY (a, b)")
		var want, got, cursor []string
		for i, value := range rising {
			exec(fmt.Sprintf("INSERT INTO $t VALUES (%s, %d), (%[1]s, %[3]d)", value, -2*i, 1-2*i))
			want = append(want, fmt.Sprint(-2*i), fmt.Sprint(1-2*i))
		}
		tx := begin(t, made)
		for range len(want) + 1 {
			rest, err := tx.Page(tx.Layout.Key, cursor, "TRUE", 1)
			must(t, err)
			for row, err := range tx.Rows(t.Context(), tx.Layout.Key, rest) {
				must(t, err)
				cursor, err = row.Texts(tx.Layout.Key)
				must(t, err)
				got = append(got, cursor[1])
			}
		}
		tx.Release()
		if !slices.Equal(got, want) {
			t.Errorf("%s: visited %s, want %s", kind, got, want)
		}
	}
}

func TestAPageAfterALabelReadsOnlyItsOwnRows(t *testing.T) {
	t.Parallel()
	made, exec := create(t, "a ENUM('z','y','x'), b INT, PRIMARY KEY (a, b)")
	exec("INSERT INTO $t WITH RECURSIVE n (b) AS (SELECT 0 UNION ALL SELECT b + 1 FROM n WHERE b < 899) SELECT 1 + b % 3, b FROM n")
	tx := begin(t, made)
	passed := func() (rows int) {
		must(t, tx.QueryRowContext(t.Context(), "SHOW SESSION STATUS LIKE 'Handler_read_next'").Scan(new(string), &rows))
		return rows
	}
	rest, err := tx.Page(tx.Layout.Key, []string{"y", "895"}, "TRUE", 5)
	must(t, err)
	before := passed()
	for _, err := range tx.Rows(t.Context(), tx.Layout.Key, rest) {
		must(t, err)
	}
	if rows := passed() - before; rows > 10 {
		t.Errorf("a page of 5 rows passed over %d", rows)
	}
}

func TestALayoutLastsUntilTheTableIsAltered(t *testing.T) {
	t.Parallel()
	made, exec := create(t, "id INT AUTO_INCREMENT PRIMARY KEY")
	after := func(statement string) *column.Layout {
		exec(statement)
		tx := begin(t, made)
		defer tx.Release()
		return tx.Layout
	}
	if first := after("DO 0"); after("INSERT INTO $t VALUES (7)") != first {
		t.Error("an insert made it load the layout again")
	}
	if altered := after("ALTER TABLE $t ADD note TEXT"); len(altered.Columns) != 2 {
		t.Errorf("after ALTER it has %+v", altered)
	}
}

func TestAnErrorKeepsItsNumberAndLosesTheValue(t *testing.T) {
	t.Parallel()
	made, exec := create(t, "id VARCHAR(9) PRIMARY KEY")
	exec("INSERT INTO $t VALUES ('s3cret')")
	err := begin(t, made).Exec(t.Context(), "INSERT INTO "+made.Quoted()+" VALUES ("+table.Text("s3cret")+")")
	if !mysqlerr.Is(err, mysqlerr.Duplicate) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v", err)
	}
}
