package audit

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/state"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// got returns the result of a call that must not fail. A panic has the caller's line, and needs no test passed in.
func got[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// migrated returns a state of the test's own.
func migrated(t *testing.T, server *stack.MySQL) *sql.DB {
	t.Helper()
	dsn, err := mysql.ParseDSN(server.DSN())
	must(t, err)
	db, err := connect.State(dsn, stacktest.Schema(t, stacktest.Open(t, server)))
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	must(t, state.Migrate(t.Context(), db))
	return db
}

func TestAShortAuditsResultAndFindingsAreKept(t *testing.T) {
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		ctx := t.Context()
		s := Store{DB: migrated(t, server), Pipeline: 1}
		equal(t, "the result before any", got(s.Latest(ctx)), Audited{})
		equal(t, "the bookmark before any", got(s.bookmark(ctx)), nil)
		must(t, s.save(ctx, Audited{Counts: map[string]int{"x": 9}}, []byte("former")))
		must(t, s.save(ctx, Audited{Counts: map[string]int{"x": 1, "y": 2}, Why: strings.Repeat("w", 5000)}, []byte("latest")))
		a := got(s.Latest(ctx))
		if apart := time.Since(a.At.Add(a.Age)); apart.Abs() > 5*time.Minute {
			t.Errorf("its time is off by %v", apart)
		}
		equal(t, "the total, the length of why, and the bookmark", fmt.Sprint(a.Total(), len(a.Why), " ", string(got(s.bookmark(ctx)))), "3 1000 latest")

		found := []storedFinding{{Transfer: "a\x00'", Kind: "x"}, {Transfer: "b", Kind: "x"}, {Transfer: "b", Kind: "y"}, {Transfer: "c", Kind: "y"}}
		must(t, s.changeFindings(ctx, found, nil))
		must(t, s.changeFindings(ctx, found[:1], found[1:2]))
		equal(t, "the findings", got(s.findings(ctx, []string{"a\x00'", "b"})), []storedFinding{found[0], found[2]})
		equal(t, "a page of their transfers", got(s.withFindings(ctx, "b", 1)), []string{"b"})
		equal(t, "their counts", got(s.countFindings(ctx)), map[Kind]int{"x": 1, "y": 2})
	})
}
