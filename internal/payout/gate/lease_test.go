package gate_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
)

func TestSlotsGoInEqualPartsToThoseWhoWantThem(t *testing.T) {
	for _, destination := range []string{gate.Whole, "A"} {
		w := newWorld(t, gate.Limits{MaxInFlight: 30})
		if destination != gate.Whole {
			w.limits = gate.Limits{MaxInFlight: 100, PerDestination: 30}
		}
		first := w.ask(1, destination, 100, 30)
		w.ask(2, destination, 100, 0)
		w.ask(3, destination, 4, 0)
		w.answer(paid, first...)
		w.ask(1, destination, 100, 13)
		w.ask(2, destination, 100, 13)
		w.ask(3, destination, 4, 4)
	}
}

func TestNoSlotIsKeptForAnInstanceThatWentQuiet(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30})
	first := w.ask(1, "", 30, 30)
	w.ask(2, "", 100, 0)
	w.answer(paid, first...)
	w.want(2, "", 0)
	w.ask(1, "", 100, 30)
}

func TestInstancesTakeTurnsAtASingleSlot(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 1})
	w.want(2, "", 5)
	w.want(1, "", 5)
	w.survey()
	a, b := gate.Holder(1), gate.Holder(2)
	if w.room(a).Free("", false, w.now) == 0 {
		a, b = b, a
	}
	for _, turn := range [][2]gate.Holder{{a, b}, {b, a}, {a, b}} {
		running := w.ask(turn[0], "", 5, 1)
		w.wait(time.Second)
		w.ask(turn[1], "", 5, 0)
		w.answer(paid, running...)
		w.ask(turn[0], "", 5, 0)
	}
}

func TestTheCallsOfAHolderThatIsGoneKeepTheirSlots(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30, PerDestination: 20})
	w.ask(1, "A", 15, 15)
	w.depose(1)
	w.ask(2, "A", 50, 5)
	w.ask(2, "B", 50, 10)
	w.wait(time.Minute)
	w.ask(2, "A", 50, 15)
}

func TestADestinationTakesNoMoreThanItsCap(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30, PerDestination: 20})
	w.ask(1, "A", 50, 20)
	w.ask(1, "B", 50, 10)
	if a, b := w.room(1).Full("A", false, w.now), w.room(1).Full("B", false, w.now); !a || b {
		t.Errorf("A is full: %t, B is full: %t, want only A", a, b)
	}
}

func TestNoSlotIsAskedForADestinationThatOthersHaveFilled(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 6, PerDestination: 3})
	w.ask(1, "A", 50, 3)
	w.ask(2, "A", 50, 0)
	if passing := w.room(2).Passing("A", 50); passing != 0 {
		t.Errorf("%d calls would pass, for which the holder keeps slots from the one whose calls hang", passing)
	}
}

// crowd has holders come, go, call and survey at random, with each survey in three parts.
type crowd struct {
	*world
	random  *rand.Rand
	surveys map[gate.Holder][]func()
	sendAts []time.Time
}

func (c *crowd) act(holder gate.Holder) {
	room, destination := c.room(holder), []string{"A", "B", "C"}[c.random.IntN(3)]
	switch choice := c.random.IntN(10); {
	case choice == 0:
		c.want(holder, destination, c.random.IntN(2)*c.random.IntN(12))
	case choice < 3 && len(c.running) > 0:
		c.answer(paid, c.running[c.random.IntN(len(c.running))])
	case choice < 6:
		if began := c.begin(holder, destination, false); began != nil {
			c.judge(began)
		}
	case len(c.surveys[holder]) > 0:
		c.surveys[holder][0]()
		c.surveys[holder] = c.surveys[holder][1:]
	default:
		var board gate.Board
		request := room.Request(c.due[holder], c.now)
		c.surveys[holder] = []func(){func() { board = c.deal(request) }, func() { room.Dealt(request, board, c.now) }}
	}
}

func (c *crowd) judge(began *call) {
	all, same := 0, 0
	for _, other := range c.running {
		if other.Deadline.After(c.now) {
			all++
		}
		if other.Deadline.After(c.now) && other.Destination == began.Destination {
			same++
		}
	}
	if all > c.limits.MaxInFlight || same > c.limits.PerDestination {
		c.t.Fatalf("%+v: %d calls run, and %d to one destination", c.limits, all, same)
	}
	if c.limits.Rate == 0 {
		return
	}
	spacing := time.Duration(float64(time.Second) / c.limits.Rate)
	if slices.ContainsFunc(c.sendAts, func(at time.Time) bool { return at.Sub(began.sendAt).Abs() < spacing }) {
		c.t.Fatalf("%+v: two calls share the tick at %s", c.limits, began.sendAt.Sub(origin))
	}
	c.sendAts = append(c.sendAts, began.sendAt)
}

func TestLeasesAndTicksKeepTheLimitsAndLeakNothing(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		limits := gate.Limits{MaxInFlight: 1 + random.IntN(10), Rate: []float64{0, 50, 1000}[seed%3]}
		limits.PerDestination = 1 + random.IntN(limits.MaxInFlight)
		c := crowd{world: newWorld(t, limits), random: random, surveys: map[gate.Holder][]func(){}}
		holders, last := []gate.Holder{1, 2, 3}, gate.Holder(3)
		for range 2000 {
			i := random.IntN(len(holders))
			if random.IntN(200) == 0 {
				last++
				c.depose(holders[i])
				holders[i] = last
			}
			c.act(holders[i])
			c.wait(time.Duration(random.IntN(2000)) * time.Microsecond)
		}

		// Once the others want nothing, one holder gets every slot and every tick.
		c.answer(paid, slices.Clone(c.running)...)
		for _, holder := range holders {
			for _, part := range c.surveys[holder] {
				part()
			}
			c.want(holder, "A", 0)
		}
		c.want(holders[0], "A", 100)
		c.survey()
		for _, lease := range c.board.Leases {
			if lease.Holder == holders[0] && (lease.Slots[gate.Whole].Has != limits.MaxInFlight || limits.Rate > 0 && lease.Ticks != ^uint64(0)) {
				t.Fatalf("seed %d, %+v: the only busy holder has %+v", seed, limits, lease)
			}
		}
		c.wait(time.Second)
		if c.room(holders[0]).SendAt(c.now).Sub(c.now) > gate.RateHorizon || c.begin(holders[0], "A", false) == nil {
			t.Fatalf("seed %d, %+v: the only busy holder has no room", seed, limits)
		}
	}
}
