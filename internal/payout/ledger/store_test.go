package ledger_test

import (
	"bytes"
	"fmt"
	"strconv"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
)

func TestEntriesThatChangeTogetherEachKeepTheirOwnValues(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		const count = 150 // more than one statement takes
		in := startOn(t, server)
		in.limits.Rate = 1e6 // so that the times differ too
		var arrivals []ledger.Arrival
		for i := range count {
			arrivals = append(arrivals, arrival(strconv.Itoa(i), strconv.Itoa(i), "e"))
		}
		in.intake(arrivals...)
		turns := in.turns(in.chores(attempt.ChoreCall))
		for i := range turns {
			row := &turns[i].Row
			row.Checked, row.User = logged(uint64(checkedAt+i)), fmt.Sprintf("\xff'\\\x00?😀%d", i)
			row.Fields = []byte(row.User)
			if i < 6 {
				row.Fields = bytes.Repeat([]byte{'\'', byte(i)}, 250_000) // together past 5.7's max_allowed_packet
			}
		}
		progress := in.advance(nil, turns)
		equal(t, "the claims", len(progress.Claims), count)
		for _, change := range progress.Changes {
			want, got := change.Entry, in.history(change.Entry.Transfer)[0]
			if !bytes.Equal(got.Body, want.Body) || !bytes.Equal(got.Fields, want.Fields) {
				t.Fatalf("transfer %s has another body or other fields", want.Transfer)
			}
			got.Body, got.Fields, want.Body, want.Fields = nil, nil, nil, nil
			equal(t, "the stored entry", got, want)
		}
	})
}
