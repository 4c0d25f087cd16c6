package transfer_test

import (
	"context"
	"errors"
	"flag"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

var (
	workloadSeed  = flag.Uint64("workload.seed", 1, "the seed of TestWorkloadAgreesWithAModel")
	workloadSteps = flag.Int("workload.steps", 200, "its number of steps on each server")
)

// With GTIDs the workload also restarts its server, and later goes on on the promoted replica.
func TestWorkloadAgreesWithAModel(t *testing.T) {
	stacktest.EachVersion(t, func(t *testing.T, version string) {
		random := rand.New(rand.NewPCG(*workloadSeed, uint64(slices.Index(stack.Versions, version))))
		third := *workloadSteps / 3
		t.Run("GTIDs", func(t *testing.T) {
			pair := stacktest.OwnPair(t, version)
			w := newWorkload(t, pair.Primary, random)
			w.run(third)
			w.whilePrepared(func() {
				must(t, pair.Primary.Stop())
				must(t, pair.Primary.Start(t.Context()))
				w.connect()
			})
			w.run(third)
			pair.Promote()
			w.db, w.server.Addr = stacktest.Open(t, pair.Replica), pair.Replica.Addr()
			w.connect()
			w.run(third)
			w.judge()
		})
		if version == "5.7" || version == "8.4" {
			t.Run("no GTIDs", func(t *testing.T) {
				w := newWorkload(t, stacktest.SharedMySQL(t, version, false), random)
				w.run(3 * third)
				w.judge()
			})
		}
	})
}

// workload is an application, and a relay that reads its log now and then.
type workload struct {
	*fixture
	random *rand.Rand
	start  position.Checkpoint

	table   modelTable
	columns []modelColumn
	want    []string

	relay reading
	// saved are the states that a restarted relay may find.
	saved []reading
	// eventIDs has the id that each record first came with.
	eventIDs []string
	cuts     int
}

func newWorkload(t *testing.T, server *stack.MySQL, random *rand.Rand) *workload {
	w := &workload{fixture: newFixture(t, server), random: random, table: modelTable{}, columns: firstColumns()}
	w.restrict()
	w.exec("DELETE FROM transfers; CREATE TABLE other (id SERIAL, note TEXT)")
	w.start = w.now()
	w.relay.at = w.start
	return w
}

func (w *workload) run(steps int) {
	for range steps {
		switch choice := w.random.IntN(20); {
		case choice < 8:
			w.commit(w.change("BEGIN"), "COMMIT")
		case choice < 10:
			w.change("BEGIN")
			w.exec("ROLLBACK")
		case choice < 11:
			w.whilePrepared(w.elsewhere)
		case choice < 14:
			w.exec(w.alteration("transfers"))
		case choice < 15:
			w.swap()
		case choice < 17:
			w.elsewhere()
		default:
			w.read()
		}
	}
}

// change begins a transaction and changes rows. It returns the table's states so far.
func (w *workload) change(begin string) []modelTable {
	table := maps.Clone(w.table)
	states, statements := []modelTable{w.table}, []string{begin}
	savepoint := 0
	for range 1 + w.random.IntN(8) {
		switch choice := w.random.IntN(8); {
		case choice == 0:
			statements, savepoint = append(statements, "SAVEPOINT s"), len(states)
		case choice == 1 && savepoint > 0:
			statements, states = append(statements, "ROLLBACK TO s"), states[:savepoint]
			table = maps.Clone(states[savepoint-1])
		default:
			statements = append(statements, strings.ReplaceAll(randomStatement(w.random, table), "memo", w.memo().name))
			states = append(states, maps.Clone(table))
		}
	}
	w.exec(strings.Join(statements, ";"))
	return states
}

func (w *workload) commit(states []modelTable, statement string) {
	w.exec(statement)
	w.table, w.want = states[len(states)-1], append(w.want, modelRecords(states)...)
}

func (w *workload) whilePrepared(meanwhile func()) {
	states := w.change("XA START 'x'; INSERT INTO other (note) VALUES ('" + secret + "')")
	w.exec("XA END 'x'; XA PREPARE 'x'")
	holder := w.session
	w.connect()
	meanwhile()
	w.read()
	if holder.PingContext(w.t.Context()) == nil { // or its server was restarted
		_ = w.session.Close()
		w.session = holder
	}
	if w.random.IntN(3) == 0 {
		w.exec("XA ROLLBACK 'x'")
	} else {
		w.commit(states, "XA COMMIT 'x'")
	}
}

func (w *workload) elsewhere() {
	w.exec([]string{
		"FLUSH BINARY LOGS",
		"INSERT INTO other (note) VALUES (REPEAT('n', 20000))",
		"CREATE TABLE transfers_copy LIKE transfers; ALTER TABLE transfers_copy DROP status; DROP TABLE transfers_copy",
		"SET @unused = 0 /*!80020 , binlog_transaction_compression = NOT @@binlog_transaction_compression */",
	}[w.random.IntN(4)])
}

func (w *workload) swap() {
	names := func() string { return "id, user_id, status, amount, " + w.memo().name }
	before := names()
	w.exec("CREATE TABLE _transfers_gho LIKE transfers", w.alteration("_transfers_gho"))
	w.exec("INSERT INTO _transfers_gho ("+names()+") SELECT "+before+" FROM transfers",
		"RENAME TABLE transfers TO _transfers_del, _transfers_gho TO transfers; DROP TABLE _transfers_del")
}

// read lets the relay catch up, through connections that are cut at random, and perhaps after a restart.
func (w *workload) read() {
	if len(w.saved) > 0 && w.random.IntN(3) == 0 {
		w.saved = w.saved[:max(1, len(w.saved)-w.random.IntN(6))]
		w.relay = w.saved[len(w.saved)-1]
	}
	for _, cut := range []bool{w.random.IntN(2) == 0, w.random.IntN(2) == 0, false} {
		server := w.server
		if cut {
			server = cutAfter(server, 300+w.random.IntN(6000))
		}
		w.relay.records = slices.Clip(w.relay.records)
		if err := w.readOn(&w.relay, server, transfer.KindBinlog); cut && errors.Is(err, cdc.ErrConnection) {
			w.cuts++
		} else {
			must(w.t, err)
		}
		w.saved = append(w.saved, w.relay)
	}
	w.agree("the relay's records", w.relay.records)
}

func (w *workload) agree(what string, records []transfer.Record) {
	w.t.Helper()
	var got, ids []string
	for _, record := range records {
		got, ids = append(got, stableMembers(w.t, record)), append(ids, record.EventID)
	}
	equal(w.t, what, got, w.want)
	equal(w.t, "the event ids of "+what, slices.Concat(ids[:len(w.eventIDs)]), slices.Concat(w.eventIDs))
	w.eventIDs = ids
}

func (w *workload) judge() {
	w.read()
	equal(w.t, "distinct event ids", len(slices.Compact(slices.Sorted(slices.Values(w.eventIDs)))), len(w.want))
	w.t.Logf("%d records, %d cut connections", len(w.want), w.cuts)
	if len(w.want) < *workloadSteps/10 || w.cuts == 0 {
		w.t.Error("the workload is too tame")
	}
	first := position.Spec{Form: position.FormOffset, File: w.start.Position.File, Offset: w.start.Position.Offset}
	if w.start.Position.GTIDs != "" {
		first = position.Spec{Form: position.FormGTIDs, GTIDs: w.start.Position.GTIDs}
	}
	for what, from := range map[string]position.Checkpoint{
		"a replay from a saved position": w.start,
		"a replay with the history":      w.locate(first, w.relay.at),
		"a replay from the log alone":    w.locate(first, w.now()),
	} {
		records, err := w.records(from, transfer.KindReplay)
		must(w.t, err)
		w.agree(what, records)
	}
}

// cutAfter returns a server whose binlog connections break after so many bytes of events.
func cutAfter(server *mysql.Config, size int) *mysql.Config {
	server = server.Clone()
	server.TLSConfig = "false" // TLS would hide the command that begins the stream
	server.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return &brittleConn{Conn: conn, left: size}, err
	}
	return server
}

type brittleConn struct {
	net.Conn
	streaming bool
	left      int
}

func (c *brittleConn) Write(data []byte) (int, error) {
	c.streaming = len(data) > 4 && data[3] == 0 && data[4] == protocol.COM_BINLOG_DUMP
	return c.Conn.Write(data)
}

func (c *brittleConn) Read(into []byte) (int, error) {
	if !c.streaming {
		return c.Conn.Read(into)
	}
	if c.left == 0 {
		return 0, io.ErrUnexpectedEOF
	}
	count, err := c.Conn.Read(into[:min(len(into), c.left)])
	c.left -= count
	return count, err
}
