package app

import (
	"context"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/beat"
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

// tableForDestinations returns nil unless transfers have destinations, and the table can be opened at once.
func (r *Reader) tableForDestinations(ctx context.Context) *source.Table {
	if r.table == nil && r.config.Source.Columns.Destination != "" {
		ctx, cancel := context.WithTimeout(ctx, trace.Timeout)
		defer cancel()
		r.table, _ = r.findTable(ctx) // the status says what is wrong with the source
	}
	return r.table
}

// recheckWindows is how soon the table is read again while a window's destination has not been seen in it.
const recheckWindows = time.Minute

// watchWindows warns of a window that may be misspelled. Once it has seen each destination, it reads the table only after a reload.
func (p *process) watchWindows(ctx context.Context) {
	var (
		checked []string
		// againAt is zero while there is nothing to look for.
		againAt time.Time
	)
	for {
		windows := p.limitsInForce().Closed
		if named := windows.Destinations(); !slices.Equal(named, checked) || !againAt.IsZero() && time.Now().After(againAt) {
			reading, cancel := context.WithTimeout(ctx, openTimeout)
			finding, err := p.table.CheckWindows(reading, windows)
			cancel()
			checked, againAt = named, time.Time{}
			if finding != nil || err != nil { // other checks tell of an error
				againAt = time.Now().Add(recheckWindows)
			}
			if err == nil {
				p.health.Warn(diagnosis.CheckWindows, finding)
			}
		}
		select {
		case <-beat.Next(probeEvery):
		case <-ctx.Done():
			return
		}
	}
}
