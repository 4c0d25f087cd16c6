package target

import (
	"database/sql"
	"slices"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/table"
)

// mirror is a schema with the tables source and copy, and what writes the second.
type mirror struct {
	*tableCopy
	t    *testing.T
	root *sql.DB
}

func newMirror(t *testing.T, server *stack.MySQL, columns string) *mirror {
	t.Helper()
	m := &mirror{t: t, root: stacktest.Open(t, server)}
	m.open(copyIn(t, server, m.root))
	m.exec("CREATE TABLE source (" + columns + ") CHARSET utf8mb4; CREATE TABLE copy LIKE source")
	return m
}

// copyIn names a table in a new schema.
func copyIn(t testing.TB, server *stack.MySQL, root *sql.DB) MySQL {
	t.Helper()
	dsn, err := mysql.ParseDSN(server.DSN())
	must(t, err)
	return MySQL{DSN: dsn, Table: cdc.Table{Schema: stacktest.Schema(t, root), Name: "copy"}}
}

func (m *mirror) open(config MySQL) {
	c, err := newCopy(config, "owner")
	must(m.t, err)
	m.t.Cleanup(c.close)
	m.tableCopy = c
}

func (m *mirror) exec(statements string) {
	m.t.Helper()
	stacktest.Exec(m.t, m.root, "USE "+m.Table.Schema+"; SET NAMES utf8mb4, sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', time_zone = '+09:00'; "+statements)
}

// rows returns a table's rows as the feed has them, in the order of their texts.
func (m *mirror) rows(name string) (rows []string) {
	m.t.Helper()
	db, err := connect.Scan(m.DSN)
	must(m.t, err)
	defer db.Close()
	tx, err := table.New(db, m.Table.Schema, name).Begin(m.t.Context(), sql.LevelDefault)
	must(m.t, err)
	defer tx.Release()
	all := make([]int, len(tx.Layout.Columns))
	for i := range all {
		all[i] = i
	}
	for row, err := range tx.Rows(m.t.Context(), all, "") {
		must(m.t, err)
		var fields []string
		for i, c := range tx.Layout.Columns {
			field, err := row.AppendJSON(append(column.AppendString(nil, []byte(c.Name)), ':'), i)
			must(m.t, err)
			fields = append(fields, string(field))
		}
		rows = append(rows, "{"+strings.Join(fields, ",")+"}")
	}
	slices.Sort(rows)
	return rows
}

func (m *mirror) has(rows ...string) {
	m.t.Helper()
	slices.Sort(rows)
	equal(m.t, "the copy", m.rows("copy"), rows)
}

// takes delivers records in one call, and all must be taken.
func (m *mirror) takes(records ...*record) {
	m.t.Helper()
	m.deliver(m.t.Context(), records)
	for _, r := range records {
		if r.err != nil {
			m.t.Fatalf("%.300s: %v", r.value, r.err)
		}
	}
}

// fails delivers a record, which must fail with those words. alone tells a refusal from the table's failure.
func (m *mirror) fails(r *record, words string, alone bool) *record {
	m.t.Helper()
	m.deliver(m.t.Context(), []*record{r})
	says(m.t, r.err, words)
	equal(m.t, r.err.Error()+": a refusal", isRefusal(r.err), alone)
	r.failure = r.err
	return r
}

// each makes a record of each row, all with the nth version.
func each(op func(int, string) *record, n int, rows []string) (records []*record) {
	for _, row := range rows {
		records = append(records, op(n, row))
	}
	return records
}
