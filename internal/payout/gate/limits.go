package gate

import (
	"cmp"

	"github.com/binlane/binlane/internal/payout/calendar"
)

// Limits hold across all of a pipeline's instances. Their JSON form is stored with each lease.
type Limits struct {
	MaxInFlight int `json:"max_in_flight,omitzero"`
	// PerDestination is 0 for no limit.
	PerDestination int `json:"per_destination,omitzero"`
	// Rate is in calls a second; 0 is no limit.
	Rate float64 `json:"rate,omitzero"`
	// Closed is not shared: each instance keeps its own windows.
	Closed calendar.Calendar `json:"-"`
}

func (l Limits) of(name string) int {
	if name == Whole {
		return l.MaxInFlight
	}
	return l.ofDestination()
}

func (l Limits) ofDestination() int { return lower(l.PerDestination, l.MaxInFlight) }

// lower returns the stricter of two limits, of which 0 is none.
func lower[T int | float64](a, b T) T { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// Strictest returns the limits that hold while the holders' differ: of each kind, the lowest. Without leases they are zero.
func Strictest(leases []Lease) (all Limits) {
	for _, l := range leases {
		all.MaxInFlight = lower(all.MaxInFlight, l.Limits.MaxInFlight)
		all.PerDestination = lower(all.PerDestination, l.Limits.PerDestination)
		all.Rate = lower(all.Rate, l.Limits.Rate)
	}
	return all
}
