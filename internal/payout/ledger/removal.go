package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Removal says which rows a change in the binlog removed.
type Removal struct {
	// AnyRow means that DDL removed rows without naming them. Transfer is then "".
	AnyRow   bool
	Transfer string
}

// NoteRemovals stores where in the binlog rows were removed, in place of any earlier time.
// No step changes these, so it is no edit.
func (l *Ledger) NoteRemovals(ctx context.Context, removals map[Removal]attempt.Move) error {
	insert := dbserver.Inserter{To: l.db, Head: "REPLACE INTO removals (pipeline, any_row, transfer_id, place)"}
	for removal, move := range removals {
		place, err := json.Marshal(move)
		if err == nil {
			err = insert.Add(ctx, len(removal.Transfer)+len(place), l.pipeline, removal.AnyRow, []byte(removal.Transfer), place)
		}
		if err != nil {
			return err
		}
	}
	return insert.Finish(ctx)
}

// Removals returns those of the transfers that have any.
func (l *Ledger) Removals(ctx context.Context, transfers ...string) (map[string]attempt.Removals, error) {
	return readRemovals(ctx, l.db, l.pipeline, transfers)
}

func readRemovals(ctx context.Context, q dbserver.Querier, pipeline int, transfers []string) (map[string]attempt.Removals, error) {
	if len(transfers) == 0 {
		return nil, nil
	}
	noted := map[Removal]attempt.Move{}
	scan := func(rows *sql.Rows) error {
		var (
			removal Removal
			place   []byte
			move    attempt.Move
		)
		err := rows.Scan(&removal.AnyRow, &removal.Transfer, &place)
		if err == nil {
			err = json.Unmarshal(place, &move)
		}
		noted[removal] = move
		return err
	}
	err := dbserver.Each(ctx, q, scan, "SELECT any_row, transfer_id, place FROM removals WHERE pipeline = ? AND (any_row = TRUE OR any_row = FALSE AND transfer_id IN "+
		dbserver.List(transfers, dbserver.Literal)+")", pipeline)
	if err != nil {
		return nil, fmt.Errorf("read the removals of rows: %w", err)
	}
	found := map[string]attempt.Removals{}
	for _, id := range transfers {
		removals := attempt.Removals{Deleted: noted[Removal{Transfer: id}], Emptied: noted[Removal{AnyRow: true}]}
		if removals != (attempt.Removals{}) {
			found[id] = removals
		}
	}
	return found, nil
}
