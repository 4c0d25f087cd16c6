package operator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/transfer"
)

const batchTimeout = time.Minute

var errBusy = errors.New("another transaction holds its row: try again")

// round is one command's decision, on its way through the batches.
type round struct {
	*Desk
	decision ledger.Decision
	report   Report
	// destination is the filter's, or "".
	destination string
	// stopped names, by lane, a transfer that has to be retried before the lane's later ones.
	stopped map[string]string
	// restedAt is when the next batch may begin.
	restedAt time.Time
}

func (k *Desk) newRound(ctx context.Context, d ledger.Decision, report Report) (*round, error) {
	standing, err := k.Ledger.Standing(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	d.RecoveredAt = standing.RecoveredAt
	return &round{Desk: k, decision: d, report: report, stopped: map[string]string{}}, nil
}

// take finishes its batch though ctx ends, or the ledger could have a decision that its row never gets.
func (r *round) take(ctx context.Context, subjects []machine.Subject) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), batchTimeout)
	defer cancel()
	// Each batch makes the lanes' owners read the ledger anew, so they get as much time as it took.
	time.Sleep(time.Until(r.restedAt))
	began := time.Now()
	results, err := r.decide(ctx, subjects)
	if err != nil {
		return err
	}
	if !r.decision.DryRun {
		r.restedAt = time.Now().Add(time.Since(began))
	}
	return r.report(results)
}

func (r *round) decide(ctx context.Context, subjects []machine.Subject) ([]Result, error) {
	ids := transfersOf(subjects)
	mode := dbserver.ForReading
	if r.restarts() && r.Rules.WritesRejected && !r.decision.DryRun {
		mode = dbserver.ForWriting
	}
	locked, err := r.lock(ctx, ids, mode)
	if err != nil {
		return nil, err
	}
	defer locked.Release()
	histories, err := r.Ledger.Histories(ctx, ids...)
	if err != nil {
		return nil, err
	}
	if err := r.place(ctx, subjects, locked); err != nil {
		return nil, err
	}
	results := make([]Result, len(subjects))
	var fit []machine.Subject
	var theirs []*Result
	for i, s := range subjects {
		h := histories[s.Transfer]
		results[i] = Result{Transfer: s.Transfer, Refusal: r.obstacle(s, h, locked), Suspect: h.Suspect(), Reused: h.Unconfirmed()}
		if results[i].Refusal == nil {
			fit = append(fit, s)
			theirs = append(theirs, &results[i])
		}
	}
	rulings, err := r.Ledger.Decide(ctx, r.Rules, r.decision, fit)
	if err != nil {
		return nil, err
	}
	for i, ruling := range rulings {
		theirs[i].Entry, theirs[i].Refusal = ruling.Entry, ruling.Refusal
	}
	return results, r.restore(ctx, results, histories, locked)
}

// restarts reports whether the decision lets a transfer be sent.
func (r *round) restarts() bool {
	return r.decision.Verb == machine.VerbRetry || r.decision.As == transfer.OutcomeNotExecuted
}

// place gives each subject its row's lane.
func (r *round) place(ctx context.Context, subjects []machine.Subject, locked *source.Locked) error {
	pinned, err := r.Ledger.Topic(ctx)
	if err != nil {
		return err
	}
	if pinned.Partitions == 0 {
		return errors.New("the pipeline has never reached Kafka, so it has no lanes yet: start binlane run first")
	}
	users := make([]string, len(subjects))
	for i, s := range subjects {
		users[i] = locked.Rows[s.Transfer].User
	}
	find := r.Ledger.Directory.Lanes
	if r.decision.DryRun {
		find = r.Ledger.Directory.FindLanes
	}
	lanes, err := find(ctx, users)
	for i, lane := range lanes {
		subjects[i].User, subjects[i].RowUser = lane, users[i]
		subjects[i].Row = finding(locked, subjects[i].Transfer)
	}
	return err
}

// obstacle says why the ledger is not to be asked about s, or returns nil.
func (r *round) obstacle(s machine.Subject, h attempt.History, locked *source.Locked) error {
	row, found := locked.Rows[s.Transfer]
	busy, verb := locked.Busy[s.Transfer], r.decision.Verb
	if c := s.Chosen; c != nil && verb == machine.VerbRetry && c.State.Ended() {
		// These join the end of their lane. One that has to be retried later would come after the rest.
		if first, stopped := r.stopped[c.User]; stopped {
			return fmt.Errorf("it would overtake its user's transfer %q, which was left: try again", first)
		}
		if busy || h.Find(func(e *attempt.Entry) bool { return e.AwaitsWriteback(s.Row) }) != nil {
			r.stopped[c.User] = s.Transfer
		}
	}
	switch {
	case busy && verb == machine.VerbExclude && placeInLane(h) > 0:
		return nil // its row is not needed, and left in its lane it would be sent
	case locked.Shared[s.Transfer]:
		return source.ErrSharedID
	case busy:
		return errBusy
	case !found && len(h) == 0:
		return fmt.Errorf("neither %s nor the ledger has a transfer %q: binlane list shows the ids", r.Table, s.Transfer)
	case r.destination != "" && calledAt(s.Chosen.Call, s.Chosen.Destination) == "" && row.Destination != r.destination:
		return errors.New("its row has left the destination since it was chosen")
	}
	return nil
}
