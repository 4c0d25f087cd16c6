package ledger_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

// rowsRead returns how many rows the server has read for the instance's only connection.
func (in *instance) rowsRead() (sum int) {
	rows := got(in.db.QueryContext(in.ctx(), "SHOW SESSION STATUS WHERE Variable_name IN ('Handler_read_key', 'Handler_read_next', 'Handler_read_prev')"))
	defer rows.Close()
	for rows.Next() {
		var count int
		must(in.t, rows.Scan(new(string), &count))
		sum += count
	}
	must(in.t, rows.Err())
	return sum
}

// cheaply fails if read makes the server read more than so many rows.
func (in *instance) cheaply(name string, most int, read func()) {
	in.t.Helper()
	in.db.SetMaxOpenConns(1)
	read() // the first use of a table reads the server's dictionary
	before := in.rowsRead()
	read()
	if count := in.rowsRead() - before; count > most {
		in.t.Errorf("%s read %d rows, want at most %d", name, count, most)
	}
}

func TestListsAndStoriesReadLittleOfALargeLedger(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		const paid = 900
		in.enterFor("A", "a1")
		in.claim("a1")
		in.elapse(2 * time.Hour)
		in.pay(many(paid+2, "", "user %d")[2:]...) // each has its Seq for an id
		in.enterFor("B", "c1", "d1")
		in.answer(transfer.OutcomeRejected, in.claim("c1", "d1")[0])
		in.enter("a2", "b1", "a3")
		in.update("entries", "entered_at = '2026-03-01' + INTERVAL seq MINUTE", "TRUE")
		minute := func(n int) time.Time { return time.Date(2026, 3, 1, 0, n, 0, 0, time.UTC) }

		list := func(want string, filter ledger.Filter, page ledger.Page) {
			t.Helper()
			page.Limit = 3
			most := 100
			if !page.Since.IsZero() || !page.Until.IsZero() {
				most = 300 // for halving
			}
			in.cheaply("the list "+want, most, func() { equal(t, "the list", idsOf(got(in.List(in.ctx(), filter, page))), want) })
		}
		all := ledger.Filter{}
		list("a1 2 3", all, ledger.Page{})
		list("501 502 503", all, ledger.Page{After: 500})
		list("a3 b1 a2", all, ledger.Page{Newest: true})
		list("99 98 97", all, ledger.Page{Newest: true, After: 100})
		list("400 401", all, ledger.Page{Since: minute(400), Until: minute(402)})
		list("401", inStates("succeeded"), ledger.Page{Since: minute(400), Until: minute(402), After: 400})
		list("299 298 297", all, ledger.Page{Until: minute(300), Newest: true})
		list("a2 b1 a3", all, ledger.Page{Since: minute(paid + 4)})
		list("", all, ledger.Page{Since: minute(10 * paid)})
		list("", all, ledger.Page{After: 1<<64 - 1})
		list("a1", inStates("in_doubt", "held"), ledger.Page{})
		list("c1", inStates("rejected"), ledger.Page{})
		list("d1", inStates("sending"), ledger.Page{})
		list("", inStates("deferred"), ledger.Page{})
		list("a2 b1 a3", inStates("waiting"), ledger.Page{})
		list("a1 a2 b1", inStates("in_doubt", "rejected", "waiting"), ledger.Page{CalledAt: "A"})
		list("a3 a2 a1", ledger.Filter{User: "a"}, ledger.Page{Newest: true})
		list("a2 a3", ledger.Filter{User: "a", States: []transfer.State{"waiting"}}, ledger.Page{})
		list("a1", ledger.Filter{User: "a", States: []transfer.State{"in_doubt", "succeeded"}}, ledger.Page{})
		list("", ledger.Filter{User: "b", States: []transfer.State{"in_doubt"}}, ledger.Page{})
		list("7", ledger.Filter{User: "user 7"}, ledger.Page{})
		list("300", ledger.Filter{Transfer: "300"}, ledger.Page{})
		list("", ledger.Filter{Suspect: true}, ledger.Page{})

		in.cheaply("a choice", 100, func() { in.choose(machine.VerbRetry, inStates("rejected", "in_doubt"), "a1 c1") })
		in.cheaply("a story", 100, func() {
			place := got(in.Place(in.ctx(), "a", got(in.Story(in.ctx(), "a3")).Entries[0].Seq))
			equal(t, "what is ahead", fmt.Sprint(place.Head.Transfer, " of ", place.Ahead), "a1 of 2")
			equal(t, "the calls in flight", got(in.Way(in.ctx(), "A")).Gates[0].InFlight, 1)
		})
		in.cheaply("the latest payments", 100, func() {
			transfers, next, err := in.PaidBackFrom(in.ctx(), 500, 2)
			equal(t, "the payments", fmt.Sprint(transfers, next, err), "[499 500] 498 <nil>")
			transfers, next, err = in.PaidBackFrom(in.ctx(), 2, 2)
			equal(t, "the first payment", fmt.Sprint(transfers, next, err), "[2] 0 <nil>")
		})

		// A recovery holds entries that are not their lanes' heads, and so have no chore.
		in.recover()
		list("a2 b1 a3", inStates("held"), ledger.Page{})
		list("a1 c1 d1", ledger.Filter{Suspect: true}, ledger.Page{})
	})
}

func TestWhatIsPolledDoesNotReadTheBacklog(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		const each = 600 // payments, queued heads, heads, and entries in one lane
		in.pay(many(each, "paid", "paid %d")...)
		in.pause("A")
		queued := many(each, "c", "c%d")
		for _, a := range queued {
			in.rows[a.Transfer] = attempt.Row{Destination: "A"}
		}
		in.deliver(queued...)
		in.claim()
		in.intake(slices.Concat(many(each, "a", "a"), many(each, "b", "b%d"))...)
		in.db.SetMaxOpenConns(1)
		stacktest.Exec(t, in.db, "ANALYZE TABLE entries")
		stacktest.Exec(t, in.db, "SET eq_range_index_dive_limit = 1") // the planner goes by statistics, as it does for long lists

		for name, poll := range map[string]func(){
			"Chores":        func() { got(in.owner.Chores(in.ctx(), attempt.ChoreCall, 10)) },
			"Unsettled":     func() { got(in.owner.Unsettled(in.ctx(), 0, 10)) },
			"DueLookups":    func() { got(in.owner.DueLookups(in.ctx(), ofDoubts(true, nil))) },
			"Recall":        func() { got(in.owner.Recall(in.ctx())) },
			"InFlight":      func() { got(in.InFlight(in.ctx(), gate.Whole)) },
			"Outlook":       func() { got(in.Outlook(in.ctx(), 3)) },
			"Census":        func() { in.census() },
			"Standing":      func() { in.standing() },
			"Take":          in.retake,
			"Survey":        in.survey,
			"a queue":       func() { in.queue("A") },
			"the long lane": func() { in.lanes(4, machine.Cursor{User: "a", After: 3 * each}) },
			"many lanes":    func() { in.lanes(4, cursors("a", "b1", "b2", "b3", "b4", "b5", "b6", "b7", "b8")...) },
			"histories":     func() { got(in.Histories(in.ctx(), "a1", "b1", "paid1", "none")) },
		} {
			in.cheaply(name, each/3, poll)
		}
	})
}
