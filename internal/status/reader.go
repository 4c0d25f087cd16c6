// Package status tells how a pipeline stands, from any machine that has its configuration.
package status

import (
	"context"
	"database/sql"
	"time"

	"github.com/binlane/binlane/position"
)

// Reader reads one pipeline's reports.
type Reader struct {
	Name  string
	State *sql.DB
}

// Read returns the report.
func (r *Reader) Read(ctx context.Context) (Report, error) {
	live, err := position.NewStore(r.State, r.Name).Peek(ctx)
	if err != nil {
		return Report{}, err
	}
	at := live.Checkpoint.Position
	return Report{Pipeline: r.Name, At: time.Now().UTC(), Position: &Position{at.File, at.Offset, at.GTIDs, live.SavedAt}}, nil
}
