package consumer

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/binlane/binlane/internal/payout/ledger"
)

const (
	// briskStep is how many slots a step must fill to show that the engine, and not the executor, is the limit.
	briskStep = 64
	// mostUnfed keeps a ledger that is full of retries from holding new records out for longer.
	mostUnfed = time.Second
)

// offer is a delivery that the engine may enter in its own commits, with the claims. The intake waits meanwhile.
type offer struct {
	ledger.Delivery
	rest chan ledger.Delivery
}

// inbox holds the offers, one for each partition. All but propose and hurry is for the engine's goroutine.
//
// A record that goes straight to a free slot costs the ledger a row write and a commit less
// than one that waits there first. So while the engine is the limit, it takes records only as
// fast as it has slots, and the others wait in Kafka. Otherwise the intakes enter them at their own speed.
type inbox struct {
	owned  *ownership
	offers chan *offer
	// awaited counts those that wait for intake to reach the topic's end.
	awaited atomic.Int32

	held []*offer
	// briskAt is the time of the last brisk step, and fedAt of the last that let records in.
	briskAt, fedAt time.Time
}

func newInbox(owned *ownership) *inbox { return &inbox{owned: owned, offers: make(chan *offer)} }

// propose is the intake's side. It returns what the engine has not entered.
func (in *inbox) propose(ctx context.Context, d ledger.Delivery) (rest ledger.Delivery, err error) {
	o := &offer{Delivery: d, rest: make(chan ledger.Delivery, 1)}
	for offers := in.offers; ; offers = nil {
		select {
		case offers <- o:
		case rest = <-o.rest:
			return rest, nil
		case <-ctx.Done():
			return d, ctx.Err()
		}
	}
}

// hurry lets the intakes go at their own speed until done is called.
func (in *inbox) hurry() (done func()) {
	in.awaited.Add(1)
	return func() { in.awaited.Add(-1) }
}

// choose returns the first records of the offers, up to room.
func (in *inbox) choose(room int) (deliveries []ledger.Delivery) {
	in.giveBack(func(o *offer) bool {
		owned, ok := in.owned.of(o.Owned.Partition)
		return !ok || owned != o.Owned
	})
	for _, o := range in.held {
		if room <= 0 {
			break
		}
		first, _ := split(o.Delivery, room)
		deliveries, room = append(deliveries, first), room-len(first.Arrivals)
	}
	return deliveries
}

// entered notes that the ledger has these of the chosen deliveries.
func (in *inbox) entered(deliveries []ledger.Delivery, now time.Time) {
	for _, d := range deliveries {
		in.fedAt = now
		o := in.held[slices.IndexFunc(in.held, func(o *offer) bool { return o.Owned == d.Owned })]
		_, o.Delivery = split(o.Delivery, len(d.Arrivals))
	}
}

// filled notes how many slots a step has filled.
func (in *inbox) filled(slots int, now time.Time) {
	if slots >= briskStep {
		in.briskAt = now
	}
}

// settle ends a step. It keeps the offers only if the engine is the limit.
func (in *inbox) settle(now time.Time) {
	in.giveBack(func(o *offer) bool {
		if now.Sub(in.fedAt) > mostUnfed {
			in.fedAt = now
			return true
		}
		return o.From == o.Next || in.awaited.Load() > 0 || now.Sub(in.briskAt) >= pageLife
	})
}

// clear gives all offers back.
func (in *inbox) clear() { in.giveBack(func(*offer) bool { return true }) }

func (in *inbox) giveBack(chosen func(*offer) bool) {
	in.held = slices.DeleteFunc(in.held, func(o *offer) bool {
		if !chosen(o) {
			return false
		}
		o.rest <- o.Delivery
		return true
	})
}

// beyond counts the records on offer that are not in the chosen deliveries.
func (in *inbox) beyond(chosen []ledger.Delivery) (records int) {
	for _, o := range in.held {
		records += len(o.Arrivals)
	}
	for _, d := range chosen {
		records -= len(d.Arrivals)
	}
	return records
}

// split parts a delivery before its record number count.
func split(d ledger.Delivery, count int) (first, rest ledger.Delivery) {
	first, rest = d, ledger.Delivery{Owned: d.Owned, From: d.Next, Next: d.Next}
	if count < len(d.Arrivals) {
		first.Arrivals, rest.Arrivals = d.Arrivals[:count], d.Arrivals[count:]
		first.Next, rest.From = rest.Arrivals[0].Offset, rest.Arrivals[0].Offset
	}
	return first, rest
}
