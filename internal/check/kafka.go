package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/source"
	"github.com/binlane/binlane/internal/topic"
)

func (r *run) topic() *topic.Topic {
	return &topic.Topic{Kafka: r.Kafka, Name: r.Topic.Name}
}

func (r *run) checkKafka(ctx context.Context, cluster topic.Description, unreached error) {
	if unreached == nil && len(cluster.Brokers) == 0 {
		unreached = fmt.Errorf("the Kafka cluster at %s has no broker that is up", strings.Join(r.Kafka.Brokers, ", "))
	}
	if unreached != nil {
		r.failed("kafka", unreached)
		r.unchecked("topic", "it needs Kafka")
		return
	}
	// The address that was configured only gives the brokers' own, which may lead nowhere from here.
	broker := cluster.Brokers[0]
	t := r.topic()
	var (
		settings map[string]string
		err      error
	)
	if cluster.Partitions > 0 {
		settings, err = t.Settings(ctx)
	} else {
		settings, err = t.BrokerSettings(ctx, broker)
	}
	if _, answered := errors.AsType[kafka.Error](err); err != nil && !answered {
		r.failed("kafka", r.Kafka.Explain(ctx, err))
		r.unchecked("topic", "it needs Kafka")
		return
	}
	r.ok("kafka", fmt.Sprintf("%s%s; brokers that are up: %d", strings.Join(r.Kafka.Brokers, ", "), over(r.Kafka.Security.TLS), len(cluster.Brokers)))
	if !r.checkACLs(ctx, cluster.Partitions > 0) {
		r.unchecked("topic", "the account may not see it")
		return
	}
	r.checkTopic(ctx, t, cmp.Or(r.history.partitions, cluster.Partitions))

	d := durability{report: &r.report, cluster: cluster, settings: settings, topic: r.Topic, bootstrap: r.Kafka.Brokers[0]}
	replicas := d.checkReplicas(func() error { return t.TryCreate(ctx, r.Topic) })
	if err != nil {
		r.unchecked("topic_settings", fmt.Sprintf("Kafka does not show them, as it would with the permission DescribeConfigs: %v", err))
		return
	}
	d.checkSettings(replicas)
}

func (r *run) checkTopic(ctx context.Context, t *topic.Topic, partitions int) {
	switch pinned := r.history.topic; {
	case pinned != "" && pinned != t.Name:
		r.add(Finding{
			Check: "topic", Result: Wrong, Found: "kafka.topic is " + t.Name, Needed: pinned + ", which has the pipeline's records", Fix: "set kafka.topic to " + pinned,
		})
	case partitions == 0:
		r.ok("topic", fmt.Sprintf("%s does not exist; the first start creates it, with %d partitions and the broker's defaults", t.Name, r.Topic.Partitions))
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

// durability judges a topic, or the broker's defaults if it does not exist yet.
type durability struct {
	*report
	cluster   topic.Description
	settings  map[string]string
	topic     topic.Spec
	bootstrap string
}

func (d durability) exists() bool { return d.cluster.Partitions > 0 }

// checkReplicas returns 0 if their number is not known.
func (d durability) checkReplicas(tryCreate func() error) int {
	const check, wanted = "replication_factor", 3
	replicas, of, fix := d.cluster.Replicas, "the topic's replication factor", "add replicas with kafka-reassign-partitions.sh"
	if !d.exists() {
		replicas, of, fix = d.topic.ReplicationFactor, "kafka.replication_factor", "set kafka.replication_factor to 3 before the first start"
		if replicas < 0 {
			of = "the broker's default.replication.factor"
			replicas, _ = strconv.Atoi(d.settings["default.replication.factor"])
		}
	}
	found, brokers := fmt.Sprintf("%s is %d", of, replicas), len(d.cluster.Brokers)
	if brokers < wanted {
		fix = "run three brokers, and " + fix
	}
	switch {
	case replicas == 0:
		d.unchecked(check, "Kafka does not show "+of)
	case !d.exists() && replicas > brokers && tryCreate() != nil: // some brokers make do with fewer
		d.add(Finding{
			Check: check, Result: Wrong, Found: found, Needed: fmt.Sprintf("at most %d, the brokers that are up, or the topic cannot be created", brokers),
			Fix: fmt.Sprintf("set kafka.replication_factor to %d, or start more brokers", brokers),
		})
	case replicas < wanted || !d.exists() && brokers < wanted:
		d.add(Finding{Check: check, Result: Advice, Found: found, Needed: "3, so that a lost broker neither loses records nor stops the topic", Fix: fix})
	default:
		d.ok(check, found)
	}
	return replicas
}

// judgeSetting reports one setting under its name on a topic. onBroker is the name of its default.
func (d durability) judgeSetting(name, onBroker string, unmet Result, met func(string) bool, value, needed string) {
	of := name
	remedy := fmt.Sprintf("kafka-configs.sh --bootstrap-server %s --alter --topic %s --add-config %s=%s", d.bootstrap, d.topic.Name, name, value)
	if !d.exists() {
		of = onBroker
		remedy = "create the topic yourself, or once the first start has created it: " + remedy
	}
	found := d.settings[of]
	if found == "" {
		d.unchecked(name, "Kafka does not show "+of)
		return
	}
	if !d.exists() {
		of = "the broker's " + of
	}
	d.judge(name, unmet, source.Condition{Met: met(found), Found: of + " is " + found, Needed: needed, Remedy: source.Remedy{Steps: remedy}})
}

func (d durability) checkSettings(replicas int) {
	const inSync, unclean = "min.insync.replicas", "unclean.leader.election.enable"
	number := func(text string) int64 {
		n, _ := strconv.ParseInt(text, 10, 64) // Kafka has validated it
		return n
	}
	if replicas > 0 && number(d.settings[inSync]) > int64(replicas) {
		d.judgeSetting(inSync, inSync, Wrong, func(string) bool { return false },
			strconv.Itoa(max(1, replicas-1)), fmt.Sprintf("at most %d, the replication factor, or a broker may refuse every record", replicas))
	} else {
		d.judgeSetting(inSync, inSync, Advice, func(found string) bool { return number(found) >= 2 || replicas < 3 },
			"2", "2, or a record that only one broker has counts as stored")
	}
	d.judgeSetting(unclean, unclean, Advice, func(found string) bool { return found == "false" },
		"false", "false, or a broker that is behind can become the leader and drop acknowledged records")
	d.judgeSetting("cleanup.policy", "log.cleanup.policy", Wrong, func(found string) bool { return !strings.Contains(found, "compact") },
		"delete", "delete, since compaction keeps only the latest of each user's transfers")

	// A broker takes the first of these that is set.
	onBroker, unit := "log.retention.ms", time.Millisecond
	if !d.exists() && d.settings[onBroker] == "" {
		if onBroker, unit = "log.retention.minutes", time.Minute; d.settings[onBroker] == "" {
			onBroker, unit = "log.retention.hours", time.Hour
		}
	}
	d.judgeSetting("retention.ms", onBroker, Advice, func(found string) bool { return number(found) < 0 || number(found) >= int64(enoughRetention/unit) },
		strconv.FormatInt(suggestedRetention.Milliseconds(), 10),
		"longer than the consumers could ever be down, and at least "+span(enoughRetention)+"; records that expire unread are a gap")
	const enoughBytes = 1 << 30
	d.judgeSetting("retention.bytes", "log.retention.bytes", Advice, func(found string) bool { return number(found) < 0 || number(found) >= enoughBytes },
		"-1", "-1, or at least 1 GB, so that a backlog does not push out records that are unread")
}
