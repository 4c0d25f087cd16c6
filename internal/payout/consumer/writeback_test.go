package consumer

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/binding"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// desk is a writer with its servers. One schema has the ledger and the application's table.
type desk struct {
	*writer
	t     *testing.T
	db    *sql.DB
	heads []machine.Head
}

// newDesk has rows 1 to 3 in a status, and the entries in its ledger. Its machine trusts that ledger.
func newDesk(t *testing.T, chore attempt.Chore, status string, entries ...*attempt.Entry) *desk {
	ctx, server := t.Context(), stacktest.MySQL(t)
	schema := stacktest.Schema(t, stacktest.Open(t, server))
	dsn, err := mysql.ParseDSN(server.DSN())
	must(t, err)
	db, err := connect.State(dsn, schema)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	must(t, state.Migrate(ctx, db))
	stacktest.Exec(t, db, "CREATE TABLE transfers (id INT PRIMARY KEY, user_id INT, status VARCHAR(20))")
	stacktest.Exec(t, db, "INSERT INTO transfers VALUES (1, 7, ?), (2, 7, ?), (3, 7, ?)", status, status, status)
	app, err := connect.Source(dsn)
	must(t, err)
	t.Cleanup(func() { _ = app.Close() })
	broker, err := stack.StartInProcessKafka()
	must(t, err)
	t.Cleanup(func() { _ = broker.Close() })
	cluster := connect.NewKafka([]string{broker.Addr()})
	t.Cleanup(cluster.Close)

	c := &Consumer{
		Group: "g", Rules: attempt.Rules{Name: "p", Mark: "CLAIMED", WritesSucceeded: true, WritesRejected: true},
		AwaitRelay: func(context.Context, position.Position) error { return nil },
	}
	c.Table, err = source.Open(ctx, app, source.Config{
		Schema: schema, Table: "transfers", ID: []string{"id"}, User: "user_id", Status: "status", MaxIDBytes: 1020, MaxFieldsBytes: 1 << 10,
		Statuses: map[source.Status][]string{source.StatusTrigger: {"READY"}, source.StatusClaimed: {"CLAIMED"}, source.StatusSucceeded: {"DONE"}, source.StatusRejected: {"FAILED"}},
	})
	must(t, err)
	c.Rules.OtherTerms = c.Table.OtherTerms
	c.Ledger, err = ledger.Open(ctx, db, "p", ledger.Source{})
	must(t, err)
	c.Topic, err = binding.Bind(ctx, cluster, c.Ledger, topic.Spec{Name: "p", Partitions: 2, ReplicationFactor: 1})
	must(t, err)
	c.witness = &witness{Consumer: c, counts: map[int]uint64{}}
	c.trusted.Store(true)

	d := &desk{writer: &writer{Consumer: c, chore: chore}, t: t, db: db}
	d.store(entries)
	d.tellKafka(0, 0)
	return d
}

// tellKafka does as the owner of a partition, which need not be the desk's.
func (d *desk) tellKafka(partition, count int) {
	commit := kafka.OffsetCommit{Partition: partition, Metadata: countPrefix(d.witness.Rules.Name) + strconv.Itoa(count)}
	answer, err := d.Topic.Kafka.Client.OffsetCommit(d.t.Context(), &kafka.OffsetCommitRequest{
		GroupID: d.Group, GenerationID: -1, Topics: map[string][]kafka.OffsetCommit{d.Topic.Name: {commit}},
	})
	must(d.t, err)
	must(d.t, answer.Topics[d.Topic.Name][0].Error)
}

func (d *desk) store(entries []*attempt.Entry) {
	importer, err := ledger.Import(d.t.Context(), d.db, "p")
	must(d.t, err)
	ordinals := map[string]int{}
	for i, e := range entries {
		e.Seq, e.Ordinal = uint64(i+1), ordinals[e.Transfer]
		ordinals[e.Transfer]++
		must(d.t, importer.Add(d.t.Context(), e, nil))
		if e.Chore == d.chore {
			d.heads = append(d.heads, machine.Head{Ref: e.Ref(), User: e.User})
		}
	}
	must(d.t, importer.Flush(d.t.Context()))
}

// marked returns an entry that has marked its row, and made a call with a body of so many bytes.
func marked(id string, state transfer.State, chore attempt.Chore, bytes int) *attempt.Entry {
	now := time.Now().UTC()
	return &attempt.Entry{
		Transfer: id, User: "7", State: state, Chore: chore, DueAt: now, Marked: true, Attempt: 1, Body: make([]byte, bytes), Fields: []byte("{}"),
		Stored: attempt.Stored{EnteredAt: now, StateAt: now, ChangedAt: now},
	}
}

func rejected(id string, bytes int) *attempt.Entry {
	return marked(id, transfer.StateRejected, attempt.ChoreWriteRefusal, bytes)
}

// writeAll tries all chores, and fails unless it leaves the rows in these statuses.
func (d *desk) writeAll(want string) (*batch, error) {
	d.t.Helper()
	b := &batch{heads: d.heads, done: map[string]bool{}, untried: map[string]bool{}}
	err := d.write(d.t.Context(), b)
	var statuses string
	must(d.t, d.db.QueryRowContext(d.t.Context(), "SELECT GROUP_CONCAT(status ORDER BY id) FROM transfers").Scan(&statuses))
	if statuses != want {
		d.t.Errorf("the rows are %s, want %s (the error is %v)", statuses, want, err)
	}
	return b, err
}

func TestNoRefusalIsWrittenFromALedgerThatHasLostWritesSinceItWasVerified(t *testing.T) {
	const lost = 1 << 16
	for name, lose := range map[string]func(*testing.T, *desk){
		"stopped": func(t *testing.T, d *desk) {
			_, err := d.Ledger.Verify(t.Context(), nil, true)
			must(t, err)
		},
		"its own claim":         func(_ *testing.T, d *desk) { d.witness.counts[0] = lost },
		"another owner's claim": func(_ *testing.T, d *desk) { d.tellKafka(1, lost) },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, attempt.ChoreWriteRefusal, "CLAIMED", rejected("1", 0))
			_, err := d.writeAll("FAILED,CLAIMED,CLAIMED")
			must(t, err)
			stacktest.Exec(t, d.db, "UPDATE transfers SET status = 'CLAIMED'")
			lose(t, d)
			if _, err := d.writeAll("CLAIMED,CLAIMED,CLAIMED"); !errors.Is(err, errUntrusted) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAMarkThatComesDuringAWritebackIsOverwrittenUnlessItIsANewRows(t *testing.T) {
	newRow := marked("2", transfer.StateWaiting, attempt.ChoreCall, 0)
	newRow.Move.NewRow = true
	paid := func(id string) *attempt.Entry {
		return marked(id, transfer.StateSucceeded, attempt.ChoreWriteSuccess, 0)
	}
	d := newDesk(t, attempt.ChoreWriteSuccess, "READY", paid("1"), paid("2"), newRow)
	var marking sync.Once // the relay is awaited before the rows are locked, and again after
	d.AwaitRelay = func(context.Context, position.Position) error {
		marking.Do(func() { stacktest.Exec(t, d.db, "UPDATE transfers SET status = 'CLAIMED' WHERE id < 3") })
		return nil
	}
	_, err := d.writeAll("DONE,CLAIMED,READY")
	must(t, err)
}

func TestAWritebackTakesFewLargeRowsButAllChoresOfEach(t *testing.T) {
	d := newDesk(t, attempt.ChoreWriteRefusal, "CLAIMED", rejected("1", lockedBytes/2), rejected("2", 0), rejected("1", lockedBytes/2))
	b, err := d.writeAll("FAILED,CLAIMED,CLAIMED")
	must(t, err)
	if !b.done["1"] || b.untried["1"] || b.done["2"] || !b.untried["2"] {
		t.Errorf("done are %v, and untried %v", b.done, b.untried)
	}
}
