package ledger_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

func TestListsAndStoriesReadLittleOfALargeLedger(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		const ended = 600
		in, ctx := startOn(t, server), t.Context()
		in.db.SetMaxOpenConns(1)
		in.doubt("a1") // entry 1
		var arrivals []ledger.Arrival
		for i := range ended {
			arrivals = append(arrivals, arrival(strconv.Itoa(i+2), "", "event")) // each has its Seq for an id
		}
		in.intake(arrivals...)
		in.enter("a2", "b1", "a3")
		stacktest.Exec(t, in.db, "UPDATE entries SET entered_at = '2026-03-01' + INTERVAL seq MINUTE WHERE"+ofPipeline, in.rules.Name)
		minute := func(n int) time.Time { return time.Date(2026, 3, 1, 0, n, 0, 0, time.UTC) }

		cheaply := func(name string, read func()) {
			t.Helper()
			read() // the first use of a table reads the server's dictionary
			before := in.rowsRead()
			read()
			if count := in.rowsRead() - before; count > ended/6 {
				t.Errorf("%s read %d rows", name, count)
			}
		}
		list := func(want string, filter ledger.Filter, page ledger.Page) {
			t.Helper()
			cheaply("the list "+want, func() {
				page.Limit = 3
				entries, err := in.List(ctx, filter, page)
				must(t, err)
				var ids []string
				for _, e := range entries {
					ids = append(ids, e.Transfer)
					equal(t, "the time of "+e.Transfer, e.EnteredAt, minute(int(e.Seq)))
				}
				equal(t, "the list", strings.Join(ids, " "), want)
			})
		}
		of := func(states ...transfer.State) ledger.Filter { return ledger.Filter{States: states} }
		list("a1 2 3", of(), ledger.Page{})
		list("501 502 503", of(), ledger.Page{After: 500})
		list("a3 b1 a2", of(), ledger.Page{Newest: true})
		list("99 98 97", of(), ledger.Page{Newest: true, After: 100})
		list("400 401", of(), ledger.Page{Since: minute(400), Until: minute(402)})
		list("401", of("skipped"), ledger.Page{Since: minute(400), Until: minute(402), After: 400})
		list("299 298 297", of(), ledger.Page{Until: minute(300), Newest: true})
		list("", of(), ledger.Page{Since: minute(10 * ended)})
		list("", of(), ledger.Page{After: 1<<64 - 1})
		list("a1", of("in_doubt", "held"), ledger.Page{})
		list("a2 b1 a3", of("waiting"), ledger.Page{})
		list("a3 a2 a1", ledger.Filter{User: "a"}, ledger.Page{Newest: true})
		list("a2 a3", ledger.Filter{User: "a", States: []transfer.State{"waiting"}}, ledger.Page{})
		list("a1", ledger.Filter{User: "a", States: []transfer.State{"in_doubt", "succeeded"}}, ledger.Page{})
		list("", ledger.Filter{User: "b", States: []transfer.State{"in_doubt"}}, ledger.Page{})
		list("300", ledger.Filter{Transfer: "300"}, ledger.Page{})

		stacktest.Exec(t, in.db, "UPDATE entries SET tries = 3 WHERE seq = 1 AND"+ofPipeline, in.rules.Name)
		cheaply("a story", func() {
			story, err := in.Story(ctx, "a3")
			must(t, err)
			place, err := in.Place(ctx, "a", story.Entries[0].Seq)
			must(t, err)
			equal(t, "what is ahead", fmt.Sprint(place.Head.Transfer, " of ", place.Ahead, ", put off ", place.Head.Tries), "a1 of 2, put off 3")
			_, err = in.Way(ctx, "A")
			must(t, err)
		})

		// A recovery holds entries that are not their lanes' heads, and so have no chore.
		recovery := &ledger.Recovery{Ledger: in.Ledger, Since: time.Now().Add(time.Hour)}
		must(t, recovery.Begin(ctx))
		must(t, recovery.Entries(ctx))
		list("a2 b1 a3", of("held"), ledger.Page{})
	})
}
