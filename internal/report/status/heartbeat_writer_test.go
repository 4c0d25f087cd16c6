package status

import (
	"database/sql"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/position"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func emptyState(t *testing.T, server *stack.MySQL) *sql.DB {
	t.Helper()
	dsn, err := mysql.ParseDSN(server.DSN())
	must(t, err)
	db, err := connect.State(dsn, stacktest.Schema(t, stacktest.Open(t, server)))
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestHeartbeatsOnEachServer(t *testing.T) {
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		ctx, db := t.Context(), emptyState(t, server)
		same := func(err error) error { return err }
		reader := Reader{Settings: Settings{Name: "p"}, Source: db, State: db, ExplainSource: same, ExplainState: same}
		wantState := func(words string) {
			t.Helper()
			if r := reader.Read(ctx); r.Healthy || r.Backlog != nil || !strings.Contains(r.Checks[0].Detail, words) {
				t.Fatalf("want %q in %+v", words, r)
			}
		}
		wantState(`no pipeline "p"`)
		must(t, state.Migrate(ctx, db))
		wantState(`no pipeline "p"`)
		l, err := ledger.Open(ctx, db, "p", ledger.Source{Server: "s", Table: "t"})
		must(t, err)
		must(t, position.NewStore(db, "p").Create(ctx, position.Checkpoint{}, nil))

		through := time.Now().Add(-time.Hour)
		heart := func(host string) *HeartbeatWriter {
			return &HeartbeatWriter{Name: "p", Process: Process{Host: host, Roles: []diagnosis.Role{diagnosis.RoleRelay}}, State: db, Ledger: l,
				Board: health.NewBoard(zerolog.Nop()), Through: func() time.Time { return through }}
		}
		await := func(what string, is func(Report) bool) {
			t.Helper()
			stacktest.Eventually(t, what, func() bool { return is(reader.Read(ctx)) })
		}
		first := heart("a")
		first.beat.Process = first.Process
		first.Board.Report("delivery", errors.New("refused"))
		first.Board.Warn("paused", errors.New("which the state says too"))
		first.tick(ctx)
		if r := reader.Read(ctx); r.Running(diagnosis.RoleRelay) != 1 || len(r.Instances[0].Checks) != 1 || *r.LagSeconds < 3500 {
			t.Fatalf("got %+v", r)
		}
		stacktest.Exec(t, db, "DELETE FROM "+state.HeartbeatTable)
		first.Board.Report("delivery", nil)
		first.tick(ctx)
		first.tick(ctx)
		if r := reader.Read(ctx); r.Running(diagnosis.RoleRelay) != 1 {
			t.Fatalf("after a restore: %+v", r)
		}
		first.release()
		await("a crash to show", func(r Report) bool { return len(r.Instances) == 1 && !r.Instances[0].Alive })

		through = through.Add(30 * time.Minute)
		stop := heart("b").Start(ctx)
		if r := reader.Read(ctx); len(r.Instances) != 1 || r.Instances[0].Host != "b" {
			t.Errorf("after a replacement: %+v", r.Instances)
		}
		stop()
		stacktest.Exec(t, db, "UPDATE "+state.HeartbeatTable+" SET seen_at = seen_at - INTERVAL 1 HOUR")
		must(t, first.prune(ctx))
		var rows int
		must(t, db.QueryRowContext(ctx, "SELECT COUNT(*) FROM "+state.HeartbeatTable).Scan(&rows))
		if r := reader.Read(ctx); rows != 1 || len(r.Instances) != 0 || *r.LagSeconds < 1700 || *r.LagSeconds > 3500 {
			t.Errorf("long after a stop, with %d rows: %+v", rows, r)
		}

		stacktest.Exec(t, db, "UPDATE schema_versions SET version_id = 7 WHERE version_id > 7")
		wantState("which migrates the state")
	})
}
