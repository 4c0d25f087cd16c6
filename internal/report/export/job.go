package export

import (
	"context"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

// States are those in which a transfer can be exported.
var States = []transfer.State{transfer.StateSucceeded, transfer.StateRejected, transfer.StateDeferred}

// Job is one export. Set its fields, then call Prepare and Run.
type Job struct {
	Flags
	// States is nil for succeeded and rejected.
	States []transfer.State
	// Since and Until may be zero.
	Since, Until time.Time
	// Out is a file or a URL. With "" the batch is not delivered.
	Out           string
	Force, DryRun bool
	// Kept means that the lines become a file, which the next period's must adjoin.
	Kept bool

	layout   *Layout
	to       Destination
	settings Settings
}

// Prepare refuses what is wrong whatever the ledger holds. It takes what NewLayout does, and its error names the flag to correct.
func (j *Job) Prepare(fields []string, results Results, hasDestinations bool, settings Settings) (err error) {
	j.settings = settings
	if j.Columns == nil {
		j.Columns = DefaultColumns(fields, hasDestinations)
	}
	if j.States == nil {
		j.States = []transfer.State{transfer.StateSucceeded, transfer.StateRejected}
	}
	if j.layout, err = NewLayout(j.Flags, fields, results); err != nil {
		return err
	}
	if err := j.layout.TellsApart(j.States); err != nil || j.Out == "" {
		return err
	}
	if j.to, err = ParseDestination(j.Out, settings, j.Force); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return nil
}

// ShownOut is Out without what may be secret.
func (j *Job) ShownOut() string {
	if j.to == nil {
		return ""
	}
	return j.to.String()
}

// Run makes the batch, and delivers it unless this is a dry run. key returns an entry's idempotency key.
func (j *Job) Run(ctx context.Context, l *ledger.Ledger, key func(*attempt.Entry) string, log zerolog.Logger) (*Batch, error) {
	cut, err := j.cutoff(ctx, l, log)
	if err != nil {
		return nil, err
	}
	if err := j.checkLosses(ctx, l, log); err != nil {
		return nil, err
	}
	batch, err := j.layout.Write(func(visit func(*Transfer) error) error {
		return l.EachEnded(ctx, cut, j.States, j.Since, j.Until, func(e *ledger.Ended) error {
			if e.Fields == nil {
				e.Attempt = 0 // the call that paid was lost, and its key with it
			}
			return visit(&Transfer{
				ID: e.Transfer, User: e.RowUser(), Key: key(&e.Entry), Destination: e.Destination, State: e.State,
				SentAt: e.SentAt, EndedAt: e.At, Fields: e.Fields, Result: e.Result, Pruned: e.Pruned(),
			})
		})
	})
	if err != nil {
		return nil, err
	}
	batch.Since, batch.Until = j.Since, j.Until
	if batch.Incomplete > 0 {
		log.Warn().Int("transfers", batch.Incomplete).Msg("some fields are left empty: source.fields lacked them at the call, or the ledger lost the call")
	}
	if j.to == nil || j.DryRun {
		return batch, nil
	}
	err = batch.Deliver(ctx, j.to, j.settings, func(err error, pause time.Duration) {
		log.Warn().Err(err).Msgf("the upload failed, and is tried again in %s", pause.Round(100*time.Millisecond))
	})
	if err != nil {
		batch.Close()
		return nil, err
	}
	return batch, nil
}
