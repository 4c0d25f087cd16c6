package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/platform/topic"
)

func (r *run) topic() *topic.Topic {
	return &topic.Topic{Kafka: r.Kafka, Name: r.Topic.Name}
}

func (r *run) checkKafka(ctx context.Context, cluster topic.Description, unreached error) {
	if unreached == nil && len(cluster.Brokers) == 0 {
		unreached = fmt.Errorf("the Kafka cluster at %s has no broker that is up", strings.Join(r.Kafka.Brokers, ", "))
	}
	var d *durability
	if unreached == nil {
		d, unreached = r.durability(ctx, &r.report, r.Topic, cluster)
	}
	if unreached == nil {
		// The address that was configured only gives the brokers' own, which may lead nowhere from here.
		d.readSettings(ctx)
		if _, answered := errors.AsType[kafka.Error](d.hidden); d.hidden != nil && !answered {
			unreached = r.Kafka.Explain(ctx, d.hidden)
		}
	}
	if unreached != nil {
		r.failed("kafka", unreached)
		if r.hasTransfers() {
			r.unchecked("topic", "it needs Kafka")
		}
		return
	}
	r.brokers = cluster.Brokers
	r.ok("kafka", fmt.Sprintf("%s%s; brokers that are up: %d", strings.Join(r.Kafka.Brokers, ", "), over(r.Kafka.Security.TLS), len(cluster.Brokers)))
	if !r.hasTransfers() {
		return
	}
	needs := aclNeeds{topic: r.Topic.Name, read: r.Executes, create: !d.exists() && r.history.topic == ""}
	if r.Executes {
		needs.group = r.Group
	}
	if !r.checkACLs(ctx, r.Kafka, needs).visible {
		r.unchecked("topic", "the account may not see it")
		return
	}
	t := r.topic()
	if !r.starting {
		r.checkTopic(ctx, t, cmp.Or(r.history.partitions, cluster.Partitions))
	} else if r.history.topic != "" && (!d.exists() || r.history.topic != t.Name) {
		return // the start itself reports a topic that is lost, or is not the pipeline's
	}
	if d.checkReplication(func() error { return t.TryCreate(ctx, d.plan) }) {
		d.checkCompaction(Wrong, "since compaction keeps only the latest of each user's transfers")
		d.checkRetention("the consumers", "are a gap")
	}
}

func (r *run) checkTopic(ctx context.Context, t *topic.Topic, partitions int) {
	switch pinned := r.history.topic; {
	case pinned != "" && pinned != t.Name:
		r.add(Finding{
			Check: "topic", Result: Wrong, Found: "kafka.topic is " + t.Name, Needed: pinned + ", which has the pipeline's records", Fix: "set kafka.topic to " + pinned,
		})
	case partitions == 0:
		r.ok("topic", fmt.Sprintf("%s does not exist; the first start creates it, with %d partitions", t.Name, r.Topic.Partitions))
	default:
		_, err := t.Ends(ctx, max(partitions, r.history.consumed))
		if err == nil {
			err = t.Verify(ctx, r.history.topicID, 0)
		}
		if err != nil {
			r.failed("topic", err)
		} else {
			r.ok("topic", fmt.Sprintf("%s, with keys spread over %d partitions", t.Name, partitions))
		}
	}
}
