package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"time"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/payout/gaps"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// mostOnTheirWay bounds the records that a full audit keeps a hash of.
const mostOnTheirWay = 1_500_000

// Route is the way that a move takes to the ledger.
type Route struct {
	Positions *position.Store
	Kafka     *connect.Kafka
	// SweepOnGap is the relay's setting.
	SweepOnGap bool
	// LogEnd returns the end of the binlog. ReadLog emits the records up to a position, and returns how far it has come.
	LogEnd  func(context.Context) (position.Position, error)
	ReadLog func(ctx context.Context, from position.Checkpoint, until position.Position, emit func(*transfer.Record) error) (position.Checkpoint, error)
}

// backlog holds the transfers whose records the relay or intake had yet to pass on. It reads
// those records itself, so it neither waits for them nor needs them to run.
type backlog struct {
	Route
	ledger *ledger.Ledger
	most   int
	seed   maphash.Seed
	hashes map[uint64]struct{}

	// logRead and topicRead are how far it has come, so that it reads nothing twice.
	logRead   position.Checkpoint
	topicRead map[int]int64
	// failure stays, or each later call would wait for the same.
	failure error
}

func newBacklog(route Route, book *ledger.Ledger, most int) *backlog {
	return &backlog{Route: route, ledger: book, most: most, seed: maphash.MakeSeed(), hashes: map[uint64]struct{}{}, topicRead: map[int]int64{}}
}

func (b *backlog) has(id string) bool {
	_, found := b.hashes[maphash.String(b.seed, id)]
	return found
}

func (b *backlog) add(id string) error {
	if len(b.hashes) >= b.most {
		return fmt.Errorf("more than %d records are on their way", b.most)
	}
	b.hashes[maphash.String(b.seed, id)] = struct{}{}
	return nil
}

// catchUp makes sure that each move so far is in the backlog or in the ledger, or says why it cannot.
// The binlog comes first: what the relay has passed by then is on the topic.
func (b *backlog) catchUp(ctx context.Context, wait time.Duration) error {
	for _, read := range []func(context.Context) error{b.readLog, b.readTopic} {
		if b.failure == nil {
			within, cancel := context.WithTimeoutCause(ctx, wait, fmt.Errorf("it took longer than %s", wait))
			b.failure = read(within)
			cancel()
		}
	}
	return b.failure
}

func (b *backlog) readLog(ctx context.Context) error {
	live, err := b.Positions.Load(ctx)
	if err != nil {
		return fmt.Errorf("the relay's position cannot be read (%w)", causeOf(ctx, err))
	}
	gap, from := live.Gap, live.Checkpoint
	if gap == nil {
		if b.logRead.Position.Reached(from.Position) {
			from = b.logRead
		}
		var end position.Position
		if end, err = b.LogEnd(ctx); err == nil {
			b.logRead, err = b.ReadLog(ctx, from, end, func(r *transfer.Record) error { return b.add(r.TransferID) })
		}
		if ahead, is := errors.AsType[*cdc.Gap](err); is {
			gap, err = &position.Gap{Cause: string(ahead.Cause)}, nil
		}
	}
	switch {
	case err != nil:
		return fmt.Errorf("the relay is behind or down, at %s, and the rest of the binlog was not read (%w)", live.Checkpoint.Position, causeOf(ctx, err))
	case gap != nil && gaps.SweptByRelay(gap, b.SweepOnGap):
		return fmt.Errorf("a relay has yet to sweep the table for a gap (%s)", gap.Cause)
	}
	return nil // nothing gets past any other gap until a person sweeps
}

func (b *backlog) readTopic(ctx context.Context) error {
	pinned, err := b.ledger.Topic(ctx)
	if err != nil || len(pinned.Offsets) == 0 {
		return err
	}
	t := &topic.Topic{Kafka: b.Kafka, Name: pinned.Name}
	ends, err := t.Ends(ctx, len(pinned.Offsets))
	if err == nil {
		err = t.Verify(ctx, pinned.ID, 0)
	}
	if err != nil {
		return fmt.Errorf("the topic cannot be read, so what intake has yet to take in is not known (%w)", err)
	}
	var behind int64
	for partition, end := range ends {
		b.topicRead[partition] = max(b.topicRead[partition], pinned.Offsets[partition])
		behind += max(0, end-b.topicRead[partition])
	}
	if behind > int64(b.most-len(b.hashes)) {
		return fmt.Errorf("intake is behind or down, with %d records to take in", behind)
	}
	for partition, end := range ends {
		err := t.Read(ctx, partition, b.topicRead[partition], end, func(value []byte) error { return b.add(gjson.GetBytes(value, "transfer_id").Str) })
		if err != nil {
			return fmt.Errorf("intake is behind or down, with %d records to take in, which were not read (%w)", behind, causeOf(ctx, err))
		}
		b.topicRead[partition] = max(b.topicRead[partition], end)
	}
	return nil
}

// causeOf prefers why the time ran out to what that did to a connection.
func causeOf(ctx context.Context, err error) error { return cmp.Or(context.Cause(ctx), err) }
