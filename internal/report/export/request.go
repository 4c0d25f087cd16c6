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

// Request is one export. Set its fields, then call Prepare and Run.
type Request struct {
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

// Vocabulary is what a pipeline's configuration gives an export to choose its columns from.
type Vocabulary struct {
	// Fields are the names of a call's.
	Fields          []string
	Results         Results
	HasDestinations bool
}

// Prepare refuses what is wrong whatever the ledger holds. Its error names the flag to correct.
func (r *Request) Prepare(v Vocabulary, settings Settings) (err error) {
	r.settings = settings
	r.settings.HTTP.Idempotent = true // whoever asks for one export sees each repeat
	if r.Columns == nil {
		r.Columns = DefaultColumns(v.Fields, v.HasDestinations)
	}
	if r.States == nil {
		r.States = []transfer.State{transfer.StateSucceeded, transfer.StateRejected}
	}
	if r.layout, err = NewLayout(r.Flags, v.Fields, v.Results); err != nil {
		return err
	}
	if err := r.layout.TellsApart(r.States); err != nil || r.Out == "" {
		return err
	}
	if r.to, err = ParseDestination(r.Out, r.settings, r.Force); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return nil
}

// ShownOut is Out without what may be secret.
func (r *Request) ShownOut() string {
	if r.to == nil {
		return ""
	}
	return r.to.String()
}

// Source is where the lines come from.
type Source struct {
	Ledger *ledger.Ledger
	// Key returns an entry's idempotency key.
	Key func(*attempt.Entry) string
}

// Run makes the batch, and delivers it unless this is a dry run.
func (r *Request) Run(ctx context.Context, from Source, log zerolog.Logger) (*Batch, error) {
	batch, err := r.write(ctx, from, log)
	if err != nil || r.to == nil || r.DryRun {
		return batch, err
	}
	if err := batch.Deliver(ctx, r.to, r.settings, logRetry(log)); err != nil {
		batch.Close()
		return nil, err
	}
	return batch, nil
}

func logRetry(log zerolog.Logger) func(error, time.Duration) {
	return func(err error, pause time.Duration) {
		log.Warn().Err(err).Msgf("the upload failed, and is tried again in %s", pause.Round(100*time.Millisecond))
	}
}

func (r *Request) write(ctx context.Context, from Source, log zerolog.Logger) (*Batch, error) {
	cut, err := r.cutoff(ctx, from.Ledger, log)
	if err != nil {
		return nil, err
	}
	if err := r.checkLosses(ctx, from.Ledger, log); err != nil {
		return nil, err
	}
	batch, err := r.layout.Write(func(visit func(*Transfer) error) error {
		return from.Ledger.EachEnded(ctx, cut, r.States, r.Since, r.Until, func(e *ledger.Ended) error {
			if e.Fields == nil {
				e.Attempt = 0 // the call that paid was lost, and its key with it
			}
			return visit(&Transfer{
				ID: e.Transfer, User: e.RowUser(), Key: from.Key(&e.Entry), Destination: e.Destination, State: e.State,
				SentAt: e.SentAt, EndedAt: e.At, Fields: e.Fields, Result: e.Result, Pruned: e.Pruned(),
			})
		})
	})
	if err != nil {
		return nil, err
	}
	batch.Since, batch.Until = r.Since, r.Until
	if batch.Incomplete > 0 {
		log.Warn().Int("transfers", batch.Incomplete).Msg("some fields are left empty: source.fields lacked them at the call, or the ledger lost the call")
	}
	return batch, nil
}
