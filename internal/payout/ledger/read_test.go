package ledger_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
)

func cursors(users ...string) (all []machine.Cursor) {
	for _, user := range users {
		all = append(all, machine.Cursor{User: user})
	}
	return all
}

func (in *instance) lanes(depth int, from ...machine.Cursor) map[string]machine.Stretch {
	return got(in.owner.Read(in.ctx(), machine.Wants{Lanes: from, Depth: depth})).Lanes
}

// Few lanes are each read by themselves, and many in one range, whose limit may fall anywhere in or between them.
func TestALaneIsReadInOrderToItsDepthOrItsEnd(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		lengths := map[string]int{"a": 0, "b": 1, "c": 3, "d": 4, "e": 5, "f": 0, "g": 14, "g\x00": 9, "h": 2, "\xfe": 0, "\xff": 6}
		users := slices.Sorted(maps.Keys(lengths))
		in.pay(moves("c-ended", "f-ended")...)
		var arrivals []machine.Arrival
		for _, user := range users {
			arrivals = append(arrivals, many(lengths[user], user, user)...)
		}
		in.intake(arrivals...)
		places := map[string][]machine.Place{}
		for _, e := range got(in.List(in.ctx(), inStates("waiting"), ledger.Page{Limit: 100})) {
			places[e.User] = append(places[e.User], machine.Place{Ref: e.Ref(), Head: places[e.User] == nil})
		}

		for depth := 1; depth <= 6; depth++ {
			for count := 7; count <= len(users); count++ {
				for _, skip := range []int{0, 1, 4} {
					from := cursors(users[:count]...)
					for i, c := range from {
						if known := min(skip, lengths[c.User]); known > 0 {
							from[i].After = places[c.User][known-1].Seq
						}
					}
					found := in.lanes(depth, from...)
					for _, c := range from {
						s, rest := found[c.User], places[c.User][min(skip, lengths[c.User]):]
						read := len(s.Places)
						if read > len(rest) || !slices.Equal(s.Places, rest[:read]) || s.More && read < depth || !s.More && read < len(rest) {
							t.Fatalf("of %d lanes to a depth of %d, %q past %d entries is %+v, but has %+v", count, depth, c.User, skip, s, rest)
						}
					}
				}
			}
		}
	})
}

func TestAQueuesFrontHidesNoHeadThatIsDueBeforeItsEnd(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server, 2).join(0, 1)
		in.pause("A")
		size := machine.Queue{Chore: attempt.ChoreCall, Destination: "A"}.Size()
		all := many(size+1, "", "%d")
		for _, a := range all {
			in.rows[a.Transfer] = attempt.Row{Destination: "A"}
		}
		entered := 0
		for _, count := range []int{1, size/4 - 1, size / 2, size/2 + 10, size + 1} {
			in.intake(all[entered:count]...)
			in.claim()
			entered = count
			front := in.queue("A")
			if len(front.Heads) > size || count < size/4 && !front.Until.IsZero() {
				t.Fatalf("the front of %d has %d heads, until %v", count, len(front.Heads), front.Until)
			}
			for _, e := range got(in.List(in.ctx(), ledger.Filter{}, ledger.Page{Limit: count})) {
				shown := slices.ContainsFunc(front.Heads, func(h machine.Head) bool { return h.Ref == e.Ref() && h.DueAt.Equal(e.DueAt) && h.User == e.User })
				if !shown && (front.Until.IsZero() || e.DueAt.Before(front.Until)) {
					t.Fatalf("the front of %d, until %v, hides a head that is due at %v", count, front.Until, e.DueAt)
				}
			}
		}
		in.resume("A")
		in.restart()
		equal(t, "the calls, of which many were due at one moment", len(in.run()), len(all))
	})
}

func TestChoresComeSoonestFirstFromTheOwnersPartitions(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server, 2)
		for _, id := range []string{"a", "b", "c", "d", "e", "f"} {
			in.intake(arrival(id, id, "move"))
		}
		equal(t, "those of both", headIDs(got(in.join(0, 1).owner.Chores(in.ctx(), attempt.ChoreCall, 5))), "a b c d e")
		want := slices.DeleteFunc(strings.Fields("a b c d e f"), func(user string) bool { return machine.Home(user, 2) != 1 })
		equal(t, "those of one", headIDs(in.join(1).chores(attempt.ChoreCall)), strings.Join(want, " "))
	})
}
