package source_test

import (
	"database/sql"
	"errors"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

func TestMoveIsCompareAndSet(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns)
		f.exec(insertInto + `(1, 'a', 'PREPARATION', NULL), (2, 'a', 'CANCELLED', NULL), (3, 'a', 'PREPARATION', NULL),
		(4, 'a', 'PREPARATION', NULL), (5, 'a', 'PROCESSING', NULL), (6, 'a', 'PREPARATION', NULL)`)
		table := f.open()
		app := f.begin("UPDATE transfers SET amount = 2 WHERE id = 3")
		move := func(l *source.Locked, to, from source.Status) {
			refusals, err := l.SetStatus(t.Context(), []string{"1", "2", "3", "4", "5", "7"}, to, from)
			must(t, err)
			equal(t, "refusals", len(refusals), 0)
		}
		// Row 3 is busy, 4 is not locked, and 6 is not to be moved.
		locked := f.lock(table, dbserver.ForWriting, "1", "2", "3", "5", "6", "7")
		move(locked, source.StatusSucceeded, source.StatusTrigger)
		locked.Release()
		equal(t, "done without a commit", f.idsIn("DONE"), "")

		locked = f.lock(table, dbserver.ForWriting, "1", "2", "3", "5", "6", "7")
		move(locked, source.StatusSucceeded, source.StatusTrigger)
		move(locked, source.StatusRejected, source.StatusTrigger)
		must(t, locked.Commit())
		equal(t, "done", f.idsIn("DONE"), "1")
		equal(t, "failed", f.idsIn("FAILED"), "")
		must(t, app.Commit())

		locked = f.lock(table, dbserver.ForWriting, "2")
		move(locked, source.StatusRejected, source.StatusOther)
		must(t, locked.Commit())
		equal(t, "failed, from no status of ours", f.idsIn("FAILED"), "2")
	})
}

func TestARefusedRowStopsNoOtherAndIsNotQuoted(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		onSecret := func(statement string) string {
			return "CREATE TRIGGER guard BEFORE UPDATE ON transfers FOR EACH ROW IF OLD.user_id = 'secret' THEN " + statement + "; END IF"
		}
		for name, guard := range map[string]string{
			"check":           "ALTER TABLE transfers ADD CHECK (user_id <> 'secret' OR status <> 'DONE')",
			"unique key":      "ALTER TABLE transfers ADD UNIQUE (user_id, status); " + insertInto + "(4, 'secret', 'DONE', NULL)",
			"signal":          onSecret("SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'secret', MYSQL_ERRNO = 30001"),
			"signal of HY000": onSecret("SIGNAL SQLSTATE 'HY000' SET MESSAGE_TEXT = 'secret'"),
			"bad value":       onSecret("SET NEW.amount = OLD.user_id"),
			"too many rows":   onSecret("SET NEW.amount = (SELECT 1 UNION SELECT 2)"),
		} {
			if name == "check" && server.Version() == "5.7" {
				continue // it parses a CHECK and drops it
			}
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				f := createOn(t, server, usualColumns)
				f.exec(insertInto + "(1, 'a', 'PREPARATION', NULL), (2, 'secret', 'PREPARATION', NULL), (3, 'b', 'PREPARATION', NULL)")
				f.exec(guard)
				locked := f.lock(f.open(), dbserver.ForWriting, "1", "2", "3")
				refusals, err := locked.SetStatus(t.Context(), []string{"1", "2", "3"}, source.StatusSucceeded, source.StatusTrigger)
				must(t, err)
				must(t, locked.Commit())
				equal(t, "refused", idsOf(refusals), []string{"2"})
				equal(t, "left as they were", f.idsIn("PREPARATION"), "2")
				wantError(t, refusals["2"], "writeback.succeeded", "MySQL error")
				if strings.Contains(refusals["2"].Error(), "secret") {
					t.Errorf("the refusal quotes the row: %v", refusals["2"])
				}
			})
		}
	})
}

func TestAnyOtherFailureOfAWriteIsNotQuotedEither(t *testing.T) {
	t.Parallel()
	f := create(t, usualColumns)
	f.exec(insertInto + "(1, 'a', 'PREPARATION', NULL)")
	f.exec("CREATE TRIGGER guard BEFORE UPDATE ON transfers FOR EACH ROW SIGNAL SQLSTATE 'HY000' SET MESSAGE_TEXT = 'secret', MYSQL_ERRNO = 1053")
	_, err := f.lock(f.open(), dbserver.ForWriting, "1").SetStatus(t.Context(), []string{"1"}, source.StatusSucceeded, source.StatusTrigger)
	if !connect.Outage(err) || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v, want MySQL's number without its text", err)
	}
}

// blockWritesOf makes each update of the user's rows wait, in a trigger, for the transaction that it returns.
func (f *fixture) blockWritesOf(user string) *sql.Tx {
	f.exec(`CREATE TABLE totals (user_id VARCHAR(20) PRIMARY KEY, changes INT);
		INSERT INTO totals SELECT DISTINCT user_id, 0 FROM transfers`)
	f.exec("CREATE TRIGGER total AFTER UPDATE ON transfers FOR EACH ROW UPDATE totals SET changes = changes + 1 WHERE user_id = NEW.user_id")
	return f.begin("SELECT 1 FROM totals WHERE user_id = '" + user + "' FOR UPDATE")
}

func TestABlockedRowUndoesNoOther(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns)
		f.exec(insertInto + "(1, 'a', 'PREPARATION', NULL), (2, 'b', 'PREPARATION', NULL), (3, 'c', 'PREPARATION', NULL)")
		f.blockWritesOf("b")
		locked := f.lock(f.open(), dbserver.ForWriting, "1", "2", "3")
		unwritten, err := locked.SetStatus(t.Context(), []string{"1", "2", "3"}, source.StatusClaimed, source.StatusTrigger)
		must(t, err)
		must(t, locked.Commit())
		equal(t, "moved", f.idsIn("PROCESSING"), "1")
		if len(unwritten) != 2 || !errors.Is(unwritten["2"], source.ErrBlocked) || !errors.Is(unwritten["3"], source.ErrPassedOver) {
			t.Errorf("not moved: %v", unwritten)
		}
	})
}
