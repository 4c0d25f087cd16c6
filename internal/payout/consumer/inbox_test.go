package consumer

import (
	"fmt"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/ledger"
)

// stocked returns an inbox with an offer for each of two partitions. Each has records at
// offsets 10, 11 and 13, and ends at 15, as if the other messages were not records.
func stocked(now time.Time) (*inbox, []*offer) {
	in := newInbox(&ownership{partitions: map[int]grant{}, changed: newSignal()})
	for partition := range 2 {
		owned := ledger.Ownership{Partition: partition, Fence: 1}
		in.owned.add(grant{Ownership: owned})
		in.held = append(in.held, &offer{
			Delivery: ledger.Delivery{Owned: owned, Arrivals: []ledger.Arrival{{Offset: 10}, {Offset: 11}, {Offset: 13}}, From: 10, Next: 15},
			rest:     make(chan ledger.Delivery, 1),
		})
	}
	in.fedAt = now
	return in, []*offer{in.held[0], in.held[1]}
}

func stepped(in *inbox, slots int, at time.Time) {
	in.filled(slots, at)
	in.settle(at)
}

func outline(deliveries ...ledger.Delivery) (text string) {
	for _, d := range deliveries {
		text += fmt.Sprintf("[%d: %d records, %d to %d]", d.Owned.Partition, len(d.Arrivals), d.From, d.Next)
	}
	return text
}

func wantBack(t *testing.T, offers []*offer, want string) {
	t.Helper()
	var got string
	for _, o := range offers {
		if len(o.rest) > 0 {
			got += outline(<-o.rest)
		}
	}
	if got != want {
		t.Errorf("given back: got %q, want %q", got, want)
	}
}

func TestAnOffsetMovesOnlyPastTheRecordsThatWereTaken(t *testing.T) {
	now := time.Now()
	in, offers := stocked(now)
	chosen := in.choose(5)
	if got, want := outline(chosen...), "[0: 3 records, 10 to 15][1: 2 records, 10 to 13]"; got != want || in.beyond(chosen) != 1 {
		t.Errorf("chose %s with %d beyond, want %s with 1", got, in.beyond(chosen), want)
	}
	in.entered(chosen, now)
	stepped(in, 5, now)
	wantBack(t, offers, "[0: 0 records, 15 to 15][1: 1 records, 13 to 15]")
}

func TestRecordsOfAFailedStepGoBackWhole(t *testing.T) {
	in, offers := stocked(time.Now())
	in.choose(4)
	in.clear()
	wantBack(t, offers, "[0: 3 records, 10 to 15][1: 3 records, 10 to 15]")
}

func TestAnOfferUnderAFormerFenceIsNotTaken(t *testing.T) {
	in, offers := stocked(time.Now())
	in.owned.add(grant{Ownership: ledger.Ownership{Partition: 0, Fence: 2}})
	if got, want := outline(in.choose(9)...), "[1: 3 records, 10 to 15]"; got != want {
		t.Errorf("chose %s, want %s", got, want)
	}
	wantBack(t, offers, "[0: 3 records, 10 to 15]")
}

func TestRecordsWaitInKafkaOnlyWhileTheEngineIsTheLimit(t *testing.T) {
	now := time.Now()
	in, offers := stocked(now)
	stepped(in, briskStep, now)
	stepped(in, 0, now.Add(pageLife/2))
	wantBack(t, offers, "")
	stepped(in, briskStep-1, now.Add(pageLife))
	wantBack(t, offers, "[0: 3 records, 10 to 15][1: 3 records, 10 to 15]")
}

func TestALedgerThatFillsEveryStepStillLetsRecordsIn(t *testing.T) {
	now := time.Now()
	in, offers := stocked(now)
	stepped(in, briskStep, now.Add(2*mostUnfed))
	wantBack(t, offers, "[0: 3 records, 10 to 15]")
	stepped(in, briskStep, now.Add(4*mostUnfed))
	wantBack(t, offers, "[1: 3 records, 10 to 15]")
}

func TestNoRecordWaitsInKafkaWhileAWritebackWaitsForIntake(t *testing.T) {
	now := time.Now()
	in, offers := stocked(now)
	in.hurry()()
	stepped(in, briskStep, now)
	wantBack(t, offers, "")
	in.hurry()
	stepped(in, briskStep, now)
	wantBack(t, offers, "[0: 3 records, 10 to 15][1: 3 records, 10 to 15]")
}
