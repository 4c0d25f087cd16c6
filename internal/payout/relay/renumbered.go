package relay

import (
	"context"
	"errors"
	"slices"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

// errRenumbered means that a row which a swap brought may be one that the ledger knows by another id.
var errRenumbered = errors.New("a table was swapped in that has a row in the trigger status with no logged move, " +
	"and lacks an earlier transfer of that row's user under its id, so its ids may be new; " +
	"run binlane exclude for each row in the trigger status that was sent under another id, or a sweep pays it again")

// verifyIDs returns errRenumbered unless the table still has the earlier transfers of the rows' users, each under its id.
func (r *Relay) verifyIDs(ctx context.Context, rows []foundRow) error {
	verified := map[string]bool{"": true} // a row without a user is not sent
	for _, row := range rows {
		if verified[row.User] {
			continue
		}
		verified[row.User] = true
		for after, more := uint64(0), true; more; {
			entries, err := r.verifyPage(ctx, row.User, after)
			if err != nil {
				return err
			}
			if more = len(entries) == batchRows; more {
				after = entries[len(entries)-1].Seq
			}
		}
	}
	return nil
}

// verifyPage returns the user's next entries, once it has found their rows.
func (r *Relay) verifyPage(ctx context.Context, user string, after uint64) ([]*attempt.Entry, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	entries, err := r.Ledger.List(ctx, ledger.Filter{User: user}, ledger.Page{After: after, Limit: batchRows})
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, e := range entries {
		if e.State != transfer.StateSkipped {
			ids = append(ids, e.Transfer)
		}
	}
	if len(ids) == 0 {
		return entries, nil
	}
	slices.Sort(ids)
	return entries, r.verifyRows(ctx, user, slices.Compact(ids))
}

// verifyRows requires each transfer's row to be the user's, with the terms that were paid, unless the log has shown its deletion.
func (r *Relay) verifyRows(ctx context.Context, user string, ids []string) error {
	table := r.Binlog.Table
	rows, _, err := table.Committed(ctx, ids, true)
	if err != nil {
		return err
	}
	histories, err := r.Ledger.HistoriesWithFields(ctx, ids...)
	if err != nil {
		return err
	}
	removals, err := r.Ledger.Removals(ctx, ids...)
	if err != nil {
		return err
	}
	for _, id := range ids {
		row, kept := rows[id]
		if !kept && removals[id].Deleted != (attempt.Move{}) {
			continue
		}
		paidOtherwise := func(e *attempt.Entry) bool {
			return e.State == transfer.StateSucceeded && table.OtherTerms(e.Fields, row.Fields)
		}
		if !kept || histories[id].Current().Find(paidOtherwise) != nil {
			return errRenumbered
		}
		same, err := table.SameUser(ctx, user, row.User)
		if err != nil {
			return err
		}
		if !same {
			return errRenumbered
		}
	}
	return nil
}
