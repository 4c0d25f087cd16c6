package relay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/scope"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

var errHiddenMoves = errors.New("the binlog that the relay has yet to read has a gap, or a statement that may hide a move, so old rows cannot be told from new ones: " +
	"run with the former setting until the relay is past it, or run binlane exclude for each old row and set source.existing to execute")

func (r *Relay) scopes() scope.Record {
	return scope.Record{State: r.State, Ledger: r.Ledger, Table: r.Binlog.Table}
}

// Rescope puts the settings that choose the rows on record. If they are wider than
// before, it first treats the rows that only now match as Begin treats the existing ones.
func (r *Relay) Rescope(ctx context.Context, existing Existing) error {
	record := r.scopes()
	if known, err := record.Load(ctx); err != nil {
		return err
	} else if known.Own {
		return record.Use(ctx, false)
	}
	return state.HoldWhenFree(ctx, r.State, "begin:"+r.Name, func(ctx context.Context) error {
		known, err := record.Load(ctx)
		if err != nil {
			return err
		}
		owed := known.OthersOwed
		if keys := record.Widened(known); keys != "" {
			count, err := r.admit(ctx, known, keys, existing)
			if err != nil {
				return err
			}
			// A relay with the former statuses may be passing moves to the new ones.
			owed = owed || count > 0 || keys != "source.where"
		}
		return record.Use(ctx, owed)
	})
}

// admit applies the choice to the rows that only now match, and counts them.
func (r *Relay) admit(ctx context.Context, known scope.Known, keys string, existing Existing) (int, error) {
	users, hidden, err := r.newcomers(ctx, known)
	if err != nil || len(users) == 0 {
		return 0, err
	}
	found := fmt.Sprintf("%s changed, and %s has rows that only now match (%d)", keys, r.Binlog.Table, len(users))
	switch {
	case existing == "":
		return 0, fmt.Errorf("%s: %w", found, ErrUndecided)
	case existing == ExistingExclude && hidden:
		return 0, fmt.Errorf("%s, but %w", found, errHiddenMoves)
	case existing == ExistingExclude:
		err = r.excludeNewcomers(ctx, users)
	}
	if err == nil {
		r.Log.Warn().Str("changed", keys).Int("existing_rows", len(users)).Msg("rows match only now, and source.existing says to " + string(existing) + " them")
	}
	return len(users), err
}

// newcomers leaves out the rows whose move the relay has yet to read. hidden means that the log may not show them all.
func (r *Relay) newcomers(ctx context.Context, known scope.Known) (users map[string]string, hidden bool, err error) {
	// The position comes first and the log's end last, so that they enclose each unread move that the scan sees.
	live, err := r.load(ctx)
	if err != nil {
		return nil, false, err
	}
	server, err := position.Identity(ctx, r.Binlog.Table.Session())
	if err != nil {
		return nil, false, err
	}
	users, err = r.scopes().Newcomers(ctx, onServer(server), known, math.MaxInt)
	if err != nil || len(users) == 0 || live.Gap != nil {
		return users, true, err
	}
	end, err := r.Binlog.End(ctx)
	if err == nil && end.Server != server {
		err = errOtherServer
	}
	if err != nil {
		return nil, false, err
	}
	err = r.Binlog.ReadThrough(ctx, Reading{
		From: live.Checkpoint, Until: &end, Kind: transfer.KindBinlog,
		Emit: func(record *transfer.Record) error {
			delete(users, record.TransferID)
			return nil
		},
		Doubted: func(cdc.Doubt) error {
			hidden = true
			return nil
		},
	})
	if _, gap := errors.AsType[*cdc.Gap](err); gap {
		return users, true, nil
	}
	return users, hidden, err
}

func (r *Relay) excludeNewcomers(ctx context.Context, users map[string]string) error {
	move, event := attempt.Move{Kind: attempt.KindExisting, At: time.Now().UTC()}, freshEventID()
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(users)), batchRows) {
		ids, err := r.scopes().Unsent(ctx, ids) // other instances are at work meanwhile
		if err != nil {
			return err
		}
		arrivals := make([]machine.Arrival, len(ids))
		for i, id := range ids {
			arrivals[i] = machine.Arrival{Transfer: id, User: users[id], Event: event, Offset: -1, Move: move}
		}
		if err := r.Ledger.ExcludeExisting(ctx, arrivals); err != nil {
			return err
		}
	}
	return nil
}

// KeepScope keeps this process's scope on record until ctx ends. It forgets
// others only once it has run for a while, since after an outage all look unused.
func (r *Relay) KeepScope(ctx context.Context) {
	const every = scope.Grace / 6
	began := time.Now()
	for pause(ctx, every); ctx.Err() == nil; pause(ctx, every) {
		query, cancel := context.WithTimeout(ctx, queryTimeout)
		err := r.scopes().Use(query, false)
		if err != nil {
			began = time.Now() // WatchGap reports a state that fails
		} else if time.Since(began) > scope.Grace {
			_ = r.scopes().ForgetUnused(query) // the next round tries again
		}
		cancel()
	}
}

// settleScope makes the comparison that a wider scope owes, if there is one.
func (c *comparer) settleScope(ctx context.Context, from position.Checkpoint) error {
	if !c.owed {
		return nil
	}
	published, err := c.compare(ctx, from)
	if errors.Is(err, errOtherServer) {
		return nil // until the reading has a place on this one
	}
	c.owed = false
	if _, gap := errors.AsType[*cdc.Gap](err); gap || errors.Is(err, errRenumbered) {
		return nil // the reading will come to that, and its sweep or comparison finds the rows
	}
	if err == nil {
		err = c.out.Flush(ctx)
	}
	if err != nil {
		return err
	}
	c.Log.Info().Int("published", published).Msg("compared the table with the ledger, since other settings choose the rows")
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return c.scopes().Compared(ctx)
}

func (r *Relay) owesComparison(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	known, err := r.scopes().Load(ctx)
	return known.Owed, err
}
