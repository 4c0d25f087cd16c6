package consumer

import (
	"context"
	"errors"
	"fmt"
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
	fetchWait = 2 * time.Second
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
		case errors.Is(err, topic.ErrStarved): // other partitions may be using the quota up
			in.Health.Warn(check, err)
		default:
			in.Health.Report(check, err)
		}
		if err != nil {
			pause(ctx, pauseAfterError)
		}
	}
}

func (in *intake) fetch(ctx context.Context) error {
	var arrivals []machine.Arrival
	request := topic.Fetch{Partition: in.partition, From: in.offset, ID: in.topicID, Wait: fetchWait, Hole: func(first, next int64) error {
		return in.reportLost(ctx, "topic %s has no record at offsets %d to %d of partition %d; its cleanup.policy must be delete",
			in.Topic.Name, first, next-1, in.partition)
	}}
	fetched, err := in.Topic.Fetch(ctx, request, func(record topic.Record) error {
		if len(arrivals) == deliveryRecords {
			if err := in.enter(ctx, arrivals, record.Offset); err != nil {
				return err
			}
			arrivals = nil
		}
		arrival, err := in.read(ctx, record)
		switch {
		case errors.Is(err, transfer.ErrNotRecord):
			in.Log.Warn().Int("partition", in.partition).Int64("offset", record.Offset).Msg("ignored a message that is not a record of this pipeline")
			return nil
		case err == nil:
			arrivals = append(arrivals, arrival)
		}
		return err
	})
	if fetched.Transactional > 0 {
		in.Log.Warn().Int("partition", in.partition).Int("messages", fetched.Transactional).Msg("ignored the messages of another producer's transaction")
	}
	if err := in.enter(ctx, arrivals, fetched.Next); err != nil {
		return err
	}
	switch _, ofKafka := errors.AsType[*topic.FetchError](err); {
	case errors.Is(err, kafka.OffsetOutOfRange):
		return in.skipLost(ctx)
	case ofKafka && connect.Outage(err):
		return fmt.Errorf("%w (%w)", errKafkaDown, err)
	}
	return err
}

func (in *intake) read(ctx context.Context, message topic.Record) (machine.Arrival, error) {
	r, err := transfer.Parse(message.Value)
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
	if r.UserID != "" && len(message.Key) <= transfer.MaxIDBytes {
		arrival.Lane = string(message.Key) // the relay has looked it up, and chose this partition by it
	}
	return arrival, err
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
