package target

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/binlane/binlane/internal/route"
)

func TestAPartBehavesAsASetOfOffsets(t *testing.T) {
	t.Parallel()
	const end = 40
	rapid.Check(t, func(t *rapid.T) {
		var part Part
		var delivered [end + 1]bool
		t.Repeat(map[string]func(*rapid.T){
			"a runner saves": func(t *rapid.T) {
				through := rapid.Int64Range(0, end).Draw(t, "through")
				var pending []int64
				for offset := range through {
					delivered[offset] = delivered[offset] || rapid.Bool().Draw(t, "delivered")
					if !delivered[offset] {
						pending = append(pending, offset)
					}
				}
				part = part.after(through, pending)
			},
			"an operator skips": func(t *rapid.T) {
				if offset := rapid.Int64Range(0, end).Draw(t, "offset"); offset < part.Next {
					part, delivered[offset] = part.without(offset, offset+1), true
				}
			},
			"": func(t *rapid.T) {
				var first, count int64
				for offset := int64(end); offset >= 0; offset-- {
					if !delivered[offset] {
						first, count = offset, count+1
					}
					equal(t, "the first that is left", part.first(offset), first)
				}
				equal(t, "the backlog", (&Progress{Partitions: []Part{part}}).Backlog([]int64{end + 1}), count)
			},
		})
	})
}

func TestProgressIsFittedToTheTopic(t *testing.T) {
	t.Parallel()
	was := Part{Next: 10, Left: []Range{{4, 7}}, Front: Front{Newest: "v"}}
	for name, c := range map[string]struct {
		id           string
		starts, ends []int64
		want         []Part
		lost         bool
	}{
		"only delivered records are gone": {"a", []int64{4}, []int64{10}, []Part{was}, false},
		"the broker has no ids":           {"", []int64{0}, []int64{10}, []Part{was}, false},
		"a partition was added":           {"a", []int64{0, 0}, []int64{10, 3}, []Part{was, {}}, false},
		"one that was left is gone":       {"a", []int64{5}, []int64{10}, []Part{{10, []Range{{5, 7}}, was.Front}}, true},
		"unread ones are gone":            {"a", []int64{12}, []int64{20}, []Part{{12, nil, was.Front}}, true},
		"the end went back":               {"a", []int64{2}, []int64{9}, []Part{{Next: 9, Left: was.Left}}, true},
		"it is another topic":             {"b", []int64{0}, []int64{20}, []Part{{}}, true},
	} {
		p := Progress{TopicID: "a", Partitions: []Part{was}}
		equal(t, name+": lost", p.fit(c.id, c.starts, c.ends), c.lost)
		equal(t, name, p.Partitions, c.want)
	}
}

func TestOnlyALossThatTheRouteMakesUpForIsForgotten(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		start int64
		lost  *int
	}{"the end went back": {0, nil}, "retention took records too": {5, new(0)}} {
		p := Progress{TopicID: "a", Partitions: []Part{{Next: 10, Left: []Range{{4, 7}}}}}
		p.follow(route.Note{}, "a", []int64{c.start}, []int64{8})
		equal(t, name+": before", p.Lost, new(0))
		p.follow(route.Note{Loss: route.Loss{Number: 1, From: []int64{6}}}, "a", []int64{c.start}, []int64{20})
		equal(t, name+": after", p.Lost, c.lost)
		equal(t, name, p.Partitions, []Part{{Next: 6, Left: []Range{{max(4, c.start), 6}}}})
	}
}
