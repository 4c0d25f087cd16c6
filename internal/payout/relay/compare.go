package relay

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

const (
	// A comparison waits for as long as the last one took, within these bounds, to spare the table and to cover more statements.
	leastRest, mostRest = 100 * time.Millisecond, 5 * time.Second
	// windowBytes bounds the rows that one look ahead is for, each of which takes about rowBytes beside its fields.
	windowBytes, rowBytes = 32 << 20, 200
	// mostUnderWay bounds the rows that are remembered. Any others get one record too many, which the ledger drops.
	mostUnderWay = 1 << 20
	tellEvery    = time.Minute
)

// comparer settles the doubts of one reading. It finds the rows in the trigger status that neither the ledger nor
// the log accounts for, and publishes them at the doubt's place. The reading waits meanwhile, so no later move
// overtakes them, and the position passes the doubt only once Kafka has them.
type comparer struct {
	*Relay
	out     *publisher
	removed *removals

	// covered is the end of the log before the latest scan, which so settled every doubt before it.
	covered position.Position
	// underWay has the hashes of the asks that the ledger lacked at that scan, and that have a record by now or will get one.
	underWay []uint64
	seed     maphash.Seed

	// owed means that a change of scope needs a comparison.
	owed bool

	restUntil, toldAt time.Time
}

// ask is what a record stands for. One under another user does not get the row paid.
type ask struct{ transfer, user string }

func (r *Relay) newComparer(out *publisher, removed *removals) *comparer {
	return &comparer{Relay: r, out: out, removed: removed, seed: maphash.MakeSeed()}
}

func (c *comparer) settle(ctx context.Context, doubt cdc.Doubt) error {
	at := doubt.Gap.At
	if at.Server == c.covered.Server && !at.Reached(c.covered) {
		return nil
	}
	c.out.sink.Release()
	pause(ctx, time.Until(c.restUntil))
	began := time.Now()
	published, err := c.compare(ctx, doubt.From)
	if errors.Is(err, errRenumbered) {
		began, published, err = c.compareAfterIntake(ctx, doubt.From)
	}
	if errors.Is(err, errRenumbered) {
		return &cdc.Gap{Cause: transfer.CauseIDs, Tables: doubt.Gap.Tables, At: at, Detail: err.Error()}
	}
	if gap, ahead := errors.AsType[*cdc.Gap](err); ahead {
		return &cdc.Gap{Cause: gap.Cause, At: at, Detail: "what follows must be read first, and at " + gap.At.String() + " " + gap.Detail}
	}
	if err != nil {
		return err
	}
	c.restUntil = time.Now().Add(min(max(time.Since(began), leastRest), mostRest))
	if published > 0 || time.Since(c.toldAt) > tellEvery {
		c.toldAt = time.Now()
		c.Log.Info().Stringer("position", at).Int("published", published).Str("because", doubt.Gap.Detail).
			Msg("compared the table with the ledger; binlane sweep --dry-run lists what is left out")
	}
	return nil
}

// compareAfterIntake takes no row for unlogged merely because its record is still in Kafka.
func (c *comparer) compareAfterIntake(ctx context.Context, from position.Checkpoint) (began time.Time, published int, err error) {
	c.Log.Warn().Msg("the table was swapped, and the relay reads on once binlane run has taken in the records so far")
	if err = c.out.Flush(ctx); err == nil {
		err = c.awaitIntake(ctx, func(ledger.Topic, int64, time.Duration) error { return ctx.Err() })
	}
	if began = time.Now(); err == nil {
		published, err = c.compare(ctx, from)
	}
	return began, published, err
}

func (c *comparer) compare(ctx context.Context, from position.Checkpoint) (published int, err error) {
	before, err := c.end(ctx, from)
	if err != nil {
		return 0, err
	}
	found, err := c.scan(ctx, before.Server)
	if err != nil {
		return 0, err
	}
	defer found.Close()
	after, err := c.end(ctx, from)
	if err == nil {
		err = c.removed.flush(ctx)
	}
	if err != nil {
		return 0, err
	}
	var (
		window   []foundRow
		size     int
		underWay []uint64
	)
	flush := func() error {
		count, err := c.publishUnlogged(ctx, window, from, after)
		published, window, size = published+count, nil, 0
		return err
	}
	err = found.EachBatch(func(rows []foundRow) error {
		standings, err := c.standings(ctx, rows)
		if err != nil {
			return err
		}
		for i, row := range rows {
			if standings[i].obstacle != nil || standings[i].queued {
				continue
			}
			hash := maphash.Comparable(c.seed, ask{row.ID, row.User})
			if !standings[i].known && len(underWay) < mostUnderWay {
				underWay = append(underWay, hash)
			}
			if _, sent := slices.BinarySearch(c.underWay, hash); !sent || standings[i].known {
				window, size = append(window, row), size+rowBytes+len(row.Fields)
			}
		}
		if size < windowBytes {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err == nil {
		slices.Sort(underWay)
		c.covered, c.underWay = before, underWay
	}
	return published, err
}

// end returns the end of the log that a checkpoint is in. It is undated, since the files' numbers give the order there.
func (c *comparer) end(ctx context.Context, in position.Checkpoint) (position.Position, error) {
	end, err := c.Binlog.End(ctx)
	if err == nil && end.Server != in.Position.Server {
		err = errOtherServer
	}
	end.FileCreated = 0
	return end, err
}

// publishUnlogged leaves out the rows that get a record between two places, which would overtake those before them.
func (c *comparer) publishUnlogged(ctx context.Context, rows []foundRow, from position.Checkpoint, until position.Position) (published int, err error) {
	if len(rows) == 0 {
		return 0, nil
	}
	unlogged := make(map[ask]struct{}, len(rows))
	for _, row := range rows {
		unlogged[ask{row.ID, row.User}] = struct{}{}
	}
	ahead := *c.Binlog
	ahead.Log = zerolog.Nop() // the reading itself will tell of it all
	swapped := false
	err = ahead.Read(ctx, Reading{
		From: from, Until: &until, Kind: transfer.KindBinlog,
		Emit: func(record *transfer.Record) error {
			delete(unlogged, ask{record.TransferID, record.UserID})
			return nil
		},
		Doubted: func(doubt cdc.Doubt) error {
			swapped = swapped || doubt.Gap.Cause == cdc.CauseLayout
			return nil
		},
	})
	rows = slices.DeleteFunc(rows, func(row foundRow) bool {
		_, is := unlogged[ask{row.ID, row.User}]
		return !is
	})
	if err == nil && swapped {
		err = c.verifyIDs(ctx, rows)
	}
	record := c.sweepRecord(from.Position)
	for ; published < len(rows) && err == nil; published++ {
		err = c.out.publish(ctx, rows[published].into(&record))
	}
	return published, err
}
