package audit

import (
	"math/big"
	"time"

	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/transfer"
)

// Report is what an audit found.
type Report struct {
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Sum is the column that the tallies add up, or "".
	Sum string `json:"sum,omitempty"`

	// Transfers counts those that were compared from the ledger's side. Outcomes has each in one period only.
	Transfers int                       `json:"transfers"`
	Outcomes  map[transfer.State]*Tally `json:"outcomes"`
	// PaidStatuses counts the paid transfers by their rows' status.
	PaidStatuses map[string]int `json:"paid_statuses"`

	Discrepancies int `json:"discrepancies"`
	// Kinds has each kind that was looked for. Findings has the first of each.
	Kinds    map[Kind]*Tally `json:"kinds"`
	Findings []Finding       `json:"findings"`

	// OnTheirWay counts the rows whose records were found in the binlog or in Kafka.
	OnTheirWay int `json:"on_their_way"`
	// InGrace counts the rows that the application still has time to change.
	InGrace int `json:"in_grace"`
	// Undecided counts the rows that may or may not be discrepancies, and Why says what kept the audit from telling.
	Undecided int    `json:"undecided"`
	Why       string `json:"why,omitempty"`
}

// Finding is one discrepancy of one transfer.
type Finding struct {
	Kind       Kind   `json:"kind"`
	TransferID string `json:"transfer_id"`
	UserID     string `json:"user_id"`
	// Status is the row's, or "" if it is gone. State is the ledger's, or "" if that has no entry.
	Status string         `json:"status,omitempty"`
	State  transfer.State `json:"state,omitempty"`
	// Changed names the fields that differ from those sent.
	Changed []string `json:"changed,omitempty"`
	Fix     string   `json:"fix"`

	amounts amounts
}

// amounts are a transfer's values of the summed column. Either may be nil.
type amounts struct{ table, sent *big.Rat }

// Tally counts transfers. With a column to sum, it has what the table holds of it and what was sent.
type Tally struct {
	Count int  `json:"count"`
	Table *Sum `json:"table,omitempty"`
	Sent  *Sum `json:"sent,omitempty"`
}

func newTally(summed source.Field) *Tally {
	if summed.Key == "" {
		return &Tally{}
	}
	return &Tally{Table: &Sum{scale: summed.Scale}, Sent: &Sum{scale: summed.Scale}}
}

func (t *Tally) add(a amounts) {
	t.Count++
	if t.Table != nil {
		t.Table.add(a.table)
		t.Sent.add(a.sent)
	}
}
