package relay

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/rs/zerolog"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/follow"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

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

// Plain returns the binlog without the rule that makes records of it.
func (b *Binlog) Plain() *follow.Binlog {
	return &follow.Binlog{DB: b.Table.Session(), Server: b.Server, Table: b.Rule.Table, Log: b.Log}
}

// Now returns a checkpoint at the end of the binlog.
func (b *Binlog) Now(ctx context.Context) (position.Checkpoint, error) { return b.Plain().Now(ctx) }

// End is Now's position alone, which is quicker to get.
func (b *Binlog) End(ctx context.Context) (position.Position, error) { return b.Plain().End(ctx) }

// Read returns what cdc.Reader.Follow does.
func (b *Binlog) Read(ctx context.Context, reading Reading) error {
	return b.reader(ctx, reading).Follow(ctx, reading.From)
}

func (b *Binlog) reader(ctx context.Context, reading Reading) *cdc.Reader {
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
	return &cdc.Reader{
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
	var records atomic.Int64
	emit := reading.Emit
	reading.Emit = func(record *transfer.Record) error {
		records.Add(1)
		return emit(record)
	}
	return b.Plain().ReadThrough(ctx, b.reader(ctx, reading), reading.From, &records)
}
