package main

import (
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// The state is on the source server, as by default, so the position and the ledger fail over with the table.
func TestAFailoverLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"8.4", stack.MariaDB} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			pair, g := stacktest.OwnPair(t, version), newGate(t)
			options := g.holding("20", bank.Pay())
			options.Latency = func(bank.Call) time.Duration { return 5 * time.Millisecond }
			s := newScene(t, setting{mysql: pair.Primary, bank: options, executor: "timeout: 5m", sections: []string{withMarks, withSchedule}})
			way := newProxy(t, pair.Primary.Addr())
			s.configure(pair.Primary.Addr(), way.Addr())
			p := s.serve("run")
			s.save("before")
			s.book("DELAY", spread(200, 8)...)
			s.awaitCall("20")

			// One call is in flight, its user has a backlog, and the other lanes are anywhere.
			s.exec("SET GLOBAL read_only = ON")
			pair.Promote()
			way.Refuse()
			way.Cut()
			g.open()
			old := s.db
			s.db = stacktest.Open(t, pair.Replica)
			s.app.DB = s.db
			s.book("DELAY", spread(40, 8)...)
			way.Lead(pair.Replica.Addr())
			must(t, way.Listen())
			s.awaitPaid()
			s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = 'DONE'", "240")
			s.awaitRelay()
			if log := p.Log(); strings.Contains(log, "gap at") || !strings.Contains(log, "another server answers") {
				t.Fatal("the relay did not simply go on at the promoted server")
			}

			// A name from the old server is found by its GTIDs, and the records keep their event ids.
			if replayed := ask[replayResult](s, "replay", "--from", "before"); replayed.Published != 240 {
				t.Errorf("replayed %+v", replayed)
			}
			s.drain(spread(8, 8)...)
			s.awaitQuery("SELECT COUNT(*) FROM {name}_state.entries", "248")

			// The old primary lacks all since, though its own copy of the position says otherwise.
			s.db = old
			s.exec("SET GLOBAL read_only = OFF")
			way.Lead(pair.Primary.Addr())
			way.Cut()
			wantWords(t, s.awaitNotReady(p, "(server)"), "gap at", "lacks transactions that were already read", "binlane sweep")
		})
	}
}

func TestAStalledNetworkIsNoticedAndOutlasted(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{stateDSN: stacktest.MySQL(t).DSN()})
	way := newProxy(t, s.mysql.Addr())
	s.configure(password+"@tcp("+s.mysql.Addr(), password+"@tcp("+way.Addr())
	p, tail := s.serve("run"), s.watch(s.program.Start("tail"))
	s.awaitLog(tail, "following the binlog")
	s.drain(7)

	way.Stall()
	s.book("PREPARATION", 7)
	s.awaitNotReady(p, "relay")
	s.awaitLog(tail, "connecting again")
	way.Flow()
	s.drain(7)
	stacktest.Eventually(t, "the third line", func() bool { return strings.Contains(tail.Output(), `"transfer_id":"3"`) })
	wantTransfers(t, tail.Output(), "1 2 3")
}
