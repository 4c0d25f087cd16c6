package status

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

// Counts are the transfers that have not ended, by where they are.
type Counts struct {
	// Total is the sum of the next six.
	Total int64 `json:"total"`
	// InKafka counts the records that are not taken in yet.
	InKafka  *int64 `json:"in_kafka"`
	Waiting  int64  `json:"waiting"`
	Sending  int64  `json:"sending"`
	Accepted int64  `json:"accepted"`
	InDoubt  int64  `json:"in_doubt"`
	Held     int64  `json:"held"`
	// Complete is false if more may wait than was counted.
	Complete bool `json:"complete"`
}

// Backlog counts what has not ended.
type Backlog struct {
	Counts
	// Uncounted says why the counts are not complete.
	Uncounted string `json:"uncounted,omitempty"`
	// Flowing counts what only waits for its turn. It is nil if too much is kept back to be counted.
	Flowing  *int64   `json:"flowing"`
	KeptBack KeptBack `json:"kept_back"`
}

// MarshalJSON keeps a script that waits for a total of 0 from taking an unknown backlog for an empty one.
func (b Backlog) MarshalJSON() ([]byte, error) {
	type members Backlog
	if b.Complete || b.Total > 0 {
		return json.Marshal(members(b))
	}
	return json.Marshal(struct {
		Total *int64 `json:"total"`
		members
	}{members: members(b)})
}

// KeptBack counts the transfers that no pace drains. A transfer waits for whatever its lane's head waits for.
type KeptBack struct {
	Total    int64 `json:"total"`
	Operator int64 `json:"operator"`
	Pause    int64 `json:"pause"`
	Window   int64 `json:"window"`
	// Outage is a tripped breaker, an executor or a Kafka that cannot be reached, or the lack of a consumer.
	Outage int64 `json:"outage"`
	// Answer is a call that is accepted, in doubt, or being made again.
	Answer  int64 `json:"answer"`
	Backoff int64 `json:"backoff"`
}

// Cause is one of the things that keep transfers back.
type Cause struct {
	// Name is the member of KeptBack, and Awaited completes "they wait for".
	Name, Awaited string
	Transfers     int64
}

// Causes lists them all.
func (k KeptBack) Causes() []Cause {
	return []Cause{
		{"operator", "an operator", k.Operator},
		{"pause", "a pause to end", k.Pause},
		{"window", "a window to end", k.Window},
		{"outage", "an outage to end", k.Outage},
		{"answer", "the payment service's answer", k.Answer},
		{"backoff", "another try", k.Backoff},
	}
}

func (f *facts) counts() Counts {
	n := f.census.Counts
	c := Counts{
		Waiting: n[transfer.StateWaiting], Sending: n[transfer.StateSending], Accepted: n[transfer.StateAccepted],
		InDoubt: n[transfer.StateInDoubt], Held: n[transfer.StateHeld], Complete: f.uncounted() == "",
	}
	c.Total = c.Waiting + c.Sending + c.Accepted + c.InDoubt + c.Held
	if f.unread != nil {
		c.InKafka = &f.unread.records
		c.Total += f.unread.records
	}
	return c
}

// uncounted says why there may be transfers that are neither in the ledger nor counted in Kafka, or is "".
func (f *facts) uncounted() string {
	switch {
	case f.unread == nil:
		return "Kafka cannot be asked what it has"
	case f.live.Gap != nil || f.pinned.Wanted != 0:
		return "the relay is halted"
	case f.heartbeats.running(diagnosis.RoleRelay) == 0:
		return "no relay is running"
	case f.heartbeats.lag(f.live.SavedAt, f.census.Now) >= smallLag:
		return "the relay is behind"
	case f.Schedules && f.heartbeats.running(diagnosis.RoleScheduler) == 0:
		return "no scheduler is running"
	}
	return ""
}

// readStalls needs the standing, and the windows that are in force.
func (f *facts) readStalls(ctx context.Context, l *ledger.Ledger) (err error) {
	named := slices.Concat(slices.Collect(maps.Keys(f.standing.Destinations)), f.Closed.Destinations())
	shut := slices.DeleteFunc(named, func(name string) bool {
		state, _ := f.ownState(name)
		return name == gate.Whole || state == DestinationOpen
	})
	whole := false
	f.stalled, whole, err = l.Stalls(ctx, shut)
	f.stalledUncounted = !whole
	return err
}

func (f *facts) backlog(pauses []Pause) *Backlog {
	b := &Backlog{Counts: f.counts(), Uncounted: f.uncounted()}
	k := &b.KeptBack
	byState := map[DestinationState]*int64{DestinationPaused: &k.Pause, DestinationClosed: &k.Window, DestinationTripped: &k.Outage}
	// all is the count for what keeps every call back, or nil.
	state, _ := f.ownState(gate.Whole)
	all := byState[state]
	switch {
	case f.standing.Stopped:
		all = &k.Operator
	case all == nil && f.executes() && f.cannotCall(pauses):
		all = &k.Outage
	}
	keep := func(count *int64, transfers int64) {
		transfers = min(transfers, b.Total-k.Total) // the lanes were counted a moment before the total
		*count += transfers
		k.Total += transfers
	}
	for _, s := range f.stalled {
		state, _ := f.ownState(s.Destination)
		switch {
		case s.Stall == ledger.StallDecision:
			keep(&k.Operator, s.Entries)
		case s.Stall == ledger.StallAnswer:
			keep(&k.Answer, s.Entries)
		case byState[state] != nil:
			keep(byState[state], s.Entries)
		case s.Stall == ledger.StallBackoff && all == nil:
			keep(&k.Backoff, s.Entries)
		}
	}
	if f.stalledUncounted && !f.outlook.Moving {
		keep(&k.Operator, max(0, b.Waiting+b.InDoubt+b.Held-k.Total))
	}
	if all != nil {
		keep(all, b.Total-k.Total)
	}
	if !f.stalledUncounted || !f.outlook.Moving || all != nil {
		b.Flowing = new(b.Total - k.Total)
	}
	return b
}

// cannotCall reports whether no process is able to make a call. None leaves unless Kafka witnesses it.
func (f *facts) cannotCall(pauses []Pause) bool {
	unreachable := 0
	for _, p := range pauses {
		if p.Reason == diagnosis.NameUnreachable {
			unreachable++
		}
	}
	return unreachable >= f.heartbeats.running(diagnosis.RoleConsumer) || f.kafkaErr != nil && !errors.Is(f.kafkaErr, errNotAsked)
}

// drain is for what flows. It gives no estimate for a backlog of unknown size, nor if all of it is kept back.
func drain(b *Backlog, perSecond float64) *float64 {
	switch {
	case !b.Complete || b.Flowing == nil:
		return nil
	case b.Total == 0:
		return new(0.0)
	case *b.Flowing == 0 || perSecond == 0:
		return nil
	}
	return new(rounded(float64(*b.Flowing) / perSecond))
}
