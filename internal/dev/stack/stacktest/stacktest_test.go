package stacktest_test

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func TestSharedServersAreLightAndStartedOnce(t *testing.T) {
	uuids := map[string]bool{}
	for gtidMode, shared := range map[string]func(testing.TB) *stack.MySQL{"OFF": stacktest.MySQL, "ON": stacktest.MySQLWithGTIDs} {
		server := shared(t)
		if shared(t) != server {
			t.Error("a second call started a second server")
		}
		var uuid, got string
		err := stacktest.Open(t, server).QueryRowContext(t.Context(), `SELECT @@server_uuid,
			CONCAT_WS(' ', @@gtid_mode, @@log_bin, @@binlog_format, @@sync_binlog, @@innodb_flush_log_at_trx_commit, @@max_connections)`,
		).Scan(&uuid, &got)
		if err != nil {
			t.Fatal(err)
		}
		if want := gtidMode + " 1 ROW 0 2 1000"; got != want {
			t.Errorf("settings are %q, want %q", got, want)
		}
		uuids[uuid] = true
	}
	if len(uuids) != 2 {
		t.Errorf("the two servers share a UUID: %v", uuids)
	}
}

func TestSchemaIsDroppedAtCleanup(t *testing.T) {
	db := stacktest.Open(t, stacktest.MySQL(t))
	var schema string
	t.Run("use", func(t *testing.T) {
		schema = stacktest.Schema(t, db)
		stacktest.Exec(t, db, fmt.Sprintf("CREATE TABLE %s.a (id INT); INSERT INTO %[1]s.a VALUES (1)", schema))
	})
	var left int
	err := db.QueryRowContext(t.Context(), "SELECT COUNT(*) FROM information_schema.schemata WHERE schema_name = ?", schema).Scan(&left)
	if err != nil || left != 0 {
		t.Errorf("%d schemas named %s are left; error: %v", left, schema, err)
	}
}

func TestNameIsUniqueAndPlain(t *testing.T) {
	t.Run("송금 #1, with a name/that is far too long", func(t *testing.T) {
		first, second := stacktest.Name(t), stacktest.Name(t)
		if first == second || !regexp.MustCompile(`^[a-z][a-z0-9_]{1,23}$`).MatchString(first) {
			t.Errorf("got %q and %q", first, second)
		}
	})
}

// fatalRecorder keeps the message of a Fatalf in place of failing the test.
type fatalRecorder struct {
	testing.TB
	message chan string
}

func (r fatalRecorder) Fatalf(format string, args ...any) {
	r.message <- fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestEventuallyNamesWhatNeverHappened(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		recorder := fatalRecorder{TB: t, message: make(chan string)}
		go stacktest.Eventually(recorder, "the bank to open", func() bool { return false })
		if message := <-recorder.message; !strings.Contains(message, "the bank to open") {
			t.Errorf("failed with %q", message)
		}
	})
}

func TestEachServerIsTheVersionThatItNames(t *testing.T) {
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		var version, format string
		if err := stacktest.Open(t, server).QueryRowContext(t.Context(), "SELECT VERSION(), @@binlog_format").Scan(&version, &format); err != nil {
			t.Fatal(err)
		}
		series, mariaDB := strings.CutPrefix(server.Version(), "mariadb-")
		if !strings.HasPrefix(version, series+".") || strings.Contains(version, "MariaDB") != mariaDB || format != "ROW" {
			t.Errorf("got %s with binlog_format %s", version, format)
		}
	}, stack.MariaDB11)
}
