package relay

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/rs/zerolog"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// reconnectFor is how long ReadThrough tries to connect again.
const reconnectFor = time.Minute

// Binlog reads a table's binlog as records. It writes nothing.
type Binlog struct {
	Server *mysql.Config
	Table  *source.Table
	// Rule needs no WhichTrigger, and is only ever copied.
	Rule transfer.Rule
	Log  zerolog.Logger
}

// Reading is one pass over the binlog. From, Kind and Emit are required.
type Reading struct {
	From position.Checkpoint
	// Until, UntilTime and Furthest are those of a cdc.Reader.
	Until, Furthest *position.Position
	UntilTime       time.Time
	Kind            transfer.Kind
	// User, unless empty, keeps only that user's records.
	User string
	// Emit must not keep the record.
	Emit func(*transfer.Record) error
	// Removed, if set, is told of the rows that are deleted, before the records that follow.
	Removed func(ledger.Removal, attempt.Move) error
	// Doubted, if set, is a cdc.Reader's. Otherwise the reading goes on, since the relay publishes what a doubt may hide.
	Doubted   func(cdc.Doubt) error
	Connected func(position.Position)
	Progress  func(position.Checkpoint) error
	Drained   func()
	// Share, if set, passes the events on to other readers.
	Share *cdc.Share
}

// Now returns a checkpoint at the end of the binlog.
func (b *Binlog) Now(ctx context.Context) (position.Checkpoint, error) {
	return cdc.Now(ctx, b.Table.Session(), b.Server, b.Rule.Table)
}

// End is Now's position alone, which is quicker to get.
func (b *Binlog) End(ctx context.Context) (position.Position, error) {
	return cdc.End(ctx, b.Table.Session(), b.Server)
}

// Locate returns what cdc.Locate does.
func (b *Binlog) Locate(ctx context.Context, spec position.Spec, known position.Checkpoint) (position.Checkpoint, error) {
	return cdc.Locate(ctx, b.Table.Session(), b.Server, spec, known)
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
	_, inOneLog, err := cdc.Distance(ctx, b.Table.Session(), b.Server, target, at)
	return inOneLog, err
}

// Read returns what cdc.Reader.Follow does.
func (b *Binlog) Read(ctx context.Context, reading Reading) error {
	rule, emit := b.Rule, reading.Emit
	rule.WhichTrigger = b.Table.TriggerTest(ctx)
	if reading.Removed != nil {
		rule.Removed = func(tx *cdc.Transaction, id []byte) error {
			return reading.Removed(ledger.Removal{Transfer: string(id)}, loggedAt(tx.Start, tx.GTID, tx.CommittedAt))
		}
	}
	if reading.User != "" {
		isUser := b.Table.UserMatcher(ctx, reading.User)
		emit = func(record *transfer.Record) error {
			if is, err := isUser(record.UserID); !is {
				return err
			}
			return reading.Emit(record)
		}
	}
	if reading.Doubted == nil {
		reading.Doubted = b.warnOnce()
	}
	reader := cdc.Reader{
		Doubted: reading.Doubted,
		Server:  b.Server, Until: reading.Until, UntilTime: reading.UntilTime, Furthest: reading.Furthest,
		Connected: reading.Connected, Progress: reading.Progress, Drained: reading.Drained, Share: reading.Share, Leads: true,
		// In every schema, or two pipelines would each save their position because the other just did.
		Quiet:  []cdc.Table{{Name: position.LiveTable}},
		Commit: func(tx *cdc.Transaction) error { return rule.Fold(tx, reading.Kind, emit) },
		Altered: func(a cdc.Alteration) error {
			if renamedAway := a.Before != nil && a.After == nil; (a.Emptied || renamedAway) && reading.Removed != nil {
				if err := reading.Removed(ledger.Removal{AnyRow: true}, loggedAt(a.At, a.GTID, a.CommittedAt)); err != nil {
					return err
				}
			}
			err := rule.Admit(a)
			if err == nil && a.Emptied {
				b.Log.Warn().Stringer("position", a.At).Msg("rows were removed from the table by DDL; a new row that takes a paid transfer's id will be held")
			} else if err == nil {
				b.Log.Info().Stringer("position", a.At).Msg("followed a change to the table's definition")
			}
			return err
		},
	}
	return reader.Follow(ctx, reading.From)
}

func (b *Binlog) warnOnce() func(cdc.Doubt) error {
	var once sync.Once
	return func(doubt cdc.Doubt) error {
		once.Do(func() {
			b.Log.Warn().Stringer("position", doubt.Gap.At).Str("because", doubt.Gap.Detail).
				Msg("the log may not show every move from here on; the relay finds any other by comparing the table with the ledger")
		})
		return nil
	}
}

// ReadThrough is Read for a command. It goes on after a connection has failed, with
// nothing repeated, and logs how far it has come.
func (b *Binlog) ReadThrough(ctx context.Context, reading Reading) error {
	meter, emit := b.startMeter(ctx, reading.From.Position, reading.Until), reading.Emit
	defer meter.stop()
	reading.Emit = func(record *transfer.Record) error {
		meter.records.Add(1)
		return emit(record)
	}
	connectedAt := time.Now()
	reading.Progress = func(checkpoint position.Checkpoint) error {
		reading.From = checkpoint
		meter.at.Store(&checkpoint.Position)
		return nil
	}
	for {
		connected := false
		reading.Connected = func(at position.Position) {
			connected = true
			b.Log.Info().Stringer("position", at).Msg("following the binlog")
		}
		err := b.Read(ctx, reading)
		if connected {
			connectedAt = time.Now()
		}
		if !errors.Is(err, cdc.ErrConnection) || time.Since(connectedAt) > reconnectFor {
			return err
		}
		if connected {
			b.Log.Warn().Err(err).Msg("connecting again")
		}
		pause(ctx, pauseAfterError)
	}
}
