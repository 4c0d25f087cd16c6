package audit

import (
	"context"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/ledger"
)

const (
	// mostUnsettled bounds the transfers that wait for a second look.
	mostUnsettled = 20_000
	lookEvery     = 500 * time.Millisecond
)

// unsure is a finding about a transfer that was not paid. It stands if nothing has happened to that since.
type unsure struct {
	Finding
	was ledger.Version
	// triggered means that a record on its way would explain the row.
	triggered bool
}

func (r *run) makeRoom(ctx context.Context) error {
	if len(r.unsure)+r.countEarly() < mostUnsettled {
		return nil
	}
	return r.settle(ctx)
}

func (r *run) countEarly() (count int) {
	for _, ids := range r.early {
		count += len(ids)
	}
	return count
}

// settle looks again at what one look could not decide.
func (r *run) settle(ctx context.Context) error {
	for end := time.Now().Add(r.Wait + lookEvery); len(r.early) > 0 && time.Now().Before(end); {
		select {
		case <-time.After(lookEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
		early := r.early
		r.early = map[Kind][]string{}
		for kind, ids := range early {
			if err := r.examine(ctx, ids, []Kind{kind}); err != nil {
				return err
			}
		}
	}
	r.report.InGrace += r.countEarly()
	clear(r.early)
	return r.confirm(ctx)
}

// confirm reads the backlog before the ledger. A record only ever goes from the first to the second, so it cannot slip between them.
func (r *run) confirm(ctx context.Context) error {
	var blind error
	if slices.ContainsFunc(r.unsure, func(u unsure) bool { return u.triggered }) {
		blind = r.backlog.catchUp(ctx, r.Wait)
	}
	for page := range slices.Chunk(r.unsure, pageRows) {
		ids := make([]string, len(page))
		for i, u := range page {
			ids[i] = u.TransferID
		}
		now, err := r.Ledger.Dossiers(ctx, ids, false)
		if err != nil {
			return err
		}
		for _, u := range page {
			switch {
			case now[u.TransferID].Version() != u.was: // binlane is at work on it
			case u.triggered && r.backlog.has(u.TransferID):
				r.report.OnTheirWay++
			case u.triggered && blind != nil && !r.known[storedFinding{Transfer: u.TransferID, Kind: u.Kind}]:
				r.report.Undecided++
				r.report.Why = blind.Error() + "; see binlane status, then run binlane audit, if need be with a longer --wait"
			default:
				r.add(u.Finding)
			}
		}
	}
	r.unsure = r.unsure[:0]
	return nil
}
