package audit

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/ledger"
	"github.com/binlane/binlane/internal/source"
)

// These bound the cost of a short audit.
const (
	shortStretches = 25
	shortRows      = 2000
	shortRecords   = 20_000
	shortWait      = 3 * time.Second
	// shortKnown is how many findings of each kind the next one looks at again, wherever its walk is.
	shortKnown = 500
	// shortGrace is long, since no flag can tell it how slow the application is.
	shortGrace = 10 * time.Minute
)

// bookmark is what a short audit leaves to the next, which may be another instance's.
type bookmark struct {
	From  string          `json:"from"`
	Known map[string]Kind `json:"known"`
}

// Short audits a bounded number of the rows in the trigger or the claimed status, and stores the result.
func (a *Auditor) Short(ctx context.Context) error {
	stored, err := a.Ledger.AuditBookmark(ctx)
	if err != nil {
		return err
	}
	var mark bookmark
	_ = json.Unmarshal(stored, &mark) // without one, it begins afresh
	ids, all, err := a.Table.Unfinished(ctx, shortRows)
	if err == nil && !all {
		ids, all, err = mark.walk(ctx, a.Table)
	}
	if err != nil {
		return err
	}
	r := a.newRun(Options{Grace: shortGrace, Wait: shortWait, Limit: shortKnown}, a.Table, source.Field{}, shortKinds, shortRecords)
	r.known, mark.Known = mark.Known, map[string]Kind{}
	// The known ones come first, so that they are the ones to be kept.
	ids = slices.DeleteFunc(ids, func(id string) bool { return r.known[id] != "" })
	if err := r.examine(ctx, append(slices.Collect(maps.Keys(r.known)), ids...), shortKinds); err != nil {
		return err
	}
	if err := r.settle(ctx); err != nil {
		return err
	}
	result := ledger.Audited{Counts: map[string]int{}, Undecided: r.report.Undecided, Why: r.report.Why, Partial: !all}
	for kind, tally := range r.report.Kinds {
		result.Counts[string(kind)] = tally.Count
	}
	for _, f := range r.report.Findings {
		mark.Known[f.TransferID] = f.Kind
	}
	if stored, err = json.Marshal(mark); err != nil {
		return err
	}
	return a.Ledger.SaveAudit(ctx, result, stored)
}

// walk goes on through the table from the bookmark, and moves that. Unless it has covered
// all, it adds the highest ids, which are the newest rows in most tables.
func (m *bookmark) walk(ctx context.Context, table *source.Table) (ids []string, all bool, err error) {
	fromStart := m.From == ""
	for range shortStretches {
		var found []string
		if found, m.From, err = table.Stretch(ctx, m.From); err != nil {
			return nil, false, err
		}
		if ids = append(ids, found...); m.From == "" || len(ids) >= shortRows {
			break
		}
	}
	if fromStart && m.From == "" {
		return ids, true, nil
	}
	from, err := table.LastStretch(ctx)
	if err != nil {
		return nil, false, err
	}
	newest, _, err := table.Stretch(ctx, from)
	return slices.Compact(slices.Sorted(slices.Values(append(ids, newest...)))), false, err
}
