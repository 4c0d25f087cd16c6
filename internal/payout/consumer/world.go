package consumer

import (
	"context"
	"errors"
	"time"

	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/step"
)

// world is the servers as a step has them. It is for the loop's goroutine.
type world struct {
	*Consumer
	// tenure is nil while the machine owns nothing. A step then needs only Now and Forward.
	tenure *tenure
	logEnd logEnd
	// inFlight counts the calls that have not returned.
	inFlight int
	// running has the claims of those that were let go, by lane.
	running map[string]uint64
	// checkErr is that of the latest row check.
	checkErr  error
	checkedAt time.Time
	// outdated counts the commits in a row that were refused.
	outdated    int
	unreachable bool
}

func (w *world) Now() time.Time {
	if w.tenure == nil {
		return time.Now()
	}
	return w.tenure.Now()
}

func (w *world) Recall(ctx context.Context) (*machine.Standing, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	w.changed.send()
	return w.tenure.Recall(ctx)
}

func (w *world) Verify(ctx context.Context) bool { return w.witness.verify(ctx, w.tenure) }

func (w *world) Witness(ctx context.Context, count uint64) bool {
	return w.witness.cover(ctx, w.tenure, count)
}

func (w *world) Forward(ctx context.Context, s machine.Strays) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	stored, err := w.Ledger.Forward(ctx, w.Rules, s)
	if err == nil {
		w.announce(stored)
	}
	return err
}

func (w *world) Read(ctx context.Context, wants machine.Wants) (machine.Found, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return w.tenure.Read(ctx, wants)
}

// mostOutdated is more refusals in a row than others' changes explain.
const mostOutdated = 200

var errAlwaysOutdated = errors.New("the ledger refuses every step as out of date: if no command is deciding about many transfers, its tables were changed by hand, so restore the state schema and run binlane recover")

func (w *world) Commit(ctx context.Context, s machine.Step) (machine.Receipt, error) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	receipt, err := w.tenure.Commit(ctx, s)
	if err == nil {
		w.witness.reached(w.tenure, s.Offsets)
	}
	return receipt, w.countOutdated(err)
}

// countOutdated returns a commit's error, or errAlwaysOutdated after too many refusals in a row.
func (w *world) countOutdated(err error) error {
	switch {
	case err == nil:
		w.outdated = 0
	case errors.Is(err, step.ErrOutdated):
		w.outdated++
		if w.outdated > mostOutdated {
			return errAlwaysOutdated
		}
	}
	return err
}
