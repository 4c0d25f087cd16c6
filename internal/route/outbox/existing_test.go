package outbox_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/route/outbox"
	"github.com/binlane/binlane/position"
)

func (f *fixture) wantQuestion(words string) {
	f.t.Helper()
	err := f.begin()
	wantError(f.t, err, words)
	if !errors.As(err, new(outbox.Undecided)) {
		f.t.Fatalf("the start asks nothing: %v", err)
	}
}

func TestExistingDecidesOnTheRowsOfAFirstStart(t *testing.T) {
	t.Parallel()
	for choice, want := range map[outbox.Existing][]string{outbox.Publish: {"old", "open", "new"}, outbox.Skip: {"open", "new"}} {
		t.Run(string(choice), func(t *testing.T) {
			f := newFixture(t, plainColumns)
			open := f.open(inserting("open"))
			f.insert("old")
			f.wantQuestion("has rows from before")
			f.config.Existing = choice
			must(t, f.begin())
			must(t, open.Commit())
			f.insert("new")
			f.start()
			f.awaitPublished(want...)
			f.awaitSaved()
			f.stop()

			// The choice is about the first start alone.
			f.config.Existing = outbox.Publish
			f.start()
			f.insert("last")
			f.broker.await(f.topic(kind), len(want)+1)
			f.awaitPublished(append(want, "last")...)
			if got := f.broker.records(f.topic(kind)); len(got) != len(want)+1 {
				t.Errorf("the topic has %v", got)
			}
		})
	}
}

// The application's cleanup may empty the table at any time, and a start is tried again and again.
func TestAQuestionOutlastsTheRowsThatRaisedIt(t *testing.T) {
	f := newFixture(t, plainColumns)
	f.insert("old")
	f.wantQuestion("has rows from before")
	f.fleeting("meanwhile")
	f.wantQuestion("since the outbox was first asked")
	f.config.Existing = outbox.Publish
	f.start()
	f.fleeting("next")
	f.awaitPublished("meanwhile", "next")
}

func TestAnOutboxThatTheFirstReleaseBeganIsNotAsked(t *testing.T) {
	f := newFixture(t, plainColumns)
	f.insert("old")
	first, err := cdc.Now(t.Context(), f.db, f.dsn, f.config.Table)
	must(t, err)
	first.Note = []byte(f.sql(`{"table":"{table}"}`))
	must(t, position.NewStore(f.state, f.name+"/events").Create(t.Context(), first, nil))
	f.insert("new")
	f.start()
	f.awaitPublished("new")
}

func TestASweepDoesNotPublishTheRowsThatAreYetToBeSkipped(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.config.Existing = outbox.Skip
	f.insert("old")
	must(t, f.begin())
	f.exec("SET sql_log_bin = 0;" + inserting("unlogged") + "SET sql_log_bin = 1")
	_, err := f.host.Sweep(t.Context(), f.route, false)
	must(t, err)
	f.launch()
	f.awaitPublished("unlogged")
	f.awaitRows("status", "EXCLUDED DONE")
}

func TestSkippedRowsAreExcludedSoThatNoSweepTakesThem(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.config.Existing = outbox.Skip
	f.exec("INSERT INTO {table} (id, message_id) VALUES (1, 'old'), (9, 'older')")
	must(t, f.begin())
	f.exec("INSERT INTO {table} (id, message_id) VALUES (5, 'new')")
	f.start()
	f.awaitRows("status", "EXCLUDED DONE EXCLUDED")
	f.awaitPublished("new")

	f.stop()
	f.config.Name = "renamed"
	f.exec("DELETE FROM {table}; ALTER TABLE {table} MODIFY status ENUM('WAITING', 'DONE', 'FAILED') DEFAULT 'WAITING';" + inserting("waits"))
	wantError(t, f.begin(), "add it to the column")
}

// In Debezium's usual table the ids are random, so a new row may lie anywhere in a sweep's way.
func TestASweepOvertakesNoLoggedMessage(t *testing.T) {
	f := newFixture(t, "id CHAR(36) PRIMARY KEY, aggregatetype VARCHAR(255), aggregateid VARCHAR(255), type VARCHAR(255), payload JSON")
	f.config.Topic, f.config.Existing = f.topic(outbox.TopicPlaceholder), outbox.Publish
	f.config.Columns = outbox.Columns{ID: "id", MessageID: "id", Topic: "aggregatetype", Key: "aggregateid", Type: "type", Payload: "payload"}
	insert := func(id string) {
		f.exec(fmt.Sprintf(`INSERT INTO {table} VALUES ('%s', '%s', '42', 'Paid {topic}', '{}')`, id, kind))
	}
	insert("m")
	must(t, f.begin())
	insert("z")
	f.exec("DELETE FROM {table} WHERE id = 'z'")
	insert("a")
	f.start()
	f.awaitPublished("m", "z", "a")
	if got := f.broker.records(f.topic(kind)); len(got) != 3 || got[0].Type != "Paid {topic}" || got[0].Key != "42" {
		t.Errorf("the topic has %v", got)
	}

	f.exec("INSERT INTO {table} (id, type) VALUES ('nowhere', 'Paid')")
	f.awaitObstacle("columns.topic is empty")
}

func TestAnXATransactionThatIsPreparedAtTheFirstStartIsPublished(t *testing.T) {
	t.Parallel()
	f := newFixtureOn(t, stacktest.SharedMySQL(t, "5.7", false), plainColumns)
	session, err := f.db.Conn(t.Context())
	must(t, err)
	defer session.Close()
	stacktest.Exec(t, session, f.sql("XA START '{name}';"+inserting("prepared")+"DELETE FROM {table}; XA END '{name}'; XA PREPARE '{name}'"))
	f.exec("FLUSH BINARY LOGS")
	f.start()
	stacktest.Exec(t, session, f.sql("XA COMMIT '{name}'"))
	f.insert("next")
	f.awaitPublished("prepared", "next")
}

func TestAChecksumToolsStatementsParkNoOutbox(t *testing.T) {
	t.Parallel()
	server := stacktest.OwnMySQL(t, stack.MySQLOptions{})
	f := newFixtureOn(t, server, plainColumns)
	// This account cannot see that no trigger is there.
	f.exec(`CREATE USER relay IDENTIFIED BY 'x'; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO relay; GRANT SELECT ON {table} TO relay;
		CREATE DATABASE percona; CREATE TABLE percona.checksums (db CHAR(64), tbl CHAR(64), chunk INT, this_cnt INT, master_cnt INT)`)
	f.dsn.User, f.dsn.Passwd = "relay", "x"
	f.start()
	f.exec(`USE {name}; SET binlog_format = STATEMENT; DELETE FROM percona.checksums WHERE db = '{name}' AND tbl = 'outbox';
		REPLACE INTO percona.checksums (db, tbl, chunk, this_cnt) SELECT '{name}', 'outbox', 1, COUNT(*) FROM {table};
		UPDATE percona.checksums SET master_cnt = 0 WHERE db = '{name}' AND tbl = 'outbox' AND chunk = 1; SET binlog_format = ROW`)
	f.insert("after")
	f.awaitPublished("after")
	f.awaitFree()

	f.exec("CREATE TABLE {name}.counts (n INT); SET binlog_format = STATEMENT; INSERT INTO {name}.counts SELECT COUNT(*) FROM {table}; SET binlog_format = ROW")
	f.awaitObstacle("binlane route sweep events")
}
