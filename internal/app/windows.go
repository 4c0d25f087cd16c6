package app

import (
	"context"
	"slices"

	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/report/trace"
)

// spellWindows is for a report, which must be made whatever is wrong. So it leaves the destinations as they were typed
// if the table is nil, or cannot have one of them.
func spellWindows(table *source.Table, typed calendar.Calendar) calendar.Calendar {
	if table == nil {
		return typed
	}
	if spelled, err := typed.Spelled(table.Destination); err == nil {
		return spelled
	}
	return typed
}

// windowsInForce are those of limitsInForce, as the table spells them. A consumer has done that itself.
func (p *pipeline) windowsInForce(table *source.Table) calendar.Calendar {
	if p.consumer.Load() != nil {
		return p.limitsInForce().Closed
	}
	return spellWindows(table, p.limitsInForce().Closed)
}

// tableForWindows returns nil unless a window names a destination, and the table can be opened at once.
func (r *Reader) tableForWindows(ctx context.Context) *source.Table {
	named := slices.ContainsFunc(limits(r.config).Closed, func(w calendar.Window) bool { return w.Destination != gate.Whole })
	if r.table == nil && named {
		ctx, cancel := context.WithTimeout(ctx, trace.Timeout)
		defer cancel()
		r.table, _ = r.findTable(ctx) // the status says what is wrong with the source
	}
	return r.table
}
