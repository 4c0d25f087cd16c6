package relay

import (
	"context"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/source"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// Binlog reads a table's binlog as records. It writes nothing.
type Binlog struct {
	Server *mysql.Config
	Table  *source.Table
	// Rule needs no IsTrigger, and is only ever copied.
	Rule transfer.Rule
}

// Reading is one pass over the binlog. Only Until, Connected and Progress may be nil.
type Reading struct {
	From  position.Checkpoint
	Until *position.Position
	Kind  transfer.Kind
	// Emit must not keep the record.
	Emit      func(*transfer.Record) error
	Connected func()
	Progress  func(position.Checkpoint) error
}

// Now returns a checkpoint at the end of the binlog.
func (b *Binlog) Now(ctx context.Context) (position.Checkpoint, error) {
	return cdc.Now(ctx, b.Table.Session(), b.Server, b.Rule.Table)
}

// End is Now's position alone, which is quicker to get.
func (b *Binlog) End(ctx context.Context) (position.Position, error) {
	now, err := cdc.Now(ctx, b.Table.Session(), b.Server)
	return now.Position, err
}

// Read returns what cdc.Reader.Follow does.
func (b *Binlog) Read(ctx context.Context, reading Reading) error {
	rule := b.Rule
	rule.IsTrigger = b.Table.TriggerTest(ctx)
	reader := cdc.Reader{
		Server: b.Server, Until: reading.Until, Connected: reading.Connected, Progress: reading.Progress,
		// In every schema, or two pipelines would each save their position because the other just did.
		Quiet:  []cdc.Table{{Name: position.LiveTable}},
		Commit: func(tx *cdc.Transaction) error { return rule.Fold(tx, reading.Kind, reading.Emit) },
	}
	return reader.Follow(ctx, reading.From)
}
