package catalog

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// bench runs statements in a schema of its own, and follows one table through what the server logs.
type bench struct {
	t       *testing.T
	root    *sql.DB
	session *sql.Conn
	charset string // the session's
	server  *statement.Server
	stream  *replication.BinlogStreamer
	read    uint32 // how far the stream has been read

	name       statement.Name
	catalog    *Catalog
	truth      *Table // as the server had it after the last statement, or nil if it was missing
	recent     []string
	unreadable bool // the table is there, but has no layout
	failures   int
}

var readers atomic.Uint32

// newBench follows the table t, which it knows to be missing from a schema that is in utf8mb4.
func newBench(t *testing.T, server *stack.MySQL) *bench {
	t.Helper()
	b := &bench{t: t, root: stacktest.Open(t, server), charset: "utf8mb4"}
	b.name = statement.Name{Schema: stacktest.Schema(t, b.root), Name: "t"}
	var err error
	b.server, err = statement.LoadServer(t.Context(), b.root)
	must(t, err)
	b.session, err = stacktest.Open(t, server).Conn(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, b.session.Close()) })

	address := netip.MustParseAddrPort(server.Addr())
	config := replication.BinlogSyncerConfig{
		ServerID: 100 + readers.Add(1), Host: address.Addr().String(), Port: address.Port(), User: "root",
		RawModeEnabled: true, DisableRetrySync: true, Logger: slog.New(slog.DiscardHandler),
	}
	if b.server.MariaDB {
		config.Flavor = mysql.MariaDBFlavor
	}
	syncer := replication.NewBinlogSyncer(config)
	t.Cleanup(syncer.Close)
	start := b.end()
	b.read = start.Pos
	b.stream, err = syncer.StartSync(start)
	must(t, err)
	b.reset("t")
	return b
}

// reset empties the schema and the session, and follows a table in it.
func (b *bench) reset(table string) {
	b.t.Helper()
	b.name.Name, b.recent = table, nil
	b.catalog, b.truth = Unknown(b.name), nil
	b.names("utf8mb4")
	b.run("SET sql_mode = DEFAULT, binlog_format = ROW, explicit_defaults_for_timestamp = ON; " +
		"DROP SCHEMA IF EXISTS $s; CREATE SCHEMA $s CHARACTER SET utf8mb4; USE $s")
}

func (b *bench) end() mysql.Position {
	query := "SHOW MASTER STATUS"
	if !b.server.MariaDB && b.server.Version >= 80200 {
		query = "SHOW BINARY LOG STATUS"
	}
	var at mysql.Position
	var rest sql.NullString
	targets := []any{&at.Name, &at.Pos, &rest, &rest, &rest}
	if b.server.MariaDB {
		targets = targets[:4]
	}
	must(b.t, b.root.QueryRowContext(b.t.Context(), query).Scan(targets...))
	return at
}

// names sets the character set in which statements are sent from now on.
func (b *bench) names(charset string) {
	stacktest.Exec(b.t, b.session, "SET NAMES "+charset)
	b.charset, b.recent = charset, append(b.recent, "SET NAMES "+charset)
}

// send runs SQL, in which $s stands for the schema.
func (b *bench) send(text string) error {
	text = strings.ReplaceAll(text, "$s", b.name.Schema)
	encoded := text
	if !isASCII(text) && b.charset != "utf8mb4" && b.charset != "binary" {
		must(b.t, b.root.QueryRowContext(b.t.Context(), fmt.Sprintf("SELECT CAST(CONVERT(_utf8mb4 X'%x' USING %s) AS BINARY)", text, b.charset)).Scan(&encoded))
	}
	_, err := b.session.ExecContext(b.t.Context(), encoded)
	if err != nil {
		text += " -- failed"
	}
	b.recent = append(b.recent[max(0, len(b.recent)-8):], text)
	return err
}

// logged returns the statements that any session has logged since the last call.
func (b *bench) logged() []statement.Statement {
	ctx, cancel := context.WithTimeout(b.t.Context(), 2*time.Minute)
	defer cancel()
	var statements []statement.Statement
	for end := b.end().Pos; b.read < end; {
		event, err := b.stream.GetEvent(ctx)
		must(b.t, err)
		b.read = max(b.read, event.Header.LogPos)
		if event.Header.EventType == replication.QUERY_EVENT {
			body := event.RawData[replication.EventHeaderSize : len(event.RawData)-replication.BinlogChecksumLength]
			s, err := statement.Parse(body, b.server, b.server.Version)
			must(b.t, err)
			s.ThreadSpecific = event.Header.Flags&replication.LOG_EVENT_THREAD_SPECIFIC_F != 0
			statements = append(statements, s)
		}
	}
	return statements
}

// run sends statements that must succeed, and follows them.
func (b *bench) run(text string) {
	b.t.Helper()
	if err := b.send(text); err != nil {
		b.fail("%v", err)
	}
	b.follow()
}

// follow applies what has been logged, and holds the catalog to what the server has now.
func (b *bench) follow() []Effect {
	b.t.Helper()
	var effects []Effect
	var err error
	before := b.truth
	b.truth, err = loadTable(b.t.Context(), b.root, b.server, b.name)
	// MySQL 5.7 cuts a type short at a binary label that is not UTF-8.
	b.unreadable = err != nil && strings.Contains(err.Error(), "cannot find the labels")
	if !b.unreadable && !errors.Is(err, column.ErrNoTable) {
		must(b.t, err)
	}
	statements := b.logged()
	reshaped := false
	for i := range statements {
		s := &statements[i]
		effects = append(effects, b.apply(s)...)
		blind, _ := Unknown(b.name).Apply(s, b.server)
		reshaped = reshaped || len(blind) > 0 && blind[0].Reshapes
	}
	if got := b.catalog.Table(b.name); got != nil {
		b.agree("following", got, b.truth)
	} else if sketch := b.catalog.Sketch(b.name); sketch != nil && !b.unreadable {
		b.agree("sketching", sketch, blurred(b.truth, sketch))
	} else if b.catalog.followed[0].Missing && b.truth != nil {
		b.fail("the table is there, but the catalog has it as missing")
	}
	if before == nil {
		return effects
	}
	if !reshaped {
		b.agree("what does not reshape", &Table{Layout: before.Layout}, b.truth)
	}
	undone := b.truth
	for i := range statements {
		undone = Undo(&statements[len(statements)-1-i], b.server, b.name, undone)
	}
	if undone != nil {
		b.agree("undoing", folded(undone), folded(before))
	}
	return effects
}

// apply passes the catalog through JSON, as a restart does, and checks what Apply promises of any statement.
func (b *bench) apply(s *statement.Statement) []Effect {
	b.t.Helper()
	if s.Kind == statement.Definition {
		stored := encode(b.t, b.catalog)
		restored := &Catalog{}
		must(b.t, json.Unmarshal(stored, restored))
		if !restored.Equal(b.catalog) {
			b.fail("the catalog did not survive %s", stored)
		}
		b.catalog = restored
	}
	effects, err := applyChecked(b.t, b.catalog, s, b.server)
	if err != nil {
		b.fail("%v", err)
	}
	return effects
}

func applyChecked(t *testing.T, c *Catalog, s *statement.Statement, server *statement.Server) ([]Effect, error) {
	old, stored := c.Clone(), encode(t, c)
	effects, changed := c.Apply(s, server)
	if !bytes.Equal(stored, encode(t, old)) {
		return nil, errors.New("a clone was changed")
	}
	if changed == bytes.Equal(stored, encode(t, c)) {
		return nil, errors.New("Apply was wrong about whether the JSON changed")
	}
	for _, e := range effects {
		if e.Before != old.Table(e.Table) || e.After != c.Table(e.Table) {
			return nil, errors.New("an effect's tables are not the catalog's")
		}
		if e.Before != nil && e.After != nil && e.Before.Layout.Equal(e.After.Layout) != (e.Before.Layout == e.After.Layout) {
			return nil, errors.New("a layout that stayed the same has a new address")
		}
	}
	return effects, nil
}

func (b *bench) agree(how string, got, want *Table) {
	b.t.Helper()
	switch {
	case want == nil:
		b.fail("%s gives a table that is missing", how)
	case !got.Layout.Equal(want.Layout):
		b.fail("%s gives a wrong layout (-want +got):\n%s%s", how,
			cmp.Diff(want.Layout.Columns, got.Layout.Columns), cmp.Diff(want.Layout.Key, got.Layout.Key))
	case got.Collation != "" && got.Collation != want.Collation:
		b.fail("%s gives the default %s, want %s", how, got.Collation, want.Collation)
	case got.Periodless && !want.Periodless:
		b.fail("%s misses a period", how)
	}
}

// blurred returns a table without the definitions that a sketch of it lacks.
func blurred(table, sketch *Table) *Table {
	if table == nil || len(table.Layout.Columns) != len(sketch.Layout.Columns) {
		return table
	}
	blurry, layout := *table, *table.Layout
	blurry.Layout, layout.Columns = &layout, slices.Clone(layout.Columns)
	for i, c := range layout.Columns {
		if vague(sketch.Layout.Columns[i]) {
			layout.Columns[i] = column.Column{Name: c.Name}
		}
	}
	return &blurry
}

// folded returns a table whose columns' names are in lower case.
func folded(table *Table) *Table {
	layout := &column.Layout{Columns: slices.Clone(table.Layout.Columns), Key: table.Layout.Key}
	for i := range layout.Columns {
		layout.Columns[i].Name = fold(layout.Columns[i].Name)
	}
	return &Table{Layout: layout, Collation: table.Collation}
}

func (b *bench) known() bool { return b.catalog.Table(b.name) != nil }

func (b *bench) fail(format string, args ...any) {
	b.t.Helper()
	b.failures++
	b.t.Errorf("after\n%s\n"+format, append([]any{strings.Join(b.recent[max(0, len(b.recent)-4):], ";\n")}, args...)...)
}

func encode(t testing.TB, c *Catalog) []byte {
	t.Helper()
	data, err := json.Marshal(c)
	must(t, err)
	return data
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
