package check

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route/outbox"
)

func (u *routeRun) checkTopic(ctx context.Context) {
	r := u.run
	if r.brokers == nil {
		u.unchecked("topic", "it needs Kafka")
		return
	}
	spec := r.Topic
	spec.Name = u.Topic
	if !u.OneTopic() {
		u.checkTopicsByType(ctx, spec)
		return
	}
	t := &topic.Topic{Kafka: r.Kafka, Name: spec.Name}
	cluster, err := t.Describe(ctx)
	if err != nil {
		u.failed("topic", err)
		return
	}
	cluster.Brokers = r.brokers
	d, err := r.durability(ctx, &u.report, spec, cluster)
	if err != nil {
		u.failed("topic", err)
		return
	}
	switch access := u.checkACLs(ctx, r.Kafka, aclNeeds{topic: spec.Name, read: u.readsTopic || len(u.targets) > 0, create: !d.exists(), readsBack: true}); {
	case !access.visible:
		u.unchecked("topic", "the account may not see it")
		return
	case d.exists():
		if _, err := t.Ends(ctx, cluster.Partitions); err != nil {
			u.failed("topic", err)
		} else {
			u.ok("topic", fmt.Sprintf("%s, with %d partitions", spec.Name, cluster.Partitions))
		}
	case !access.complete:
		u.unchecked("topic", spec.Name+" does not exist; whether it can be created is asked once the account has its ACLs")
	case !u.checkCreation(ctx, t, d.plan):
		return
	}
	d.readSettings(ctx)
	if !d.checkReplication(func() error { return nil }) { // which has been tried
		return
	}
	if u.compactionHarm != "" {
		d.checkCompaction(Advice, u.compactionHarm)
	}
	if len(u.targets) > 0 {
		d.checkRetention("a target", "never reach it")
	}
}

func (u *routeRun) checkCreation(ctx context.Context, t *topic.Topic, plan topic.Plan) (possible bool) {
	err := t.TryCreate(ctx, plan)
	refusal, answered := errors.AsType[kafka.Error](err)
	if err == nil || refusal == kafka.TopicAlreadyExists {
		u.ok("topic", fmt.Sprintf("%s does not exist; the route creates it, with %d partitions", t.Name, plan.Partitions))
		return true
	}
	if !answered {
		u.unchecked("topic", fmt.Sprintf("%s does not exist, and Kafka does not say whether it can be created: %v", t.Name, err))
		return true
	}
	fix := "create it yourself, or correct kafka.partitions and kafka.replication_factor"
	switch refusal {
	case kafka.InvalidReplicationFactor:
		fix = fmt.Sprintf("set kafka.replication_factor to %d, or start more brokers", len(u.run.brokers))
	case kafka.InvalidTopic:
		fix = `correct the route's topic: no two may differ only in "." and "_"`
	case kafka.TopicAuthorizationFailed:
		fix = allowCommand(t.Kafka, "topic", t.Name, "CREATE", "WRITE")
	}
	u.add(Finding{Check: "topic", Result: Wrong, Found: fmt.Sprintf("%s does not exist, and Kafka would not create it: %v", t.Name, err), Fix: fix})
	return false
}

// checkTopicsByType judges only what holds for every topic that the outbox creates.
func (u *routeRun) checkTopicsByType(ctx context.Context, spec topic.Spec) {
	r := u.run
	f := Finding{
		Check: "topic", Result: Unchecked,
		Found:  spec.Name + " names a topic only once a message has a type, so whether each exists or may be created, its ACLs and its settings are not known",
		Needed: "Write and Read on each, and Create unless it exists",
	}
	if prefix, _, _ := strings.Cut(spec.Name, "{"); prefix != "" && r.Kafka.Security.Identifies() {
		f.Fix = allowCommand(r.Kafka, "topic", prefix, "CREATE", "WRITE", "READ") + " --resource-pattern-type prefixed"
	}
	u.add(f)

	spec.Name = outbox.FillTopic(spec.Name, "binlane-check")
	d, err := r.durability(ctx, &u.report, spec, topic.Description{Brokers: r.brokers})
	if err != nil {
		u.failed("replication_factor", err)
		return
	}
	d.readSettings(ctx)
	d.checkReplicas(func() error {
		// Any other refusal may be about the made-up type alone.
		if err := (&topic.Topic{Kafka: r.Kafka, Name: spec.Name}).TryCreate(ctx, d.plan); errors.Is(err, kafka.InvalidReplicationFactor) {
			return err
		}
		return nil
	})
}
