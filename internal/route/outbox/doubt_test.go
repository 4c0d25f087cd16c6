package outbox_test

import "testing"

const hiddenMessage = `CREATE TABLE {name}.orders (id INT);
	CREATE TRIGGER {name}.announce AFTER INSERT ON {name}.orders FOR EACH ROW INSERT INTO {table} (message_id) VALUES ('hidden');
	SET binlog_format = STATEMENT; INSERT INTO {name}.orders VALUES (1); SET binlog_format = ROW`

func TestAMessageThatAStatementHidesIsFoundUnasked(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.start()
	f.awaitSweep(1)
	f.exec(hiddenMessage)
	f.exec("BEGIN;" + inserting("deleted") + "DELETE FROM {table} WHERE message_id = 'deleted'; COMMIT")
	f.awaitPublished("deleted")
	f.awaitSaved()
	f.stop() // the sweep is still owed afterwards
	f.start()
	f.awaitSweep(2)
	f.awaitPublished("deleted", "hidden")
	f.awaitFree()
	if f.stored().Note.Doubted {
		t.Error("another sweep is due")
	}
}

func TestWithoutAStatusNoDoubtRepeatsTheWholeTable(t *testing.T) {
	f := newFixture(t, plainColumns)
	f.start()
	f.exec(hiddenMessage)
	f.awaitObstacle("binlane route sweep events")
}
