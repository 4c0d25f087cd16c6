package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/transfer"
)

// TransfersOf returns the transfers of the first entries in a user's lane, and then those of the user's latest entries.
// It reads up to most of each. cut means that there are more. One transfer may come several times.
func (l *Ledger) TransfersOf(ctx context.Context, user string, most int) (transfers []string, cut bool, err error) {
	unended := slices.DeleteFunc(slices.Clone(states[:]), transfer.State.Ended)
	first, err := l.listRefs(ctx, Filter{User: user, States: unended}, Page{Limit: most})
	if err != nil {
		return nil, false, fmt.Errorf("read the ledger: %w", err)
	}
	latest, err := l.listRefs(ctx, Filter{User: user}, Page{Newest: true, Limit: most + 1})
	if err != nil {
		return nil, false, fmt.Errorf("read the ledger: %w", err)
	}
	return transfersOf(slices.Concat(first, latest)), len(latest) > most, nil
}

// Glance is a transfer's latest entry that was not skipped, or else its latest. It is good for choosing which histories to read.
type Glance struct {
	Seq   uint64
	State transfer.State
	// Unsettled means that one of its entries has not ended, or is suspect.
	Unsettled bool
}

// Glances reads the narrow rows of the transfers that have entries, and nothing of the journal.
func (l *Ledger) Glances(ctx context.Context, transfers []string) (map[string]Glance, error) {
	glances := map[string]Glance{}
	scan := func(rows *sql.Rows) error {
		var id string
		var g Glance
		err := rows.Scan(&id, &g.Seq, &g.State, &g.Unsettled)
		earlier, known := glances[id]
		unsettled := earlier.Unsettled || g.Unsettled || !g.State.Ended()
		if known && g.State == transfer.StateSkipped && earlier.State != transfer.StateSkipped {
			g = earlier
		}
		g.Unsettled = unsettled
		glances[id] = g
		return err
	}
	for some := range slices.Chunk(transfers, glanceBatch) {
		query := "SELECT transfer_id, seq, state, suspect FROM " + l.from("PRIMARY") + " AND transfer_id IN " + dbserver.List(some, dbserver.Literal) + " ORDER BY transfer_id, ordinal"
		if err := dbserver.Each(ctx, l.db, scan, query); err != nil {
			return nil, fmt.Errorf("read the ledger: %w", err)
		}
	}
	return glances, nil
}

// glanceBatch stays under the length at which MariaDB makes a list a table.
const glanceBatch = 999
