package outbox_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/route/outbox"
)

func TestJustWhatWasCommittedIsPublishedInCommitOrder(t *testing.T) {
	f := newFixture(t, plainColumns)
	f.insert("before-the-start")
	f.config.Existing = outbox.Skip
	f.start()

	slow := f.open(inserting("lower-id"))
	f.insert("higher-id")
	must(t, slow.Commit())
	must(t, f.open(inserting("rolled-back")).Rollback())
	f.exec("BEGIN;" + inserting("kept") + "SAVEPOINT s;" + inserting("undone") + "ROLLBACK TO s; COMMIT")
	f.exec("BEGIN;" + inserting("deleted") + "DELETE FROM {table} WHERE id = LAST_INSERT_ID(); COMMIT")
	f.exec("UPDATE {table} SET payload = 'no new message'")
	f.exec("UPDATE {table} SET message_id = 'row-used-again' WHERE message_id = 'kept'")
	f.awaitPublished("higher-id", "lower-id", "kept", "deleted", "row-used-again")

	f.awaitSaved()
	f.stop()
	f.insert("while-stopped")
	f.start()
	f.awaitPublished("higher-id", "lower-id", "kept", "deleted", "row-used-again", "while-stopped")
}

func TestValuesAreTheSameFromTheLogAndFromASweep(t *testing.T) {
	moment := time.Now().Add(-time.Hour).Truncate(time.Second).Add(123 * time.Millisecond)
	zone := time.FixedZone("east", 5*3600)
	for name, c := range map[string]struct {
		columns, values string
		want            record
	}{
		"binary": {
			"m BINARY(4), k BINARY(3), p BLOB, at TIMESTAMP(3) NULL", "X'00FF10', X'FF00', X'00C3FF', FROM_UNIXTIME(" + seconds(moment) + ")",
			record{ID: "00ff1000", Key: "\xff\x00\x00", Value: "\x00\xc3\xff", Time: moment},
		},
		"JSON and numbers": {
			"m BIGINT UNSIGNED, k INT, p JSON, at DATETIME(3)", `18446744073709551615, -7, '{"b": [1, "é"],  "a": null}', '` + moment.In(zone).Format("2006-01-02 15:04:05.000") + "'",
			record{ID: "18446744073709551615", Key: "-7", Value: `{"a": null, "b": [1, "é"]}`, Time: moment},
		},
		"character sets": {
			"m CHAR(5) CHARSET utf16, k VARCHAR(9) CHARSET latin1, p TEXT CHARSET euckr, at TIMESTAMP NULL", "'m😀', 'café', '송금', NOW() + INTERVAL 1 DAY",
			record{ID: "m😀", Key: "café", Value: "송금"},
		},
		"nulls": {"m CHAR(5), k TEXT, p BLOB, at DATETIME", "NULL, NULL, NULL, NULL", record{Key: null, Value: null}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "`the id` INT PRIMARY KEY, t ENUM('"+kind+"'), "+c.columns)
			f.config.Columns, f.config.TimeZone = outbox.Columns{ID: "the id", MessageID: "m", Type: "t", Key: "k", Payload: "p", Time: "at"}, zone
			f.start()
			f.exec("INSERT INTO {table} VALUES (1, 1, " + c.values + ")")
			f.awaitSaved()
			_, err := f.host.Sweep(t.Context(), f.route, false)
			must(t, err)

			c.want.Type = kind
			for _, got := range f.broker.await(f.topic(kind), 2) {
				if diff := cmp.Diff(c.want, got, cmpopts.IgnoreFields(record{}, "Time")); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
				isNow := got.Time.After(moment) && !got.Time.After(time.Now())
				if c.want.Time.IsZero() && !isNow || !c.want.Time.IsZero() && !got.Time.Equal(c.want.Time) {
					t.Errorf("the record's time is %v, want %v, where zero is the time of sending", got.Time, c.want.Time)
				}
			}
		})
	}
}

func seconds(at time.Time) string { return fmt.Sprintf("%.3f", float64(at.UnixMilli())/1000) }

func TestTheLogIsReadAcrossARenamedColumnAndAnAddedStatus(t *testing.T) {
	f := newFixture(t, plainColumns)
	must(t, f.begin())
	f.exec(inserting("old") + "DELETE FROM {table}")
	f.exec("ALTER TABLE {table} RENAME COLUMN payload TO body, ADD status VARCHAR(10) FIRST")
	f.config.Columns.Payload, f.config.Columns.Status = "body", "status"
	f.start()
	f.exec("INSERT INTO {table} (message_id, body) VALUES ('new', 'x')")
	f.awaitPublished("old", "new")
	f.awaitRows("status", "DONE")
}

func TestAMistypedColumnIsNoGap(t *testing.T) {
	f := newFixture(t, plainColumns)
	must(t, f.begin())
	f.exec(inserting("only-in-the-log") + "DELETE FROM {table}")
	f.config.Columns.Payload, f.config.SweepOnGap = "paylod", true
	f.start()
	f.awaitObstacle("has no column paylod: correct columns.payload")
	if len(f.host.Health.Obstacles()) == 0 {
		t.Error("the process is ready")
	}
	f.stop()
	if gap := f.stored().Gap; gap != nil {
		t.Fatalf("a gap is open: %s", gap.Detail)
	}
	f.config.Columns.Payload = "payload"
	f.start()
	f.awaitPublished("only-in-the-log")
}

func TestAPayloadKeepsItsDigits(t *testing.T) {
	for _, version := range []string{"5.7", "8.4"} {
		t.Run(version, func(t *testing.T) {
			f := newFixtureOn(t, stacktest.SharedMySQL(t, version, false), "id INT PRIMARY KEY, t ENUM('"+kind+"'), p JSON")
			f.config.Columns = outbox.Columns{ID: "id", MessageID: "id", Type: "t", Key: "id", Payload: "p"}
			f.start()
			f.exec("INSERT INTO {table} VALUES (1, 1, JSON_ARRAY(99999999999999.99, 19.90, 1.0, 1e0, 1, CAST('2.0' AS JSON)))")
			f.awaitSaved()
			_, err := f.host.Sweep(t.Context(), f.route, false)
			must(t, err)
			for _, got := range f.broker.await(f.topic(kind), 2) {
				if want := "[99999999999999.99, 19.90, 1.0, 1.0, 1, 2.0]"; got.Value != want {
					t.Errorf("the payload is %s, want %s", got.Value, want)
				}
			}
		})
	}
}
