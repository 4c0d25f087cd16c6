package audit

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/transfer"
)

// lookAgain is stored like a finding, for a transfer that may come to have one without a further change to its row.
const lookAgain Kind = ""

// review brings the stored findings of the kinds up to date for the transfers. With lookAgain among the kinds,
// it also notes which of them need another look. changes are those that led to it, by transfer.
func (s *short) review(ctx context.Context, ids []string, kinds []Kind, changes map[string][]change) error {
	for group := range slices.Chunk(ids, shortRows) {
		if err := s.reviewGroup(ctx, group, kinds, changes); err != nil {
			return err
		}
	}
	return nil
}

func (s *short) reviewGroup(ctx context.Context, ids []string, kinds []Kind, changes map[string][]change) error {
	ctx, cancel := context.WithTimeout(ctx, shortTimeout)
	defer cancel()
	stored, err := s.Store.findings(ctx, ids)
	if err != nil {
		return err
	}
	r := s.newRun(Options{Grace: shortGrace, Wait: shortWait, Limit: math.MaxInt}, s.Table, source.Field{}, kinds, shortRecords)
	r.backlog, r.known = s.backlog, map[storedFinding]bool{}
	for _, f := range stored {
		if slices.Contains(kinds, f.Kind) {
			r.known[f] = true
		}
	}
	found := map[storedFinding]bool{}
	r.seen = func(p pair) {
		if slices.Contains(kinds, lookAgain) && r.needsAnotherLook(p, changes[p.id]) {
			found[storedFinding{Transfer: p.id, Kind: lookAgain}] = true
		}
	}
	if err := r.examine(ctx, ids, kinds); err != nil {
		return err
	}
	if err := r.settle(ctx); err != nil {
		return err
	}
	s.undecided(r.report.Undecided, r.report.Why)
	for _, f := range r.report.Findings {
		found[storedFinding{Transfer: f.TransferID, Kind: f.Kind}] = true
	}
	return s.Store.changeFindings(ctx, lacking(found, r.known), lacking(r.known, found))
}

// lacking returns those of all that are not among some.
func lacking(all, some map[storedFinding]bool) []storedFinding {
	return slices.DeleteFunc(slices.Collect(maps.Keys(all)), func(f storedFinding) bool { return some[f] })
}

// needsAnotherLook is true while a call that has left may yet turn out to be paid, a grace runs, or a change may be hidden.
func (r *run) needsAnotherLook(p pair, changes []change) bool {
	if e := outcomeOf(p.History); e == nil || e.State != transfer.StateSucceeded {
		return p.History.Find(func(e *attempt.Entry) bool { return e.State.Open() || e.Suspect }) != nil
	}
	inGrace := func(v verdict) bool { return v.wait > 0 && r.report.Kinds[v.kind] != nil }
	return slices.ContainsFunc(r.rules.judge(p.Dossier, p.sight), inGrace) ||
		slices.ContainsFunc(changes, func(c change) bool { return c.mayBeHidden(p.row) })
}
