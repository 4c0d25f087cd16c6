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
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
)

// mirror is a schema with the tables source and copy, and what writes the second.
type mirror struct {
	*tableCopy
	t    *testing.T
	root *sql.DB
	// source is binlane's pool for the table of that name.
	source *sql.DB
}

func newMirror(t *testing.T, server *stack.MySQL, columns string) *mirror {
	t.Helper()
	m := &mirror{t: t, root: stacktest.Open(t, server)}
	config := copyIn(t, server, m.root)
	var err error
	m.source, err = connect.Source(config.DSN)
	must(t, err)
	t.Cleanup(func() { _ = m.source.Close() })
	m.open(config)
	m.exec("CREATE TABLE source (" + columns + ") CHARSET utf8mb4; CREATE TABLE copy LIKE source")
	return m
}

// copyIn names a table in a new schema.
func copyIn(t testing.TB, server *stack.MySQL, root *sql.DB) MySQL {
	t.Helper()
	dsn, err := mysql.ParseDSN(server.DSN())
	must(t, err)
	schema := stacktest.Schema(t, root)
	from := feed.Config{Spec: route.Spec{Name: "source", Table: cdc.Table{Schema: schema, Name: "source"}, Topic: schema}, Snapshot: true}
	return MySQL{DSN: dsn, Table: cdc.Table{Schema: schema, Name: "copy"}, Feed: from}
}

func (m *mirror) open(config MySQL) {
	c, err := newCopy(config, "owner", NewOriginReader(config.Feed, m.source, nil, pipeline))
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

// selected returns what the server prints for a list of expressions, with a line for each row, in the order of those.
func (m *mirror) selected(name, list, where string) string {
	m.t.Helper()
	rows, err := m.root.QueryContext(m.t.Context(), "SELECT "+list+" FROM "+m.Table.Schema+"."+name+" WHERE "+where)
	must(m.t, err)
	defer rows.Close()
	names, err := rows.Columns()
	must(m.t, err)
	var lines []string
	for rows.Next() {
		values, targets, texts := make([]sql.NullString, len(names)), make([]any, len(names)), make([]string, len(names))
		for i := range values {
			targets[i] = &values[i]
		}
		must(m.t, rows.Scan(targets...))
		for i, value := range values {
			texts[i] = map[bool]string{true: value.String, false: "NULL"}[value.Valid]
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	must(m.t, rows.Err())
	slices.Sort(lines)
	return strings.Join(lines, "\n")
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
