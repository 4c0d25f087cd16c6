package bank

import (
	"fmt"
	"maps"
	"slices"
)

// Report compares the history with what should have been paid. A clean one equals
// Report{Paid: n}.
type Report struct {
	Paid         int // expected transfers that were paid
	Lost         int // expected transfers that were not
	PaidTwice    int // transfers paid more than once
	OutOfOrder   int // transfers first paid after one that their user expected later
	Unexpected   int // transfers paid that were not expected of that user
	Overlaps     int // calls that arrived while their user had one running
	KeyConflicts int // calls that reused a key with another body

	// Example names one transfer that is wrong, if any is.
	Example string
}

// OK reports whether nothing is wrong.
func (r Report) OK() bool { return r == Report{Paid: r.Paid} }

// String gives every count on one line.
func (r Report) String() string {
	text := fmt.Sprintf("%d paid, %d lost, %d paid twice, %d out of order, %d unexpected, %d overlaps, %d key conflicts",
		r.Paid, r.Lost, r.PaidTwice, r.OutOfOrder, r.Unexpected, r.Overlaps, r.KeyConflicts)
	if r.Example != "" {
		text += "; for example, " + r.Example
	}
	return text
}

type userTransfer struct{ user, id string }

func (r *Report) count(counter *int, transfer userTransfer, problem string) {
	*counter++
	if r.Example == "" {
		r.Example = fmt.Sprintf("transfer %s of user %s was %s", transfer.id, transfer.user, problem)
	}
}

// Audit judges the history. expected maps each user id to the ids of the transfers
// that should have been paid, in order.
func (b *Bank) Audit(expected map[string][]string) Report {
	unpaid := map[userTransfer]int{} // each one's place in its user's order
	for user, ids := range expected {
		for place, id := range ids {
			unpaid[userTransfer{user, id}] = place
		}
	}

	report := Report{Overlaps: b.Overlaps(), KeyConflicts: b.KeyConflicts()}
	timesPaid := map[string]int{} // by transfer id
	furthest := map[string]int{}  // the latest place paid, by user id
	for _, payment := range b.Payments() {
		transfer := userTransfer{payment.UserID, payment.TransferID}
		timesPaid[transfer.id]++
		if timesPaid[transfer.id] == 2 {
			report.count(&report.PaidTwice, transfer, "paid twice")
		}
		place, due := unpaid[transfer]
		if !due {
			if timesPaid[transfer.id] == 1 {
				report.count(&report.Unexpected, transfer, "paid but not expected")
			}
			continue
		}
		delete(unpaid, transfer)
		report.Paid++
		if place < furthest[transfer.user] {
			report.count(&report.OutOfOrder, transfer, "paid after transfer "+expected[transfer.user][furthest[transfer.user]])
		}
		furthest[transfer.user] = max(furthest[transfer.user], place)
	}

	for _, user := range slices.Sorted(maps.Keys(expected)) {
		for _, id := range expected[user] {
			if _, lost := unpaid[userTransfer{user, id}]; lost {
				report.count(&report.Lost, userTransfer{user, id}, "never paid")
			}
		}
	}
	return report
}
