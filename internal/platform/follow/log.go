package follow

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/rs/zerolog"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/position"
)

const (
	// CauseSet is that of a gap which binlane position set opened.
	CauseSet = "set"
	// reconnectFor is how long ReadThrough tries to connect again.
	reconnectFor   = time.Minute
	reconnectEvery = time.Second
)

// Binlog is one table's binlog as the commands use it, for the relay and for a route alike. It writes nothing.
type Binlog struct {
	// DB and Server lead to the same server.
	DB     *sql.DB
	Server *mysql.Config
	Table  cdc.Table
	Log    zerolog.Logger
}

// Span is a part of the binlog. Until and UntilTime are those of a cdc.Reader.
type Span struct {
	From      position.Checkpoint
	Until     *position.Position
	UntilTime time.Time
}

// Now returns a checkpoint at the end of the binlog.
func (b *Binlog) Now(ctx context.Context) (position.Checkpoint, error) {
	return cdc.Now(ctx, b.DB, b.Server, b.Table)
}

// End is Now's position alone, which is quicker to get.
func (b *Binlog) End(ctx context.Context) (position.Position, error) {
	return cdc.End(ctx, b.DB, b.Server)
}

// Locate returns what cdc.Locate does.
func (b *Binlog) Locate(ctx context.Context, spec position.Spec, known position.Checkpoint) (position.Checkpoint, error) {
	return cdc.Locate(ctx, b.DB, b.Server, spec, known)
}

// Reached is Position.Reached, but asks the server where two files' numbers and dates
// contradict each other. A file is dated by the start of the statement that made it
// necessary, so only the log itself tells a long statement from a reset.
func (b *Binlog) Reached(ctx context.Context, at, target position.Position) (bool, error) {
	undated := at
	undated.FileCreated = 0
	if at.Reached(target) || !undated.Reached(target) {
		return at.Reached(target), nil
	}
	_, inOneLog, err := cdc.Distance(ctx, b.DB, b.Server, target, at)
	return inOneLog, err
}

// Move returns the checkpoint and the gap that replace live ones when an operator sets the position.
// Going back only repeats records. Any other move may skip some, so it is a gap.
func (b *Binlog) Move(ctx context.Context, live position.Live, to position.Checkpoint) (position.Checkpoint, *position.Gap, error) {
	back, err := b.Reached(ctx, live.Checkpoint.Position, to.Position)
	if err == nil {
		to, err = cdc.Remember(to, live.Checkpoint)
	}
	if err != nil || back || live.Gap != nil {
		return to, live.Gap, err
	}
	return to, &position.Gap{Cause: CauseSet, Detail: fmt.Sprintf("binlane position set skipped the log from %s", live.Checkpoint.Position)}, nil
}

// ReplayEnd returns where a replay ends, which is never past the live position. sweep is the command that its refusal offers.
func (b *Binlog) ReplayEnd(ctx context.Context, within Span, live position.Position, sweep string) (position.Position, error) {
	end := live
	if within.Until != nil {
		passed, err := b.Reached(ctx, live, *within.Until)
		if err != nil {
			return end, err
		}
		if passed {
			end = *within.Until
		}
	}
	if ordered, err := b.Reached(ctx, end, within.From.Position); !ordered {
		return end, cmp.Or(err, fmt.Errorf("%s does not come before the live position, %s, which a replay never passes: "+
			"replay from an earlier position, or run %s", within.From.Position, end, sweep))
	}
	return end, nil
}

// ReadThrough has a reader follow the log for a command, and sets its Connected and Progress. It goes on
// after a connection has failed, with nothing repeated, and logs how far it has come and the count of records.
func (b *Binlog) ReadThrough(ctx context.Context, reader *cdc.Reader, from position.Checkpoint, records *atomic.Int64) error {
	meter := b.startMeter(ctx, from.Position, reader.Until, records)
	defer meter.stop()
	reader.Progress = func(checkpoint position.Checkpoint) error {
		from = checkpoint
		meter.at.Store(&checkpoint.Position)
		return nil
	}
	connectedAt := time.Now()
	for {
		connected := false
		reader.Connected = func(at position.Position) {
			connected = true
			b.Log.Info().Stringer("position", at).Msg("following the binlog")
		}
		err := reader.Follow(ctx, from)
		if connected {
			connectedAt = time.Now()
		}
		if !errors.Is(err, cdc.ErrConnection) || time.Since(connectedAt) > reconnectFor {
			return err
		}
		if connected {
			b.Log.Warn().Err(err).Msg("connecting again")
		}
		pause(ctx, reconnectEvery)
	}
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}
