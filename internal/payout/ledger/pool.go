package ledger

import (
	"database/sql"

	"github.com/binlane/binlane/internal/payout/spelling"
)

// On returns the same ledger on another pool of its state. That one knows no user's spellings, so it is only for reports.
func (l *Ledger) On(db *sql.DB) *Ledger {
	return &Ledger{Directory: spelling.NewDirectory(db, l.pipeline, nil), db: db, pipeline: l.pipeline}
}
