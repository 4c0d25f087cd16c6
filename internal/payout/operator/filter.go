package operator

import (
	"cmp"
	"context"
	"slices"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/platform/spool"
)

const listPage = 1000

// Filter chooses entries. An empty member chooses all.
type Filter struct {
	ledger.Filter
	// Destination is as source.Row has it. It is that of an entry's call, or else its row's.
	Destination string
}

// calledAt returns the destination that an entry's call went to, or "" if its row has to say.
// Without a call, the stored one is as old as the last check, and the row may have changed.
func calledAt(call int, stored string) string {
	if call == 0 {
		return ""
	}
	return stored
}

// List returns a page of the entries that the filter chooses. Each has the Destination that the filter goes by.
func (k *Desk) List(ctx context.Context, filter Filter, page ledger.Page) (listed []*attempt.Entry, err error) {
	limit := page.Limit
	for page.CalledAt = filter.Destination; len(listed) < limit; {
		page.Limit = listPage
		if filter.Destination == "" {
			page.Limit = limit // each page may cost a pass over an index
		}
		found, err := k.Ledger.List(ctx, filter.Filter, page)
		if err != nil {
			return nil, err
		}
		for some := range slices.Chunk(found, listPage) {
			if err := k.place(ctx, some); err != nil {
				return nil, err
			}
		}
		for _, e := range found {
			page.After = e.Seq
			if filter.Destination == "" || e.Destination == filter.Destination {
				listed = append(listed, e)
			}
		}
		if len(found) < page.Limit {
			break
		}
	}
	return listed[:min(len(listed), limit)], nil
}

// place gives the entries that had no call the destinations of their rows.
func (k *Desk) place(ctx context.Context, entries []*attempt.Entry) error {
	var ids []string
	for _, e := range entries {
		if calledAt(e.Call, e.Destination) == "" {
			ids = append(ids, e.Transfer)
		}
	}
	present, err := k.Table.Destinations(ctx, ids)
	for _, e := range entries {
		e.Destination = cmp.Or(calledAt(e.Call, e.Destination), present[e.Transfer])
	}
	return err
}

func (k *Desk) choose(ctx context.Context, filter Filter, verb machine.Verb, into *spool.Spool[machine.Chosen]) error {
	var batch []machine.Chosen
	sift := func() error {
		defer func() { batch = batch[:0] }()
		if filter.Destination == "" {
			return into.Add(batch)
		}
		ids := make([]string, len(batch))
		for i, c := range batch {
			ids[i] = c.Transfer
		}
		present, err := k.Table.Destinations(ctx, ids)
		if err != nil {
			return err
		}
		return into.Add(slices.DeleteFunc(batch, func(c machine.Chosen) bool {
			return cmp.Or(calledAt(c.Call, c.Destination), present[c.Transfer]) != filter.Destination
		}))
	}
	err := k.Ledger.Choose(ctx, filter.Filter, verb, func(c machine.Chosen) error {
		batch = append(batch, c)
		if len(batch) < batchSize {
			return nil
		}
		return sift()
	})
	if err != nil {
		return err
	}
	return sift()
}
