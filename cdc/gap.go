package cdc

import (
	"fmt"

	"github.com/binlane/binlane/position"
)

// Cause is the kind of a gap.
type Cause string

// The causes of gaps.
const (
	// CausePurged means that the server no longer has this part of its binlog.
	CausePurged Cause = "purged"
	// CauseReset means that another file has taken the name of the one being read.
	CauseReset Cause = "reset"
	// CauseServer means that another server answers at the address, and the reading cannot go on there.
	CauseServer Cause = "server"
	// CauseStatement means that a write which may have changed a table was logged as a statement, not as rows.
	CauseStatement Cause = "statement"
	// CausePartialImage means that a row was logged without a column that is needed.
	CausePartialImage Cause = "partial_image"
	// CauseLayout means that a table's layout cannot be known, or a change to it cannot be followed.
	CauseLayout Cause = "layout"
	// CauseCascade means that a change to a Parent may have cascaded into a table.
	CauseCascade Cause = "cascade"
	// CauseUnreadable means that an event or a value is damaged or not understood.
	CauseUnreadable Cause = "unreadable"
)

// Gap reports that the log cannot be trusted from a position on.
type Gap struct {
	Cause Cause
	// Tables are those that may have changed unseen.
	Tables []Table
	// At is the start of the first transaction that could not be read.
	At     position.Position
	Detail string
}

func (g *Gap) Error() string {
	return fmt.Sprintf("gap at %s (%s): %s", g.At, g.Cause, g.Detail)
}
