package upgrade_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/upgrade"
	"github.com/binlane/binlane/transfer"
)

// contents are a ledger's, as lines that the old tables and the new ledger must give alike.
type contents struct{ Entries, Counts, Pipeline []string }

// nanoseconds finds a move's time that is finer than the journal's.
var nanoseconds = regexp.MustCompile(`(\.\d{6})\d+Z`)

func (f *fixture) oldContents() contents {
	f.t.Helper()
	c := contents{
		Entries: f.lines(`SELECT CONCAT_WS('|', seq, transfer_id, user_id, spelling, CONV(LEFT(SHA2(event_id, 256), 16), 16, 10), part, kafka_offset, move, destination,
			state, reason, chore, due_at, tries, queue <> '', attempt, last_call, claim, doubted, COALESCE(sent_at, ''), COALESCE(deadline, ''), COALESCE(checked, ''),
			SHA2(COALESCE(body, ''), 256), COALESCE(fields, ''), marked, marked_as, approved, lifted, suspect, entered_at, COALESCE(state_at, sent_at, entered_at), changed_at)
			FROM entries WHERE pipeline = 1 ORDER BY seq`),
		Counts:   f.lines("SELECT CONCAT(state, ' ', COUNT(*)) FROM entries WHERE pipeline = 1 GROUP BY state ORDER BY state + 0"),
		Pipeline: f.pipelineRows(),
	}
	for i, entry := range c.Entries {
		c.Entries[i] = nanoseconds.ReplaceAllString(entry, "${1}Z")
	}
	return c
}

func (f *fixture) pipelineRows() []string {
	return f.lines(`SELECT CONCAT_WS('|', id, name, source_table, source_server, topic, partitions, pipelines.last_seq, nudges, writes, stopped_at, recovered_at,
		identity, topic_id, wanted_partitions, topic_round, part, next_offset) FROM pipelines LEFT JOIN partitions ON pipeline = id ORDER BY id, part`)
}

func (f *fixture) newContents() contents {
	t := f.t
	t.Helper()
	c := contents{Pipeline: f.pipelineRows()}
	l := f.ledger("payouts")
	entries, err := l.List(t.Context(), ledger.Filter{}, ledger.Page{Limit: 100_000})
	must(t, err)
	owner, err := l.Take(t.Context(), []int{0, 1, 2})
	must(t, err)
	_, err = owner.Read(t.Context(), machine.Wants{Payloads: entries})
	must(t, err)
	for _, e := range entries {
		c.Entries = append(c.Entries, line(e.Seq, e.Transfer, e.User, e.Spelling, e.Event, e.Partition, e.Offset, encoded(t, e.Move), e.Destination,
			e.State, diagnosis.Reason(e.Reason), e.Chore, e.DueAt, e.Tries, e.Queued, e.Attempt, e.Call, e.Claim, e.Doubted, e.SentAt, e.Deadline, encoded(t, e.Checked),
			fmt.Sprintf("%x", sha256.Sum256(e.Body)), string(e.Fields), e.Marked, e.MarkedAs, e.Approved, e.Lifted, e.Suspect, e.EnteredAt, e.StateAt, e.ChangedAt))
	}
	census, err := l.Census(t.Context())
	must(t, err)
	for state := range strings.FieldsSeq("waiting sending in_doubt held succeeded rejected deferred skipped excluded") {
		c.Counts = append(c.Counts, fmt.Sprint(state, " ", census.Counts[transfer.State(state)]))
	}
	return c
}

func encoded[T comparable](t *testing.T, value T) string {
	var zero T
	if value == zero {
		return ""
	}
	text, err := json.Marshal(value)
	must(t, err)
	return string(text)
}

// line writes values as MySQL does.
func line(values ...any) string {
	texts := make([]string, len(values))
	for i, value := range values {
		switch value := value.(type) {
		case bool:
			texts[i] = map[bool]string{false: "0", true: "1"}[value]
		case time.Time:
			if !value.IsZero() {
				texts[i] = value.Format("2006-01-02 15:04:05.000000")
			}
		default:
			texts[i] = fmt.Sprint(value)
		}
	}
	return strings.Join(texts, "|")
}

func TestEveryMemberOfEveryEntryComesThrough(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := loadState(t, server, payouts)
		f.addPaid(600, "CONCAT('again', n % 7)", "body") // so that histories run across steps
		f.exec("UPDATE entries SET doubted = TRUE, spelling = '020' WHERE pipeline = 1 AND transfer_id = '20'")
		f.exec("UPDATE pipelines SET count_waiting = 99, stopped_at = '2027-01-03', wanted_partitions = 2, topic_round = 5, nudges = 6")
		f.exec("DELETE FROM entries WHERE pipeline = 1 AND seq IN (40, 635)") // by hand, which leaves their answers
		want := f.oldContents()
		f.upgrade()
		equal(t, "the ledger", f.newContents(), want)

		story, err := f.ledger("payouts").Story(t.Context(), "again6")
		must(t, err)
		equal(t, "the answers of a long history", len(story.Answers), 3*len(story.Entries))
		for i, e := range story.Entries {
			if e.Ordinal != i || e.Revision != 1 || e.Seq != uint64(41+7*i) {
				t.Errorf("entry %d of a long history: %+v", i, e)
			}
		}
		equal(t, "steps past their pipeline's last", f.lines("SELECT step FROM journal JOIN pipelines ON id = pipeline WHERE step > last_step"), nil)
	})
}

func TestGatesAndWitnessesStay(t *testing.T) {
	t.Parallel()
	f := loadState(t, stacktest.MySQL(t), payouts)
	writes := f.lines("SELECT writes FROM pipelines WHERE name = 'payouts'")[0]
	f.upgrade()

	standing, err := f.ledger("payouts").Standing(t.Context())
	must(t, err)
	equal(t, "the whole gate", standing.Whole.Paused, false)
	equal(t, "the destinations' gates", standing.Destinations, gate.Gates{
		"HANA": {Paused: true},
		"NH":   {Breaker: gate.Breaker{Failures: 1}},
		"SHUT": {Breaker: gate.Breaker{Failures: 5, CallAt: time.Date(2027, 1, 2, 13, 32, 44, 602524000, time.UTC)}},
	})
	counts, err := f.ledger("payouts").Counts(t.Context())
	must(t, err)
	equal(t, "the partitions", len(counts), 3)
	for _, c := range counts {
		equal(t, "a partition's count", fmt.Sprint(c.Count), writes)
	}

	refunds := f.ledger("refunds")
	standing, err = refunds.Standing(t.Context())
	must(t, err)
	equal(t, "the other pipeline is paused", standing.Whole.Paused, true)
	census, err := refunds.Census(t.Context())
	must(t, err)
	equal(t, "its excluded entries", census.Counts[transfer.StateExcluded], 4)
	topic, err := refunds.Topic(t.Context())
	must(t, err)
	equal(t, "its topic", topic, ledger.Topic{})
}

func TestAChoreGoesToItsUsersPartition(t *testing.T) {
	t.Parallel()
	f := loadState(t, stacktest.MySQL(t), payouts)
	f.exec("UPDATE entries SET part = 2") // as after a repartition
	users := f.lines("SELECT user_id FROM entries WHERE chore = 'call' AND queue = 'HANA'")
	f.upgrade()
	queue := machine.Queue{Chore: attempt.ChoreCall, Destination: "HANA"}
	found := 0
	for partition := range 3 {
		owner, err := f.ledger("payouts").Take(t.Context(), []int{partition})
		must(t, err)
		read, err := owner.Read(t.Context(), machine.Wants{Queues: []machine.Queue{queue}})
		must(t, err)
		for _, head := range read.Queues[queue].Heads {
			equal(t, "the partition of user "+head.User, partition, machine.Home(head.User, 3))
			found++
		}
	}
	equal(t, "the queued calls", found, len(users))
}

func TestRetentionGoesOnFromAnEntrysLastChange(t *testing.T) {
	t.Parallel()
	f := loadState(t, stacktest.MySQL(t), payouts)
	f.exec("UPDATE entries SET changed_at = UTC_TIMESTAMP(6) - INTERVAL IF(transfer_id = '11', 23, 25) HOUR")
	f.upgrade()
	l := f.ledger("payouts")
	for more := true; more; {
		var err error
		_, more, err = l.Prune(t.Context(), 24*time.Hour)
		must(t, err)
	}
	// 11 is too young, 20 is in doubt, 40 has a writeback to come, and 23 was never sent.
	for id, want := range map[string]string{"13": "true 0", "11": "false 1", "20": "false 1", "40": "false 1", "23": "false 0"} {
		story, err := l.Story(t.Context(), id)
		must(t, err)
		equal(t, "whether "+id+" is pruned, and its answers", fmt.Sprint(story.Entries[0].Pruned(), len(story.Answers)), want)
	}
}

func TestAnEntryKeepsTheAnswersThatTraceShowed(t *testing.T) {
	t.Parallel()
	f := loadState(t, stacktest.MySQL(t), payouts)
	f.exec("INSERT INTO answers SELECT 1, 8, CRC32(n), 'not_executed', 1, 429, n, NULL, TIMESTAMP '2026-01-01 00:00:00' + INTERVAL n SECOND FROM " + numbers(2500))
	f.upgrade()
	story, err := f.ledger("payouts").Story(t.Context(), "13")
	must(t, err)
	equal(t, "the count, the first, the last, and whether there were more",
		line(len(story.Answers), story.Answers[0].Cause, story.Answers[len(story.Answers)-1].Outcome, story.Cut), "1000|1504|succeeded|1")
}

// It runs alone, since it looks at the whole heap.
func TestLargeBodiesTakeNoMoreMemoryForBeingMany(t *testing.T) {
	f := loadState(t, stacktest.MySQL(t), payouts)
	f.addPaid(80, "CONCAT('large', n)", "REPEAT(SHA2(n, 256), 16384)")
	want := f.oldContents()
	heap := func() int {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		return int(memory.HeapAlloc)
	}
	before := heap()
	commits := 0
	must(t, upgrade.Run(t.Context(), f.db, func(upgrade.Progress) {
		commits++
		if grown := heap() - before; grown > 30<<20 {
			t.Errorf("the heap has grown by %d MB", grown>>20)
		}
	}))
	if commits < 20 {
		t.Errorf("the heap was seen only at %d commits", commits)
	}
	equal(t, "the ledger", f.newContents(), want)
}
