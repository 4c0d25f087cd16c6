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
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/transfer"
)

const (
	fetchBytes = 256 << 10 // the broker sends a larger batch whole
	fetchWait  = 2 * time.Second
	// deliveryRecords bounds the records that a partition has parsed and waiting.
	deliveryRecords = 256
)

// intake fetches one partition's records.
type intake struct {
	*Consumer
	// topicID is of the topic that offset counts in.
	topicID   string
	partition int
	offset    int64
	// deliver passes on the records from offset on.
	deliver func(context.Context, machine.Delivery) error
	// current reports whether the partition is still this intake's.
	current func(context.Context) bool
}

// errKafkaDown is a failure that the kafka check reports, once for the process.
var errKafkaDown = errors.New("waiting for Kafka")

func (in *intake) run(ctx context.Context) {
	check := diagnosis.CheckIntakeOf(in.partition)
	defer in.Health.Report(check, nil)
	for {
		err := in.fetch(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, errKafkaDown), errors.Is(err, topic.ErrReplaced), errors.Is(err, ledger.ErrOvertaken):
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
		Topic: in.Topic.Name, Partition: in.partition, Offset: in.offset, MinBytes: 1, MaxBytes: fetchBytes, MaxWait: fetchWait,
	})
	if err == nil {
		err = fetched.Error
	}
	if err == nil && fetched.HighWatermark != in.offset || errors.Is(err, kafka.OffsetOutOfRange) {
		// A fetch names its topic, so it may have been answered from one that was made again.
		err = cmp.Or(in.Topic.Verify(ctx, in.topicID, in.partition), err)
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
	return in.enterAll(ctx, fetched.Records)
}

func (in *intake) enterAll(ctx context.Context, records kafka.RecordReader) error {
	var arrivals []machine.Arrival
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
				in.Topic.Name, next, record.Offset-1, in.partition); err != nil {
				return err
			}
		}
		arrival, err := in.read(ctx, record)
		switch {
		case errors.Is(err, transfer.ErrNotRecord):
			in.Log.Warn().Int("partition", in.partition).Int64("offset", record.Offset).Msg("ignored a message that is not a record of this pipeline")
		case err != nil:
			return errors.Join(in.enter(ctx, arrivals, next), err)
		default:
			arrivals = append(arrivals, arrival)
		}
		next = record.Offset + 1
		if len(arrivals) == deliveryRecords {
			if err := in.enter(ctx, arrivals, next); err != nil {
				return err
			}
			arrivals = nil
		}
	}
}

func (in *intake) read(ctx context.Context, message *kafka.Record) (machine.Arrival, error) {
	value, err := kafka.ReadAll(message.Value)
	if err != nil {
		return machine.Arrival{}, err
	}
	r, err := transfer.Parse(value)
	if err != nil {
		return machine.Arrival{}, err
	}
	if r.Source.Table != in.Table.String() {
		return machine.Arrival{}, transfer.ErrNotRecord
	}
	move := attempt.Move{Kind: r.Source.Kind, At: r.CommittedAt, Scheduled: r.Source.Kind == transfer.KindSweep}
	if !move.Scheduled {
		move.Start, move.GTID = r.Source.Start(), r.Source.GTID
		from := gjson.ParseBytes(r.From)
		move.Inserted = from.Type == gjson.Null
		if !move.Inserted {
			move.Scheduled, err = in.Table.Is(ctx, source.StatusBooked, from.String())
			if err == nil && !move.Scheduled {
				move.Stayed, err = in.Table.SameTrigger(ctx, from.String(), gjson.ParseBytes(r.To).String())
			}
			if err == nil {
				move.From, err = in.Table.Final(ctx, from.String())
			}
		}
	}
	arrival := machine.Arrival{Transfer: r.TransferID, User: r.UserID, Event: r.EventID, Partition: in.partition, Offset: message.Offset, Move: move}
	key, keyErr := kafka.ReadAll(message.Key)
	if r.UserID != "" && len(key) <= transfer.MaxIDBytes {
		arrival.Lane = string(key) // the relay has looked it up, and chose this partition by it
	}
	return arrival, errors.Join(err, keyErr)
}

func (in *intake) enter(ctx context.Context, arrivals []machine.Arrival, next int64) error {
	if next == in.offset {
		return nil
	}
	if err := in.deliver(ctx, machine.Delivery{Partition: in.partition, Arrivals: arrivals, Next: next}); err != nil {
		return err
	}
	in.offset = next
	return nil
}
