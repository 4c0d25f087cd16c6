package target

import (
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/binlane/binlane/internal/route/feed"
)

func sift(records ...*record) []*record {
	p := repeats{fronts: []Front{{}}}
	return slices.DeleteFunc(slices.Clone(records), func(r *record) bool { return !p.fresh(r) })
}

func TestBatchesThatWereSentAgainAreLeftOut(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		var history, sent []*record
		for n := range rapid.IntRange(1, 20).Draw(t, "steps") {
			op := rapid.SampledFrom([]feed.Op{feed.OpUpdate, feed.OpRead}).Draw(t, "op")
			for _, key := range rapid.SliceOfNDistinct(rapid.IntRange(0, 3), 1, map[feed.Op]int{feed.OpUpdate: 1, feed.OpRead: 3}[op], rapid.ID).Draw(t, "keys") {
				r := keyed(op, strconv.Itoa(key), n)
				history, sent = append(history, r), append(sent, r)
			}
			from := rapid.IntRange(0, len(history)).Draw(t, "from")
			sent = append(sent, history[from:rapid.IntRange(from, len(history)).Draw(t, "to")]...)
		}
		equal(t, "delivered", sift(sent...), history)
	})
}

func TestAnOvertakenRowIsDeliveredAndItsKeyEndsAtTheLatest(t *testing.T) {
	t.Parallel()
	a, b, row := changed("a", 8).in(1), changed("b", 9).in(1), found("a", 5).in(2)
	equal(t, "delivered", sift(a, b, row, a, b, a), []*record{a, b, row, a})
}

func TestOnlyARowThatALaterTurnOvertookIsLeftOut(t *testing.T) {
	t.Parallel()
	row, change := found("a", 5).in(2), changed("a", 8).in(2)
	equal(t, "after a thaw", sift(row, change, found("a", 3).in(1), found("b", 7).in(1)), []*record{row, change})
	others := []*record{change, found("b", 8).in(1), found("c", 7), found("a", 9).in(1), found("b", 9).in(1), changed("a", 10).in(1)}
	equal(t, "those that are no older, or have no turn", sift(others...), others)
}

func TestRepeatsRememberABoundedNumberOfRows(t *testing.T) {
	t.Parallel()
	p := repeats{fronts: []Front{{Newest: version(2)}}}
	for key := range 2*remembered + 1 {
		p.fresh(found(strconv.Itoa(key), 1))
	}
	equal(t, "rows", len(p.rows.young)+len(p.rows.old), remembered+1)
	equal(t, "keys", len(p.setBack.young)+len(p.setBack.old), remembered+1)
	equal(t, "a recent row is new", p.fresh(found(strconv.Itoa(remembered), 1)), false)
}
