package cdc_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// MySQL 5.7 can log undone rows, followed by ROLLBACK or ROLLBACK TO. MySQL 8.4 cuts
// them from the log, so these tests set marked savepoints, which logRollbacks turns
// into those statements on their way to the reader.
const loggedRollback = "SAVEPOINT `!`;"

func loggedRollbackTo(name string) string { return "SAVEPOINT `<<" + name + "`;" }

func (f *fixture) logRollbacks() {
	var rolledBack bool
	f.server = startProxy(f.t, f.server, func(_ int, p packet) bool {
		switch {
		case p.kind() == replication.QUERY_EVENT:
			rolledBack = overwrite(p.body(), "SAVEPOINT `!`", "ROLLBACK     ")
			overwrite(p.body(), "SAVEPOINT `<<", "ROLLBACK TO `")
			p.seal()
		case p.kind() == replication.XID_EVENT && rolledBack:
			p[1+4], rolledBack = byte(replication.IGNORABLE_EVENT), false
			p.seal()
		}
		return true
	}).server
}

func overwrite(body []byte, text, with string) bool {
	at := bytes.Index(body, []byte(text))
	if at >= 0 {
		copy(body[at:], with)
	}
	return at >= 0
}

func insertRow(id int) string { return fmt.Sprintf("INSERT INTO ours VALUES (%d, 'a');", id) }

func TestSavepoints(t *testing.T) {
	insert, back := insertRow, loggedRollbackTo
	cases := []struct{ name, sql, want string }{
		{"undone by the server", insert(1) + "SAVEPOINT a;" + insert(2) + "ROLLBACK TO a;" + insert(3), "+1,a +3,a"},
		{"undone in the log", insert(1) + "SAVEPOINT a;" + insert(2) + back("A") + insert(3), "+1,a +3,a"},
		{"set before our first row", "INSERT INTO other VALUES (1, 'x'); SAVEPOINT a;" + insert(1) + back("a") + insert(2), "+2,a"},
		{"nested", insert(1) + "SAVEPOINT a;" + insert(2) + "SAVEPOINT `b``c`;" + insert(3) + back("b``c") +
			insert(4) + back("a") + insert(5) + back("a") + insert(6), "+1,a +6,a"},
		{"set again", insert(1) + "SAVEPOINT a;" + insert(2) + "SAVEPOINT b; SAVEPOINT a;" + insert(3) + back("a"), "+1,a +2,a"},
		{"released", insert(1) + "SAVEPOINT a;" + insert(2) + "RELEASE SAVEPOINT a;", "+1,a +2,a"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, stacktest.MySQL(t))
			f.logRollbacks()
			f.exec("BEGIN;" + c.sql + "COMMIT")
			f.read(f.start).yields(c.want)
		})
	}
}

func TestLoggedRollbackUndoesItsRows(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.logRollbacks()
	f.exec("BEGIN;"+insertRow(1)+loggedRollback+"COMMIT", insertRow(2))
	f.read(f.start).yields("+2,a")
}

func TestUncertainSavepointIsAGap(t *testing.T) {
	for name, savepoints := range map[string]string{
		// The server takes é and e for one name, by a collation that binlane does not have.
		"ambiguous": "SAVEPOINT e;" + insertRow(2) + "SAVEPOINT é;",
		"forgotten": "SAVEPOINT e;" + strings.Repeat("SAVEPOINT f; SAVEPOINT g;", cdc.MaxSavepoints/2),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, stacktest.MySQL(t))
			f.logRollbacks()
			f.exec("BEGIN;" + insertRow(1) + savepoints + loggedRollbackTo("e") + "COMMIT")
			wantGap(t, f.read(f.start).err, cdc.CauseUnreadable)
		})
	}
}
