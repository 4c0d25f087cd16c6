package outbox_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/sink"
)

// large is a payload that a topic with the limit refuses.
const large, limit = "REPEAT('" + secret + "', 500)", "2000"

func TestWhatKafkaWillNeverTakeFailsAndTheRestGoesOn(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.config.Reserved = []string{f.topic(secret + "-feed")}
	f.broker.create(f.topic(kind), 1, "max.message.bytes", limit, "cleanup.policy", "compact")
	f.start()
	f.exec(`INSERT INTO {table} (message_id, message_type, message_key, payload) VALUES
		('a', DEFAULT, DEFAULT, ''),
		('large', DEFAULT, DEFAULT, ` + large + `),
		('no-key', DEFAULT, NULL, ''),
		('b', DEFAULT, DEFAULT, ''),
		('no-type', '', DEFAULT, ''),
		('bad-type', 'secret type', DEFAULT, ''),
		('reserved', 'secret-feed', DEFAULT, ''),
		('c', DEFAULT, DEFAULT, '')`)
	f.awaitRows("status", "DONE FAILED FAILED DONE FAILED FAILED FAILED DONE")
	f.awaitPublished("a", "b", "c")
	f.wantRows("failures", "- 1 1 - 1 1 1 -")
	f.wantRows("CONCAT(sent_at IS NOT NULL, failed_at IS NOT NULL)", "10 01 01 10 01 01 01 10")
	for id, words := range map[string]string{
		"large": "max.message.bytes", "no-key": "null key", "no-type": "no type", "bad-type": "no topic's name", "reserved": "another route's",
	} {
		if remark := f.query("SELECT remark FROM {table} WHERE message_id = '" + id + "'"); !strings.Contains(remark, words) {
			t.Errorf("the remark of %s is %q, want one with %q", id, remark, words)
		}
	}

	f.exec("UPDATE {table} SET status = 'WAITING', payload = IF(message_id = 'large', 'mended', payload) WHERE message_id IN ('a', 'large', 'no-key')")
	f.awaitRows("CONCAT(status, IFNULL(failures, ''))", "DONE DONE1 FAILED2 DONE FAILED1 FAILED1 FAILED1 DONE")
	if again := f.broker.await(f.topic(kind), 5)[3:]; again[0].ID != "a" || again[1].Value != "mended" {
		t.Errorf("sent again: %+v", again)
	}
	f.awaitFree()
}

func TestAMessagePastTheLimitFailsWhateverItsTopicAllows(t *testing.T) {
	t.Parallel()
	// The server is not the other tests', whose routes would all have to pass the row.
	f := newFixtureOn(t, stacktest.SharedMySQL(t, "9", false), statusColumns)
	f.start()
	f.exec("ALTER TABLE {table} MODIFY payload LONGBLOB; INSERT INTO {table} (message_id, payload) VALUES ('huge', REPEAT('x', 8 << 20))")
	f.awaitRows("CONCAT(status, remark LIKE '%more than 8 MB%')", "FAILED1")
}

func TestAMessageThatIsBothSweptAndLoggedFailsOnce(t *testing.T) {
	f := newFixture(t, statusColumns)
	must(t, f.begin())
	f.exec("INSERT INTO {table} (message_id, message_type) VALUES ('no-type', NULL)")
	f.start()
	f.awaitSaved()
	f.wantRows("CONCAT(status, failures)", "FAILED1")
}

// awaitParked waits until the state names the row, as Skip needs.
func (f *fixture) awaitParked(row string) {
	f.t.Helper()
	stacktest.Eventually(f.t, "row "+row+" to park the route", func() bool {
		refused := f.stored().Note.Refused
		return refused != nil && *refused == row
	})
}

func (f *fixture) skip(want string) {
	f.t.Helper()
	if row, err := f.host.Skip(f.t.Context(), f.route, false); err != nil || row == nil || *row != want {
		f.t.Fatalf("skipped row %v (%v), want %s", row, err, want)
	}
}

func TestARefusedMessageParksARouteWithoutAStatusUntilTheTopicTakesIt(t *testing.T) {
	f := newFixture(t, plainColumns)
	f.broker.create(f.topic(kind), 1, "max.message.bytes", limit)
	f.start()
	f.exec("INSERT INTO {table} (message_id, payload) VALUES ('a', ''), ('large', " + large + "), ('b', '')")
	end := f.end()
	f.awaitParked("2")
	if s := f.awaitObstacle("binlane route skip events"); s.Subject != "row 2" {
		t.Errorf("the subject is %q", s.Subject)
	}
	f.awaitPublished("a")
	if f.stored().Checkpoint.Position.Reached(end) {
		t.Error("the position is past the refused message")
	}
	f.broker.set(f.topic(kind), "max.message.bytes", "100000")
	f.awaitPublished("a", "large", "b")
	f.awaitFree()
	f.awaitSaved()
	if _, err := f.host.Skip(t.Context(), f.route, false); !errors.Is(err, route.ErrNothingRefused) {
		t.Errorf("a skip now gives %v", err)
	}
}

func TestTheRowThatIsNamedIsOneThatIsStillRefused(t *testing.T) {
	f := newFixture(t, plainColumns)
	keys := [2]string{}
	for i := 0; keys[0] == "" || keys[1] == ""; i++ {
		keys[sink.Partition([]byte(strconv.Itoa(i)), 2)] = strconv.Itoa(i)
	}
	f.broker.create(f.topic(kind), 2, "max.message.bytes", limit)
	f.broker.down.Store(true)
	f.start()
	f.insert("ahead") // so that the next two are in one batch
	f.awaitObstacle("cannot reach Kafka")
	// The larger is refused later, since its batch must first be halved again and again.
	f.exec("INSERT INTO {table} (message_id, message_key, payload) VALUES ('large', '" + keys[0] + "', " + large + "), " +
		"('larger', '" + keys[1] + "', REPEAT(" + large + ", 4))" + strings.Repeat(", ('small', '"+keys[1]+"', '')", 100))
	f.broker.down.Store(false)
	f.awaitObstacle("binlane route skip")
	f.broker.set(f.topic(kind), "max.message.bytes", "6000")
	stacktest.Eventually(t, "the smaller to be taken", func() bool { return slices.Contains(f.published(), "large") })
	f.awaitParked("3")
}

func TestASkipGivesUpOneMessageOfARowThatIsGone(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.broker.create(f.topic(kind), 1, "max.message.bytes", limit)
	f.start()
	const refused = "INSERT INTO {table} (id, message_id, payload) VALUES (1, 'large', " + large + "); DELETE FROM {table} WHERE id = 1;"
	f.exec("BEGIN;" + refused + inserting("a") + refused + inserting("b") + "COMMIT")
	f.awaitParked("1")
	f.skip("1")
	f.awaitPublished("a")
	f.awaitParked("1")
	f.awaitPublished("a")
	f.skip("1")
	f.awaitPublished("a", "b")
	f.awaitRows("status", "DONE DONE")
	f.awaitFree()
}

func TestASkipThatWasUsedDoesNotOutlastItsMessage(t *testing.T) {
	f := newFixture(t, plainColumns)
	f.start()
	const flawed = "REPLACE INTO {table} (id, message_id, message_type) VALUES (1, UUID(), NULL)"
	f.exec(flawed)
	f.awaitParked("1")
	f.stop()
	f.skip("1")
	// A route that is far behind takes long to reach the time of the skip, at which all skips lapse.
	store := position.NewStore(f.state, f.name+"/events")
	live, err := store.Load(t.Context())
	must(t, err)
	note := f.stored().Note
	note.SkippedAt = note.SkippedAt.Add(time.Hour)
	live.Checkpoint.Note, err = json.Marshal(note)
	must(t, err)
	must(t, store.Replace(t.Context(), live.Fence, live.Checkpoint, nil))

	f.start()
	f.awaitSaved()
	f.stop()
	f.exec(flawed)
	f.start()
	stacktest.Eventually(t, "the second message's fate", func() bool { return f.stored().Note.Refused != nil || f.route.Tracker.Dropped.Load() > 0 })
	if f.route.Tracker.Dropped.Load() > 0 {
		t.Error("one skip gave up two messages")
	}
}
