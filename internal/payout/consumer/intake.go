package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/transfer"
)

const (
	fetchBytes = 256 << 10 // the broker sends a larger batch whole
	fetchWait  = 2 * time.Second
	// intakeBatch keeps the pipeline's lock short enough not to starve claims.
	intakeBatch = 256
)

// intake moves one partition's records into the ledger.
type intake struct {
	*Consumer
	// topicID is of the topic that offset counts in.
	topicID string
	// moved is told of each new offset, once the ledger has it.
	moved func(offset int64)
	// inbox is nil if the process makes no calls.
	inbox  *inbox
	mine   ledger.Ownership
	offset int64
}

func (in *intake) take(ctx context.Context, partition int) (err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	if in.mine, in.offset, err = in.Ledger.Take(ctx, partition); err != nil {
		return fmt.Errorf("take partition %d in the ledger: %w", partition, err)
	}
	return nil
}

// errKafkaDown is a failure that the kafka check reports, once for the process.
var errKafkaDown = errors.New("waiting for Kafka")

func (in *intake) run(ctx context.Context, owned *ownership) {
	check := diagnosis.CheckIntakeOf(in.mine.Partition)
	defer in.Health.Report(check, nil)
	for {
		err := in.fetch(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, ledger.ErrFenced):
			owned.lose(in.mine)
			return
		case errors.Is(err, errKafkaDown), errors.Is(err, topic.ErrReplaced):
			in.Health.Pending(check, err.Error())
		default:
			in.Health.Report(check, err)
		}
		if err != nil {
			pause(ctx, pauseAfterError)
		}
	}
}

func (in *intake) fetch(ctx context.Context) error {
	fetched, err := in.Topic.Kafka.Client.Fetch(ctx, &kafka.FetchRequest{
		Topic: in.Topic.Name, Partition: in.mine.Partition, Offset: in.offset, MinBytes: 1, MaxBytes: fetchBytes, MaxWait: fetchWait,
	})
	if err == nil {
		err = fetched.Error
	}
	if err == nil && fetched.HighWatermark != in.offset || errors.Is(err, kafka.OffsetOutOfRange) {
		// A fetch names its topic, so it may have been answered from one that was made again.
		err = cmp.Or(in.Topic.Verify(ctx, in.topicID, in.mine.Partition), err)
	}
	switch _, refused := errors.AsType[kafka.Error](err); {
	case errors.Is(err, topic.ErrReplaced):
		return err
	case errors.Is(err, kafka.OffsetOutOfRange):
		return in.skipLost(ctx)
	case err != nil && (!refused || connect.Outage(err)):
		return fmt.Errorf("%w (%w)", errKafkaDown, err)
	case err != nil:
		return fmt.Errorf("fetch from topic %s: %w", in.Topic.Name, err)
	}
	before := in.offset
	err = in.enterAll(ctx, fetched.Records)
	if err == nil && in.offset == before {
		err = in.stillMine(ctx)
	}
	return err
}

// stillMine notices a restored ledger although no record comes.
func (in *intake) stillMine(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return in.Ledger.Owns(ctx, in.mine, in.offset)
}

func (in *intake) enterAll(ctx context.Context, records kafka.RecordReader) error {
	var arrivals []ledger.Arrival
	next := in.offset
	for {
		record, err := records.ReadRecord()
		if err != nil {
			if errors.Is(err, io.EOF) {
				err = nil
			}
			return errors.Join(in.enter(ctx, arrivals, next), err)
		}
		if record.Offset < next {
			continue // a fetch begins with a whole batch
		}
		if record.Offset > next {
			if err := in.reportLost(ctx, "topic %s has no record at offsets %d to %d of partition %d; its cleanup.policy must be delete",
				in.Topic.Name, next, record.Offset-1, in.mine.Partition); err != nil {
				return err
			}
		}
		arrival, err := in.read(ctx, record)
		switch {
		case errors.Is(err, transfer.ErrNotRecord):
			in.Log.Warn().Int("partition", in.mine.Partition).Int64("offset", record.Offset).Msg("ignored a message that is not a record of this pipeline")
		case err != nil:
			return errors.Join(in.enter(ctx, arrivals, next), err)
		default:
			arrivals = append(arrivals, arrival)
		}
		next = record.Offset + 1
		if len(arrivals) == mostTurns {
			if err := in.enter(ctx, arrivals, next); err != nil {
				return err
			}
			arrivals = arrivals[:0]
		}
	}
}

func (in *intake) read(ctx context.Context, message *kafka.Record) (ledger.Arrival, error) {
	value, err := kafka.ReadAll(message.Value)
	if err != nil {
		return ledger.Arrival{}, err
	}
	r, err := transfer.Parse(value)
	if err != nil {
		return ledger.Arrival{}, err
	}
	if r.Source.Table != in.Table.String() {
		return ledger.Arrival{}, transfer.ErrNotRecord
	}
	move := attempt.Move{Kind: r.Source.Kind, At: r.CommittedAt, Scheduled: r.Source.Kind == transfer.KindSweep}
	if !move.Scheduled {
		move.Start, move.GTID = r.Source.Start(), r.Source.GTID
		from := gjson.ParseBytes(r.From)
		move.Inserted = from.Type == gjson.Null
		if !move.Inserted {
			move.Scheduled, err = in.Table.Is(ctx, source.StatusBooked, from.String())
			if err == nil && !move.Scheduled {
				move.Stayed, err = in.Table.Is(ctx, source.StatusTrigger, from.String())
			}
		}
	}
	arrival := ledger.Arrival{Transfer: r.TransferID, User: r.UserID, Event: r.EventID, Offset: message.Offset, Move: move}
	key, keyErr := kafka.ReadAll(message.Key)
	if r.UserID != "" && len(key) <= transfer.MaxIDBytes {
		arrival.Lane = string(key) // the relay has looked it up, and chose this partition by it
	}
	return arrival, errors.Join(err, keyErr)
}

// enter lets the engine take what it has slots for, and enters the rest.
func (in *intake) enter(ctx context.Context, arrivals []ledger.Arrival, next int64) (err error) {
	rest := ledger.Delivery{Owned: in.mine, Arrivals: arrivals, From: in.offset, Next: next}
	if in.inbox != nil && len(arrivals) > 0 {
		if rest, err = in.inbox.propose(ctx, rest); err != nil {
			return err
		}
		in.reach(rest.From)
	}
	for rest.From != rest.Next {
		var first ledger.Delivery
		first, rest = split(rest, intakeBatch)
		if err := in.store(ctx, first); err != nil {
			return err
		}
	}
	return nil
}

func (in *intake) store(ctx context.Context, d ledger.Delivery) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	entered, err := in.Ledger.Intake(ctx, d)
	if err != nil {
		return err
	}
	in.reach(d.Next)
	if in.inbox != nil {
		in.inbox.owned.changed.send()
	}
	in.announceEntries(entered)
	return nil
}

func (in *intake) reach(offset int64) {
	if offset != in.offset {
		in.offset = offset
		in.moved(offset)
	}
}
