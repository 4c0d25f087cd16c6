// Package scheduler moves booked transfers to the trigger status when they fall due.
//
// It keeps no state and needs no lease: the row locks that source.Table.MoveDue
// takes are all that several instances need.
package scheduler

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/health"
)

// batchTimeout bounds one short transaction, should the network stall.
const batchTimeout = 30 * time.Second

// Run looks for due rows once in each period, until ctx ends. It tells count of the rows that it has moved.
func Run(ctx context.Context, table *source.Table, period time.Duration, board *health.Board, log zerolog.Logger, count func(rows int)) {
	board.Watch(ctx, diagnosis.CheckScheduler, period, func(ctx context.Context) error {
		allMoved := true
		moved := 0
		progress := func(rows int) {
			moved += rows
			count(rows)
			board.Report(diagnosis.CheckScheduler, nil) // a round may take minutes
		}
		err := table.MoveDue(ctx, batchTimeout, progress, func(why error) {
			allMoved = false
			board.Warn(diagnosis.CheckDueRows, why) // it holds back only its own user
		})
		if moved > 0 {
			log.Info().Int("rows", moved).Msg("moved due transfers to the trigger status")
		}
		if err == nil && allMoved {
			board.Warn(diagnosis.CheckDueRows, nil)
		}
		return err
	})
}
