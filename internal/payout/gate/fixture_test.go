package gate_test

import (
	"cmp"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
)

// A call's deadline is a second more after its claim.
const timeout = 19 * time.Second

var origin = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// world is a board and its holders' rooms.
type world struct {
	t      *testing.T
	limits gate.Limits
	now    time.Time
	board  gate.Board
	rooms  map[gate.Holder]*gate.Room
	// due is what each holder has waiting, by gate.
	due map[gate.Holder]map[string]int
	// running are the calls that the ledger has as such.
	running []*call
	claims  uint64
}

type call struct {
	gate.Event
	sendAt time.Time
}

func newWorld(t *testing.T, limits gate.Limits) *world {
	return &world{t: t, limits: limits, now: origin, rooms: map[gate.Holder]*gate.Room{}, due: map[gate.Holder]map[string]int{}}
}

func (w *world) room(holder gate.Holder) *gate.Room {
	if w.rooms[holder] == nil {
		w.rooms[holder] = gate.NewRoom(holder, w.limits, origin)
	}
	return w.rooms[holder]
}

func (w *world) holders() []gate.Holder { return slices.Sorted(maps.Keys(w.rooms)) }

// depose ends a holder. Its calls run on.
func (w *world) depose(holder gate.Holder) { delete(w.rooms, holder) }

func (w *world) deal(r gate.Request) gate.Board {
	running := gate.Running{}
	for _, c := range w.running {
		if c.Deadline.After(w.now) {
			running.Add(gate.HolderOf(c.Claim), c.Destination, 1)
		}
	}
	w.board.Deal(r, w.holders(), running, w.now)
	leased := 0
	for _, lease := range w.board.Leases {
		leased += lease.AnyDestination
	}
	if leased > cmp.Or(w.limits.PerDestination, w.limits.MaxInFlight) {
		w.t.Fatalf("%+v: the leases have %d slots at any one destination", w.limits, leased)
	}
	return w.board.Clone()
}

// survey has all holders deal until each has heard of the others.
func (w *world) survey() {
	for range 4 {
		for _, holder := range w.holders() {
			request := w.rooms[holder].Request(w.due[holder], w.now)
			w.rooms[holder].Dealt(request, w.deal(request), w.now)
		}
	}
}

// want sets how many calls a holder has waiting, all for one destination.
func (w *world) want(holder gate.Holder, destination string, count int) {
	w.room(holder)
	w.due[holder] = map[string]int{destination: count, gate.Whole: count}
}

// begin returns nil if the call has no room.
func (w *world) begin(holder gate.Holder, destination string, repeat bool) *call {
	room := w.room(holder)
	if room.Free(destination, repeat, w.now) == 0 {
		return nil
	}
	w.claims++
	c := &call{sendAt: room.SendAt(w.now), Event: gate.Event{
		Kind: gate.Began, Destination: destination, At: w.now, Claim: uint64(holder)<<32 | w.claims,
		Repeat: repeat, Deadline: w.now.Add(timeout + time.Second),
	}}
	room.Begin(c.Event, c.sendAt)
	w.running = append(w.running, c)
	return c
}

// ask has a holder ask for count new calls, and fails unless it gets want. The rest go on waiting.
func (w *world) ask(holder gate.Holder, destination string, count, want int) (calls []*call) {
	w.t.Helper()
	w.want(holder, destination, count)
	w.survey()
	for range count {
		if c := w.begin(holder, destination, false); c != nil {
			calls = append(calls, c)
		}
	}
	if len(calls) != want {
		w.t.Fatalf("holder %d got %d of %d calls to %q, want %d", holder, len(calls), count, destination, want)
	}
	w.want(holder, destination, count-want)
	return calls
}

type outcome int

const (
	paid outcome = iota
	refused
	unknown
)

func (w *world) answer(o outcome, calls ...*call) {
	for _, c := range calls {
		e := gate.Event{Kind: gate.Failed, Destination: c.Destination, At: w.now, Claim: c.Claim, Doubt: o == unknown, News: !c.Repeat, Timeout: timeout}
		if o == paid {
			e.Kind = gate.Ended
		}
		if o != unknown {
			w.running = slices.DeleteFunc(w.running, func(other *call) bool { return other == c })
		}
		if room := w.rooms[gate.HolderOf(c.Claim)]; room != nil {
			room.End(c.Destination, o == unknown, c.Deadline)
			room.Tell(e)
		}
	}
}

func (w *world) wait(d time.Duration) { w.now = w.now.Add(d) }
