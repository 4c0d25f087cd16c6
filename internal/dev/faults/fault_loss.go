package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/platform/connect"
)

// restoreMySQL takes the source and the state back to a backup, but not the copy, the topics or the queues.
// No transfer is under way in the time that is lost, since a ledger that has forgotten a call needs an operator.
func (f *fault) restoreMySQL(ctx context.Context) error {
	f.meetLoad(ctx)
	if err := rig.Await(ctx, "the bookings", 5*time.Millisecond, func() bool { return f.app.booked.Load() >= f.app.allowed.Load() }); err != nil {
		return err
	}
	if err := f.awaitLastTransfers(ctx); err != nil {
		return err
	}
	restore, err := f.mysql.Backup()
	if err != nil {
		return err
	}
	if err := f.tradeUntilPublished(ctx); err != nil {
		return err
	}
	for _, instance := range f.instances {
		f.excuses = append(f.excuses, excuse{instance: f.login(instance), from: time.Now()})
		instance.Kill()
	}
	if err := f.shop.restore(ctx, restore); err != nil {
		return err
	}
	if err := f.shop.round(ctx); err != nil { // the binlog grows again before binlane sees it
		return err
	}
	return f.serveAll(ctx, f.instances[:])
}

// loseLogs has all the brokers lose the routes' latest records, and plays the operator who clears each route's gap.
func (f *fault) loseLogs(ctx context.Context) error {
	cluster := connect.NewKafka(f.kafka.Addrs())
	defer cluster.Close()
	topics := append(f.shop.outboxTopics(), f.shop.feedTopic())
	if _, err := awaitInSync(ctx, cluster.Client, topics...); err != nil {
		return err
	}
	lose, err := stack.MarkLogs(f.kafka.Brokers[:], topics...)
	if err != nil {
		return err
	}
	if err := f.tradeUntilPublished(ctx); err != nil {
		return err
	}
	f.meetLoad(ctx)
	if err := lose(ctx); err != nil {
		return err
	}
	for _, route := range []string{"orders", string(trackedOutbox), string(plainOutbox)} {
		if err := rig.Persist(ctx, "a gap in "+route, func() error { return f.clearGap(ctx, route) }); err != nil {
			return err
		}
	}
	return nil
}

func (f *fault) clearGap(ctx context.Context, route string) error {
	printed, err := f.commands.Run(ctx, "route", "sweep", route, "--dry-run", "--json")
	if err != nil {
		return err
	}
	var found struct{ Gap json.RawMessage }
	if err := json.Unmarshal([]byte(printed), &found); err != nil {
		return err
	}
	if found.Gap == nil {
		return errors.New("it has none")
	}
	_, err = f.commands.Run(ctx, "route", "sweep", route)
	return err
}

// tradeUntilPublished returns once every route has published several rounds more.
func (f *fault) tradeUntilPublished(ctx context.Context) error {
	const rounds = 3
	cluster := connect.NewKafka(f.kafka.Addrs())
	defer cluster.Close()
	topics := []string{f.shop.feedTopic(), f.shop.topicOf(trackedOutbox, ""), f.shop.topicOf(plainOutbox, messageTypes[0])}
	var before map[string]int64
	for range rounds + 1 {
		err := rig.Persist(ctx, "the routes to publish", func() error {
			if err := f.shop.round(ctx); err != nil {
				return err
			}
			now, err := countRecords(ctx, cluster.Client, topics)
			for _, topic := range topics {
				if err == nil && now[topic] <= before[topic] {
					return fmt.Errorf("%s stays at %d records", topic, now[topic])
				}
			}
			if err == nil {
				before = now
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func countRecords(ctx context.Context, client *kafka.Client, topics []string) (map[string]int64, error) {
	request := &kafka.ListOffsetsRequest{Topics: map[string][]kafka.OffsetRequest{}}
	for _, topic := range topics {
		for partition := range partitions {
			request.Topics[topic] = append(request.Topics[topic], kafka.LastOffsetOf(partition))
		}
	}
	listed, err := client.ListOffsets(ctx, request)
	if err != nil {
		return nil, err
	}
	counts := map[string]int64{}
	for topic, ends := range listed.Topics {
		for _, end := range ends {
			counts[topic] += end.LastOffset
			err = errors.Join(err, end.Error)
		}
	}
	return counts, err
}
