package machine

import (
	"iter"

	"github.com/binlane/binlane/internal/payout/attempt"
)

// A lane has up to mostPlaces in memory. When many are read at once, each gets leastDepth.
const mostPlaces, leastDepth = 256, 4

// lane is what a book knows of a user's entries that are in the lane. The zero lane knows nothing.
type lane struct {
	// places are the first ones. Some may have left the lane since.
	places []Place
	// after is the last that was among them, and whole means that there is no later one.
	after uint64
	whole bool
	// unstored are those that joined in this step, and are not among places.
	unstored []Place
	// waitedFor is for the next head, from the one that has just left.
	waitedFor []string
}

func (b *Book) lane(user string) *lane {
	l := b.lanes[user]
	if l == nil {
		l = &lane{}
		b.lanes[user] = l
	}
	return l
}

func (b *Book) join(e *attempt.Entry) {
	l := b.lane(e.User)
	l.whole = l.whole && len(l.places) < mostPlaces
	if l.whole {
		b.place(l, Place{Ref: e.Ref()})
	} else {
		l.unstored = append(l.unstored, Place{Ref: e.Ref()})
	}
	b.unled = append(b.unled, e.User)
}

func (b *Book) place(l *lane, places ...Place) {
	for _, p := range places {
		l.places, l.after = append(l.places, p), p.Seq
		b.places++
	}
}

func (b *Book) extend(c Cursor, s Stretch) {
	l := b.lane(c.User)
	b.place(l, s.Places...)
	l.whole = !s.More
	if l.whole {
		b.place(l, l.unstored...)
		l.unstored = nil
	}
}

// handOn notes whose windows the entries behind e have waited for, since their age does not count that time.
func (b *Book) handOn(e *attempt.Entry) {
	if waitedFor := b.rules.Successor(e); len(waitedFor) > 0 {
		b.lane(e.User).waitedFor = waitedFor
	}
}

// Lead gives a head to each lane that the changes have left without one. Each of its Wants must be learned before the next.
func (b *Book) Lead() iter.Seq[Wants] {
	return func(yield func(Wants) bool) {
		for lacking := b.lead(); !lacking.empty() && yield(lacking.Wants); {
			lacking = b.lead()
		}
	}
}

// lead does what it can, and returns what it lacks for the other lanes.
func (b *Book) lead() *list {
	lacking, users := b.newList(), b.unled
	b.unled = nil
	for _, user := range users {
		if !b.leadLane(user, lacking) {
			b.unled = append(b.unled, user)
		}
	}
	return lacking
}

func (b *Book) leadLane(user string, lacking *list) (done bool) {
	l := b.lane(user)
	for len(l.places) > 0 {
		first := &l.places[0]
		if !b.knows(first.Transfer) {
			if !first.Head {
				lacking.transfer(first.Transfer)
			}
			return first.Head
		}
		if e := b.entry(first.Ref); e != nil && e.InLane() {
			if e.Chore == attempt.ChoreNone {
				b.change(func() { e.Chore, e.WaitedFor = attempt.ChoreCall, l.waitedFor }, e)
			}
			first.Head, l.waitedFor = true, nil
			return true
		}
		l.places = l.places[1:]
		b.places--
	}
	lacking.lane(user, 1)
	if l.whole {
		l.waitedFor = nil
	}
	return l.whole
}
