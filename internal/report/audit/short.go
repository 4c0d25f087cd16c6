package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/position"
)

// These bound the cost of a short audit, apart from that of the table's changes.
const (
	shortStretches = 25
	shortRows      = 2000
	shortRecords   = 20_000
	shortWait      = 3 * time.Second
	// shortKnown is how many transfers with findings it looks at again.
	shortKnown = 4000
	// shortEntries is how far it walks through the ledger, and hurriedEntries how far while a round is owed.
	shortEntries, hurriedEntries = 1000, 20_000
	// shortGrace is long, since no flag can tell it how slow the application is.
	shortGrace = 10 * time.Minute
)

// bookmark is what a short audit leaves to the next, which may be another instance's.
type bookmark struct {
	// From is where the walk through the table goes on, and Finding where the one through the findings does.
	From    string `json:"from"`
	Finding string `json:"finding"`
	// Entry is where the walk through the ledger goes on. It goes backwards, so that new entries cannot keep it from ending.
	Entry uint64 `json:"entry"`
	// Owed counts the rounds of that walk, with the present one, that must make up for a log which was not read.
	Owed int `json:"owed"`
	// Log is how far the table's changes have been looked at.
	Log *position.Checkpoint `json:"log"`
}

// short is one short audit.
type short struct {
	*Auditor
	bookmark bookmark
	backlog  *backlog
	result   Audited
}

// Short looks again at earlier findings, at a bounded number of the rows in the trigger or the claimed
// status and of the paid ones, and at the rows that have changed since the last time. It stores the result.
func (a *Auditor) Short(ctx context.Context) error {
	s := &short{Auditor: a, backlog: newBacklog(a.Route, a.Ledger, shortRecords)}
	// The changes come last, so that the second look at one is the next audit's.
	for _, part := range []func(context.Context) error{s.begin, s.reviewFindings, s.reviewUnfinished, s.reviewPaid, s.reviewChanges, s.save} {
		if err := part(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *short) begin(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, shortTimeout)
	defer cancel()
	stored, err := s.Store.bookmark(ctx)
	if err != nil {
		return err
	}
	_ = json.Unmarshal(stored, &s.bookmark) // without one, it begins afresh
	if s.bookmark.Log == nil {
		return s.skipLog(ctx)
	}
	return nil
}

// skipLog goes on from the binlog's end. A whole round of the ledger, begun after now, then finds what the log would have shown.
func (s *short) skipLog(ctx context.Context) error {
	now, err := s.Log.Now(ctx)
	if err != nil {
		return err
	}
	if s.bookmark.Owed == 0 {
		s.bookmark.Entry = 0
	}
	s.bookmark.Log, s.bookmark.Owed = &now, 1
	if s.bookmark.Entry > 0 {
		s.bookmark.Owed = 2
	}
	return nil
}

func (s *short) reviewFindings(ctx context.Context) error {
	query, cancel := context.WithTimeout(ctx, shortTimeout)
	defer cancel()
	ids, err := s.Store.withFindings(query, s.bookmark.Finding, shortKnown+1)
	if err != nil {
		return err
	}
	s.bookmark.Finding = ""
	if len(ids) > shortKnown {
		ids, s.bookmark.Finding = ids[:shortKnown], ids[shortKnown]
	}
	return s.review(ctx, ids, append(slices.Clone(shortKinds), lookAgain), nil)
}

func (s *short) reviewUnfinished(ctx context.Context) error {
	query, cancel := context.WithTimeout(ctx, shortTimeout)
	defer cancel()
	ids, all, err := s.Table.Unfinished(query, shortRows)
	if err == nil && !all {
		ids, all, err = s.bookmark.walk(query, s.Table)
	}
	if err != nil {
		return err
	}
	s.result.Partial = !all
	return s.review(ctx, ids, unfinishedKinds, nil)
}

// reviewPaid is the net for a write that the log did not show.
func (s *short) reviewPaid(ctx context.Context) error {
	query, cancel := context.WithTimeout(ctx, shortTimeout)
	defer cancel()
	entries := uint64(shortEntries)
	if s.bookmark.Owed > 0 {
		entries = hurriedEntries
	}
	ids, next, err := s.Ledger.PaidBackFrom(query, s.bookmark.Entry, entries)
	if err != nil {
		return err
	}
	s.bookmark.Entry = next
	if next == 0 {
		s.bookmark.Owed = max(0, s.bookmark.Owed-1)
	}
	return s.review(ctx, ids, followedKinds, nil)
}

// reviewChanges has no time limit, since a transaction of any size must be got through.
func (s *short) reviewChanges(ctx context.Context) error {
	query, cancel := context.WithTimeout(ctx, shortTimeout)
	defer cancel()
	end, err := s.Route.LogEnd(query)
	if err != nil {
		return err
	}
	changes, count := map[string][]change{}, 0
	flush := func() error {
		if err := s.review(ctx, slices.Collect(maps.Keys(changes)), followedKinds, changes); err != nil {
			return err
		}
		changes, count = map[string][]change{}, 0
		return nil
	}
	reached, unread := s.readChanges(ctx, *s.bookmark.Log, end, func(c change) error {
		changes[c.id] = append(changes[c.id], c)
		count++
		if count < shortRows {
			return nil
		}
		return flush()
	})
	if err := flush(); err != nil {
		return err
	}
	s.bookmark.Log = &reached
	if _, isGap := errors.AsType[*cdc.Gap](unread); isGap {
		skipping, cancel := context.WithTimeout(ctx, shortTimeout)
		defer cancel()
		return s.skipLog(skipping)
	}
	if unread != nil {
		s.undecided(0, fmt.Sprintf("the binlog was not read past %s, so a paid row may have changed unseen (%v)", reached.Position, unread))
	}
	return nil
}

func (s *short) undecided(rows int, why string) {
	s.result.Undecided += rows
	s.result.Why = cmp.Or(s.result.Why, why)
}

func (s *short) save(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, shortTimeout)
	defer cancel()
	counts, err := s.Store.countFindings(ctx)
	if err != nil {
		return err
	}
	s.result.Counts = map[string]int{}
	for _, kind := range without(shortKinds, s.Ignored) {
		s.result.Counts[string(kind)] = counts[kind]
	}
	before, err := s.Store.Latest(ctx)
	if err != nil {
		return err
	}
	if before.Why != "" && s.result.Why != "" {
		s.result.UndecidedFor = before.UndecidedFor + before.Age
	}
	s.result.Partial = s.result.Partial || s.bookmark.Owed > 0
	encoded, err := json.Marshal(s.bookmark)
	if err != nil {
		return err
	}
	return s.Store.save(ctx, s.result, encoded)
}

// walk goes on through the table from the bookmark, and moves that. Unless it has covered
// all, it adds the highest ids, which are the newest rows in most tables.
func (m *bookmark) walk(ctx context.Context, table *source.Table) (ids []string, all bool, err error) {
	fromStart := m.From == ""
	for range shortStretches {
		var found []string
		if found, m.From, err = table.Chunk(ctx, m.From); err != nil {
			return nil, false, err
		}
		ids = append(ids, found...)
		if m.From == "" || len(ids) >= shortRows {
			break
		}
	}
	if fromStart && m.From == "" {
		return ids, true, nil
	}
	from, err := table.LastChunk(ctx)
	if err != nil {
		return nil, false, err
	}
	newest, _, err := table.Chunk(ctx, from)
	return slices.Compact(slices.Sorted(slices.Values(append(ids, newest...)))), false, err
}
