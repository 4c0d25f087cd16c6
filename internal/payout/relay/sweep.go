package relay

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/platform/spool"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// SweepOptions may be the zero value.
type SweepOptions struct {
	// DryRun scans and counts, but neither publishes nor clears a gap.
	DryRun bool
	// LeftOut is told of each transfer that a sweep may not start, and of the state that forbids it.
	LeftOut func(transferID string, because transfer.State)
}

// Swept is what a sweep did.
type Swept struct {
	Published, LeftOut int
	// Gap is the one that it cleared, or nil.
	Gap *position.Gap
}

// Sweep publishes the rows that are in the trigger status, and clears an open gap.
// It works whether or not a relay is running.
func (r *Relay) Sweep(ctx context.Context, options SweepOptions) (swept Swept, err error) {
	for {
		live, err := r.load(ctx)
		switch {
		case err != nil:
			return Swept{}, err
		case live.Gap == nil || options.DryRun:
			swept, err = r.sweepBehindRelay(ctx, options)
			swept.Gap = live.Gap
		default:
			err = r.lead(ctx, func(ctx context.Context, live position.Live) (err error) {
				if live.Gap == nil {
					return state.ErrHeld // another sweep has cleared it
				}
				swept, err = r.sweepGap(ctx, live, options)
				return err
			})
		}
		if !errors.Is(err, state.ErrHeld) && !errors.Is(err, errHalted) {
			return swept, err
		}
	}
}

// sweepGap needs the lease. It moves the live position past the gap.
func (r *Relay) sweepGap(ctx context.Context, live position.Live, options SweepOptions) (Swept, error) {
	if err := r.Topic.SkipLost(ctx); err != nil {
		return Swept{}, err
	}
	// The position comes first, so that a move is in the scan, in the log after it, or in both.
	now, err := r.Binlog.Now(ctx)
	if err == nil {
		now, err = cdc.Remember(now, live.Checkpoint)
	}
	if err != nil {
		return Swept{}, err
	}
	found, err := r.scan(ctx, now.Position.Server)
	if err != nil {
		return Swept{}, err
	}
	defer found.Close()
	swept, err := r.publishFound(ctx, found, now.Position, options)
	if err == nil {
		err = r.replace(ctx, live.Fence, now, nil)
	}
	if errors.Is(err, position.ErrFenced) {
		err = errors.Join(errors.New("the position changed or another gap opened during the sweep: run binlane sweep again"), err)
	}
	swept.Gap = live.Gap
	return swept, err
}

// sweepBehindRelay leaves the live position to the relay. Here the scan comes
// first: once the relay has passed its end, each logged move of a row that it
// found is on the topic already, in commit order.
func (r *Relay) sweepBehindRelay(ctx context.Context, options SweepOptions) (Swept, error) {
	server, err := position.Identity(ctx, r.Binlog.Table.Session())
	if err != nil {
		return Swept{}, err
	}
	found, err := r.scan(ctx, server)
	if err != nil {
		return Swept{}, err
	}
	defer found.Close()
	now, err := r.Binlog.Now(ctx)
	if err == nil && now.Position.Server != server {
		err = errOtherServer
	}
	if err == nil && !options.DryRun {
		err = r.catchUp(ctx, now.Position)
	}
	if err != nil {
		return Swept{}, err
	}
	return r.publishFound(ctx, found, now.Position, options)
}

// catchUp waits for the relay to reach target, or does its work if none is running.
func (r *Relay) catchUp(ctx context.Context, target position.Position) error {
	for waited := false; ; waited = true {
		err := r.lead(ctx, func(ctx context.Context, live position.Live) error {
			if live.Gap != nil {
				return nil
			}
			return r.follow(ctx, live, &target)
		})
		if err != nil && !errors.Is(err, state.ErrHeld) && !errors.Is(err, position.ErrFenced) && !errors.Is(err, errRepartition) {
			return err
		}
		wait, cancel := context.WithTimeout(ctx, 2*time.Second)
		err = r.Await(wait, target)
		timedOut := wait.Err() != nil && ctx.Err() == nil
		cancel()
		if err == nil || !timedOut {
			return err
		}
		if !waited {
			r.Log.Info().Stringer("position", target).Msg("waiting for the relay to catch up")
		}
	}
}

func (r *Relay) publishFound(ctx context.Context, found *spool.Spool[foundRow], at position.Position, options SweepOptions) (swept Swept, err error) {
	out, err := r.publisherNow(ctx, options.DryRun)
	if err != nil {
		return swept, err
	}
	defer out.close()
	record := r.sweepRecord(at)
	err = found.EachBatch(func(rows []foundRow) error {
		standings, err := r.standings(ctx, rows)
		for i := 0; i < len(rows) && err == nil; i++ {
			row, obstacle := rows[i], standings[i].obstacle
			if obstacle != nil {
				swept.LeftOut++
				if options.LeftOut != nil {
					options.LeftOut(row.ID, obstacle.State)
				}
				continue
			}
			swept.Published++
			err = out.publish(ctx, row.into(&record))
		}
		return err
	})
	if err == nil {
		err = out.finish(ctx)
	}
	return swept, err
}

// sweepRecord returns what the records of one scan share.
func (r *Relay) sweepRecord(at position.Position) transfer.Record {
	return transfer.Record{CommittedAt: time.Now(), Source: transfer.Source{
		Kind: transfer.KindSweep, Table: r.Binlog.Table.String(), File: at.File, Offset: at.Offset, Server: at.Server, FileCreated: at.FileCreated,
	}}
}

// into makes a scan's record the row's.
func (row foundRow) into(record *transfer.Record) *transfer.Record {
	record.EventID, record.TransferID, record.UserID = freshEventID(), row.ID, row.User
	record.To, record.Fields = row.Status, row.Fields
	return record
}

// standing is what the ledger has of a row that a scan found.
type standing struct {
	// obstacle is the entry for which it is left out, or nil.
	obstacle *attempt.Entry
	// known means that it has an entry, and queued that one has yet to end in the lane of the row's user.
	known, queued bool
}

// standings returns one for each row. An obstacle only spares
// records and tells the operator: the consumer asks again before it claims.
//
// An open attempt that turns out not to have been executed starts again by itself,
// but only if the row still has the same user. Otherwise the row needs its record.
// So does a new row with an old id, to be held.
func (r *Relay) standings(ctx context.Context, rows []foundRow) ([]standing, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	ids, users := make([]string, len(rows)), make([]string, len(rows))
	for i, row := range rows {
		ids[i], users[i] = row.ID, row.User
	}
	standings := make([]standing, len(rows))
	histories, err := r.Ledger.HistoriesWithFields(ctx, ids...)
	if len(histories) == 0 || err != nil {
		return standings, err
	}
	lanes, err := r.Ledger.Directory.FindLanes(ctx, users)
	if err != nil {
		return nil, err
	}
	removals, err := r.Ledger.Removals(ctx, ids...)
	for i, row := range rows {
		h, comer := histories[row.ID], attempt.Comer{
			Move: attempt.Move{Kind: transfer.KindSweep}, Lane: lanes[i], Removals: removals[row.ID],
			OtherTerms: func(sent []byte) bool { return r.Binlog.Table.OtherTerms(sent, row.Fields) },
		}
		e := h.Obstacle(comer.Move)
		if e != nil && !h.Reused(comer) && (!e.State.Open() || e.User == lanes[i]) {
			standings[i].obstacle = e
		}
		standings[i].known = len(h) > 0
		standings[i].queued = h.Find(func(e *attempt.Entry) bool { return !e.State.Ended() && e.User == lanes[i] }) != nil
	}
	return standings, err
}

func freshEventID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}
