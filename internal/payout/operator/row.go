package operator

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/transfer"
)

// A busy row is asked for again after these pauses, doubling. Mostly it is binlane's own check that holds it.
const firstPause, longestPause = 20 * time.Millisecond, 160 * time.Millisecond

func (k *Desk) lock(ctx context.Context, ids []string, mode dbserver.Mode) (*source.Locked, error) {
	for pause := firstPause; ; pause *= 2 {
		locked, err := k.Table.Lock(ctx, ids, mode)
		if err != nil || len(locked.Busy) == 0 || pause > longestPause {
			return locked, err
		}
		locked.Release()
		time.Sleep(pause)
	}
}

func finding(locked *source.Locked, id string) attempt.Finding {
	row, found := locked.Rows[id]
	switch {
	case !found:
		return attempt.RowUnchecked
	case row.Status == source.StatusTrigger:
		return attempt.RowTriggered
	case row.Status == source.StatusClaimed:
		return attempt.RowClaimed
	}
	return attempt.RowElsewhere
}

// hasOurStatus reports whether the row is as the transfer's latest attempt left it,
// or one that the ledger has forgotten.
func hasOurStatus(h attempt.History, status source.Status) bool {
	var latest attempt.Entry
	for _, e := range h.Current() {
		if e.Attempt > latest.Attempt {
			latest = *e
		}
	}
	return status == source.StatusRejected && latest.State == transfer.StateRejected ||
		status == source.StatusClaimed && (latest.State == transfer.StateDeferred && latest.Marked || h.Suspect())
}

// restore takes back the statuses that binlane wrote to the rows of transfers which now
// wait, and notes which will not be sent. The histories are from before the decision.
func (r *round) restore(ctx context.Context, results []Result, histories map[string]attempt.History, locked *source.Locked) error {
	var ours []string
	for i, result := range results {
		e, row := result.Entry, locked.Rows[result.Transfer]
		status := row.Status
		if result.Refusal != nil || e.State != transfer.StateWaiting {
			continue
		}
		results[i].Unwanted = row.Unwanted
		if !e.Marked && hasOurStatus(histories[result.Transfer], status) {
			ours = append(ours, result.Transfer)
		} else {
			results[i].Dormant = status != source.StatusTrigger && (status != source.StatusClaimed || !e.Marked)
		}
	}
	if r.decision.DryRun || len(ours) == 0 {
		return nil
	}
	const failed = "the decision is stored, but a row was not set back to the trigger status, which its call needs: %w"
	unmoved := map[string]error{}
	for _, from := range []source.Status{source.StatusRejected, source.StatusClaimed} {
		refused, err := locked.SetStatus(ctx, ours, source.StatusTrigger, from)
		if err != nil {
			return fmt.Errorf(failed, err)
		}
		maps.Copy(unmoved, refused)
	}
	if err := locked.Commit(); err != nil {
		return fmt.Errorf(failed, err)
	}
	for i, result := range results {
		if why := unmoved[result.Transfer]; why != nil {
			results[i].Refusal = fmt.Errorf(failed, why)
		}
	}
	return nil
}
