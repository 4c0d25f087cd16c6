package app

import (
	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/source"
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
