package spelling_test

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/spelling"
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

// caseless is a table whose collation ignores case.
type caseless struct{ collation string }

func (c *caseless) UserCollation(context.Context) string { return c.collation }

func (c *caseless) UserKeys(ctx context.Context, spellings []string) (string, [][16]byte, error) {
	keys, err := c.FormerUserKeys(ctx, c.collation, spellings)
	return c.collation, keys, err
}

func (*caseless) FormerUserKeys(_ context.Context, collation string, spellings []string) ([][16]byte, error) {
	keys := make([][16]byte, len(spellings))
	for i, user := range spellings {
		digest := sha256.Sum256([]byte(collation + strings.ToLower(user)))
		keys[i] = [16]byte(digest[:])
	}
	return keys, nil
}

func TestALaneIsNamedByTheFirstSpelling(t *testing.T) {
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		db := migrated(t, server)
		users := &caseless{"one"}
		lanes := func(d *spelling.Directory, spellings ...string) []string {
			found, err := d.Lanes(t.Context(), spellings)
			must(t, err)
			return found
		}
		first := spelling.NewDirectory(db, 1, users)
		lane, err := first.FindLane(t.Context(), "KIM")
		must(t, err)
		equal(t, "the lane that a look finds", lane, "KIM")
		var stored int
		must(t, db.QueryRowContext(t.Context(), "SELECT COUNT(*) FROM lanes").Scan(&stored))
		equal(t, "the lanes that it stores", stored, 0)
		equal(t, "the lanes", lanes(first, "Kim", "", "lee", "KIM", "Kim"), []string{"Kim", "", "lee", "Kim", "Kim"})
		equal(t, "from memory", lanes(first, "KIM", "Kim"), []string{"Kim", "Kim"})
		equal(t, "in another process", lanes(spelling.NewDirectory(db, 1, users), "LEE", "kim", "park"), []string{"lee", "Kim", "park"})
		users.collation = "another"
		lane, err = first.FindLane(t.Context(), "PARK")
		must(t, err)
		equal(t, "the lane that a look finds under another collation", lane, "park")
		equal(t, "under another collation", lanes(first, "KIM", "Choi", "kim"), []string{"Kim", "Choi", "Kim"})
		users.collation = "a third"
		equal(t, "under a third", lanes(spelling.NewDirectory(db, 1, users), "LEE", "choi"), []string{"lee", "Choi"})
	}, stack.MariaDB11)
}

func TestProcessesAgreeOnTheLanesOfNewUsers(t *testing.T) {
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		db := migrated(t, server)
		var processes errgroup.Group
		var lanes [3][]string
		for i, prefix := range []string{"user", "USER", "User"} {
			d, users := spelling.NewDirectory(db, 1, &caseless{"one"}), make([]string, 2100)
			for n := range users {
				users[n] = fmt.Sprint(prefix, n)
			}
			processes.Go(func() (err error) {
				lanes[i], err = d.Lanes(t.Context(), users)
				return err
			})
		}
		must(t, processes.Wait())
		equal(t, "the second's lanes", lanes[1], lanes[0])
		equal(t, "the third's lanes", lanes[2], lanes[0])
	})
}

func TestTheCacheOfLanesIsBounded(t *testing.T) {
	d := spelling.NewDirectory(migrated(t, stacktest.MySQL(t)), 1, &caseless{"one"})
	var users []string
	for n := range 9000 { // the second spelling of each is held with its lane's long name
		users = append(users, fmt.Sprintf("a%01000d", n), fmt.Sprintf("A%01000d", n))
	}
	_, err := d.Lanes(t.Context(), users)
	must(t, err)
	_, first := d.KnownLane(t.Context(), users[0])
	_, last := d.KnownLane(t.Context(), users[len(users)-1])
	equal(t, "the first and the last are remembered", []bool{first, last}, []bool{false, true})
}
