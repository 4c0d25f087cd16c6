package trace

import (
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/diagnosis"
)

// usualLag is how far a relay that keeps up may seem to be behind.
const usualLag = 3 * time.Second

// booked returns the waits of a row that the scheduler is to move.
func (f *facts) booked() []Wait {
	due := when(f.row.Due, f.now)
	absent := f.absent(diagnosis.RoleScheduler)
	switch {
	case f.row.Due.IsZero():
		return []Wait{{Cause: CauseRow, Detail: "it is booked with no due time that can be read, so it never falls due"}}
	case f.row.Due.After(f.now):
		return append([]Wait{{Cause: CauseNotDue, Detail: "it is booked for " + due}}, absent...)
	case absent != nil:
		absent[0].Detail = "it fell due at " + due + ", but " + absent[0].Detail
		return absent
	}
	detail := "it fell due at " + due + ", and the scheduler has not moved it yet, as happens in a spike, or while this row or an earlier one of its user is locked"
	return append([]Wait{{Cause: CauseScheduler, Detail: detail}}, f.faults(diagnosis.RoleScheduler)...)
}

// unseen returns the waits of a row in the trigger status whose record the ledger lacks: where that is, and what it will meet.
func (f *facts) unseen() []Wait {
	blocked, slowed := f.gates(nil)
	if f.place.Head != nil {
		blocked = append(blocked, f.behind())
	}
	s, relay := f.searched, f.relay()
	switch {
	case s != nil && s.record != nil:
		detail := fmt.Sprintf("its record waits in Kafka, in partition %d at offset %d, behind %s", s.record.Partition, s.record.Offset, count(s.record.Offset-s.from, "record"))
		if f.lacks(diagnosis.RoleConsumer) {
			detail += ", and no consumer is running"
		}
		return slices.Concat([]Wait{{Cause: CauseKafka, Detail: detail}}, blocked, slowed)
	case s == nil && !f.noKafka:
		relay = append(relay, Wait{Cause: CauseRelay, Detail: "its row moved while it was being traced"})
	case s == nil:
		relay = append(relay, Wait{Cause: CauseKafka, Detail: "Kafka cannot be read, and its record has to come through there"})
	case s.unsearched > 0:
		relay = append(relay, Wait{Cause: CauseKafka, Detail: fmt.Sprintf("its record may be among the last %d of the %d that wait in Kafka's partition %d, which were not searched",
			s.unsearched, s.end-s.from, s.partition)})
		return slices.Concat(relay, blocked, slowed)
	case len(relay) == 0:
		relay = append(relay, Wait{Cause: CauseUnlogged, Detail: "the relay has caught up and Kafka has no record of it, so unless it moved just now, its move was never logged",
			Fixes: f.Offer("to publish the rows that are in the trigger status; it is safe at any time", "sweep")})
	}
	return append(relay, blocked...)
}

// relay returns what keeps a logged move from being published. It is empty only if the relay is known to have caught up.
func (f *facts) relay() []Wait {
	waits := f.absent(diagnosis.RoleRelay)
	switch lag := f.report.LagSeconds; {
	case f.relayAt.Gap != nil:
		gap := diagnosis.Gap(f.relayAt.Checkpoint.Position, f.relayAt.Gap, f.SweepOnGap)
		gap.Detail = "the relay is halted by a " + gap.Detail
		return append([]Wait{f.waitFor(CauseGap, gap)}, waits...)
	case waits != nil:
		return waits
	case lag == nil:
		waits = []Wait{{Cause: CauseRelay, Detail: "it is not known how far the relay has read"}}
	case *lag > usualLag.Seconds():
		waits = []Wait{{Cause: CauseRelay, Detail: "the relay is " + span(time.Duration(*lag)*time.Second) + " behind the binlog"}}
	}
	return append(waits, f.faults(diagnosis.RoleRelay)...)
}
