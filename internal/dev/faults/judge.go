package faults

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
)

// row is a transfer as the application's table has it.
type row struct {
	id, user, status string
	// cancelled is set with the status, but binlane never writes it.
	cancelled bool
}

const unfinishedRows = "status IN ('DELAY', 'PREPARATION', 'PROCESSING')"

// readTable returns rows in the order in which each user's must be paid.
func (p *pipeline) readTable(ctx context.Context, condition string) (table []row, err error) {
	rows, err := p.db.QueryContext(ctx, "SELECT id, user_id, status, cancelled FROM "+p.table+" WHERE "+condition+" ORDER BY id")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var r row
		if err := rows.Scan(&r.id, &r.user, &r.status, &r.cancelled); err != nil {
			return nil, err
		}
		table = append(table, r)
	}
	return table, rows.Err()
}

// verdict is what the bank's history and the table say.
type verdict struct {
	Calls     int `json:"calls"`
	Paid      int `json:"paid"`
	Rejected  int `json:"rejected"`
	Cancelled int `json:"cancelled"`

	Lost       int `json:"lost"`
	PaidTwice  int `json:"paid_twice"`
	OutOfOrder int `json:"out_of_order"`
	Overlaps   int `json:"overlaps"`
	// PaidUnasked counts payments of transfers that were cancelled or never booked.
	PaidUnasked  int `json:"paid_unasked"`
	KeyConflicts int `json:"key_conflicts"`
	// WrongStatus counts rows whose status is not what became of them.
	WrongStatus  int `json:"wrong_status"`
	PeakInFlight int `json:"peak_in_flight"`
	// Example names one transfer that is wrong.
	Example string `json:"example,omitempty"`
}

func judge(booked int, table []row, b *bank.Bank) verdict {
	calls := b.Calls()
	called := map[string]bool{}
	for _, call := range calls {
		called[call.TransferID] = true
	}
	v := verdict{Calls: len(calls), Lost: booked - len(table), PeakInFlight: peakInFlight(calls)}
	expected := map[string][]string{}
	for _, r := range table {
		want := "DONE"
		switch {
		case r.cancelled:
			v.Cancelled++
			want = "CANCELLED"
		case rejects(r.id) && called[r.id]:
			v.Rejected++
			want = "FAILED"
		default:
			expected[r.user] = append(expected[r.user], r.id)
		}
		if r.status != want {
			v.WrongStatus++
			v.Example = fmt.Sprintf("transfer %s is %s, not %s", r.id, r.status, want)
		}
	}
	audit := b.Audit(expected)
	v.Paid, v.Lost, v.PaidTwice, v.OutOfOrder = audit.Paid, v.Lost+audit.Lost, audit.PaidTwice, audit.OutOfOrder
	v.Overlaps, v.PaidUnasked, v.KeyConflicts = audit.Overlaps, audit.Unexpected, audit.KeyConflicts
	v.Example = cmp.Or(audit.Example, v.Example)
	return v
}

// peakInFlight leaves out the calls that outlasted their timeout, since binlane frees their slots.
func peakInFlight(calls []bank.Entry) (peak int) {
	var ends []time.Time
	for _, call := range calls {
		if !call.Ended.IsZero() && call.Ended.Sub(call.At) < callTimeout {
			ends = append(slices.DeleteFunc(ends, func(end time.Time) bool { return !end.After(call.At) }), call.Ended)
			peak = max(peak, len(ends))
		}
	}
	return peak
}

// unexplained returns the unfinished rows that are neither in doubt nor behind one of their user's that is.
func unexplained(unfinished []row, doubts []entry) (stray []row) {
	held := map[string]bool{}
	for _, r := range unfinished {
		held[r.user] = held[r.user] || slices.ContainsFunc(doubts, func(e entry) bool { return e.Transfer == r.id })
		if !held[r.user] {
			stray = append(stray, r)
		}
	}
	return stray
}
