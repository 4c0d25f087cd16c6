package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// readBatch bounds the transfers that one query reads from the journal.
const readBatch = 1000

// Page is a stretch of the entries that a filter chooses.
type Page struct {
	// Since and Until, unless zero, bound when an entry was made. Until is outside.
	Since, Until time.Time
	// Newest turns the order round.
	Newest bool
	// After, unless 0, is the Seq of the last entry of the page before.
	After uint64
	Limit int
	// CalledAt, unless empty, leaves out the entries whose call went to another destination.
	CalledAt string
}

// List returns a page of the entries that the filter chooses.
func (l *Ledger) List(ctx context.Context, filter Filter, page Page) (listed []*attempt.Entry, err error) {
	for more := true; more && len(listed) < page.Limit; {
		rest := page
		rest.Limit -= len(listed)
		refs, err := l.listRefs(ctx, filter, rest)
		if err != nil {
			return nil, fmt.Errorf("read the ledger: %w", err)
		}
		for some := range slices.Chunk(refs, readBatch) {
			entries, err := l.entries(ctx, some)
			if err != nil {
				return nil, fmt.Errorf("read the ledger: %w", err)
			}
			// An entry may have left its state since it was found.
			listed = append(listed, slices.DeleteFunc(entries, func(e *attempt.Entry) bool {
				return len(filter.States) > 0 && !slices.Contains(filter.States, e.State)
			})...)
			page.After = some[len(some)-1].Seq
		}
		more = len(refs) == rest.Limit
	}
	return listed, nil
}

func (l *Ledger) listRefs(ctx context.Context, filter Filter, page Page) ([]attempt.Ref, error) {
	s, err := l.search(ctx, filter)
	if err != nil {
		return nil, err
	}
	if err := l.entered(ctx, &s, page.Since, page.Until); err != nil {
		return nil, err
	}
	if page.CalledAt != "" {
		s.condition += " AND (last_call = 0 OR destination IN ('', " + dbserver.Literal(page.CalledAt) + "))"
	}
	switch {
	case page.After == 0:
	case page.Newest:
		s.condition += " AND seq < " + number(page.After)
	default:
		s.condition += " AND seq > " + number(page.After)
	}
	return dbserver.Collect(ctx, l.db, scanRef, s.first("seq, transfer_id", page.Newest, page.Limit))
}

// eachPage visits in order, a page at a time, the entries that a filter chooses, until a visit returns false.
func (l *Ledger) eachPage(ctx context.Context, filter Filter, size int, visit func([]attempt.Ref) (bool, error)) error {
	for page := (Page{Limit: size}); ; {
		refs, err := l.listRefs(ctx, filter, page)
		if err != nil || len(refs) == 0 {
			return err
		}
		if more, err := visit(refs); err != nil || !more {
			return err
		}
		page.After = refs[len(refs)-1].Seq
	}
}

// recentEntries is how far back RecentDestinations looks.
const recentEntries = 10_000

// RecentDestinations returns those of the latest entries, the most frequent first.
func (l *Ledger) RecentDestinations(ctx context.Context) (names []string, err error) {
	recent := search{ranges: l.shelfRanges(Filter{})}.first("seq, destination", true, recentEntries)
	return dbserver.Collect(ctx, l.db, dbserver.ScanText, "SELECT destination FROM ("+recent+") recent WHERE destination <> '' GROUP BY destination ORDER BY COUNT(*) DESC, destination")
}
