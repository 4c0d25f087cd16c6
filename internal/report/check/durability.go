package check

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/topic"
)

// durability judges a topic, or the one that would be created if it does not exist yet.
type durability struct {
	*report
	kafka   *connect.Kafka
	cluster topic.Description
	topic   topic.Spec
	// plan is for a topic that does not exist.
	plan topic.Plan

	settings map[string]string
	// hidden is why there are no settings.
	hidden error
}

func (r *run) durability(ctx context.Context, to *report, spec topic.Spec, cluster topic.Description) (d *durability, err error) {
	d = &durability{report: to, kafka: r.Kafka, cluster: cluster, topic: spec}
	if !d.exists() {
		d.plan, err = (&topic.Topic{Kafka: r.Kafka, Name: spec.Name}).Plan(ctx, spec, len(cluster.Brokers))
	}
	return d, r.Kafka.Explain(ctx, err)
}

func (d *durability) readSettings(ctx context.Context) {
	if t := (&topic.Topic{Kafka: d.kafka, Name: d.topic.Name}); d.exists() {
		d.settings, d.hidden = t.Settings(ctx)
	} else {
		d.settings, d.hidden = t.BrokerSettings(ctx, d.cluster.Brokers)
	}
}

func (d *durability) exists() bool { return d.cluster.Partitions > 0 }

// checkReplicas returns 0 if their number is not known.
func (d *durability) checkReplicas(tryCreate func() error) int {
	const check, wanted = "replication_factor", 3
	replicas, of, fix := d.cluster.Replicas, "the topic's replication factor", "add replicas with kafka-reassign-partitions.sh"
	switch {
	case d.exists():
	case d.topic.ReplicationFactor == 0:
		replicas = d.plan.Replicas
		of = "the new topic's replication factor"
		fix = "let binlane create the topic only then"
	case d.topic.ReplicationFactor > 0:
		replicas = d.plan.Replicas
		of = "kafka.replication_factor"
		fix = "remove kafka.replication_factor before the first start"
	default:
		of = "the broker's default.replication.factor"
		fix = "remove kafka.replication_factor before the first start"
		replicas, _ = strconv.Atoi(d.settings["default.replication.factor"])
	}
	found := fmt.Sprintf("%s is %d", of, replicas)
	brokers := len(d.cluster.Brokers)
	if brokers < wanted {
		fix = "run three brokers, and " + fix
	}
	switch {
	case replicas == 0:
		d.unchecked(check, "Kafka does not show "+of)
	case !d.exists() && d.topic.ReplicationFactor != 0 && replicas > brokers && tryCreate() != nil: // some brokers make do with fewer
		d.add(Finding{
			Check: check, Result: Wrong, Found: found, Needed: fmt.Sprintf("at most %d, the brokers that are up, or the topic cannot be created", brokers),
			Fix: fmt.Sprintf("set kafka.replication_factor to %d, or start more brokers", brokers),
		})
	case replicas < wanted || !d.exists() && d.topic.ReplicationFactor != 0 && brokers < wanted:
		d.add(Finding{Check: check, Result: Advice, Found: found, Needed: "3, so that a lost broker neither loses records nor stops the topic", Fix: fix})
	default:
		d.ok(check, found)
	}
	return replicas
}

// judgeSetting reports one setting under its name on a topic. onBroker is the name of its default.
func (d *durability) judgeSetting(name, onBroker string, unmet Result, met func(string) bool, value, needed string) {
	of := name
	remedy := fmt.Sprintf("kafka-configs.sh --bootstrap-server %s --alter --topic %s --add-config %s=%s", d.kafka.Brokers[0], d.topic.Name, name, value)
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
	d.judge(name, unmet, dbserver.Condition{Met: met(found), Found: of + " is " + found, Needed: needed, Remedy: dbserver.Remedy{Steps: remedy}})
}

func number(setting string) int64 {
	n, _ := strconv.ParseInt(setting, 10, 64) // Kafka has validated it
	return n
}

// checkReplication judges what keeps an acknowledged record, and reports whether Kafka shows the settings.
func (d *durability) checkReplication(tryCreate func() error) (shown bool) {
	const inSync, unclean = "min.insync.replicas", "unclean.leader.election.enable"
	replicas := d.checkReplicas(tryCreate)
	if d.plan.InSync != 0 {
		d.ok(inSync, fmt.Sprintf("the new topic's %s is %d", inSync, d.plan.InSync))
	}
	if d.hidden != nil {
		d.unchecked("topic_settings", fmt.Sprintf("Kafka does not show them, as it would with the permission DescribeConfigs: %v", d.hidden))
		return false
	}
	switch {
	case d.plan.InSync != 0: // the broker's does not count
	case replicas > 0 && number(d.settings[inSync]) > int64(replicas):
		d.judgeSetting(inSync, inSync, Wrong, func(string) bool { return false },
			strconv.Itoa(max(1, replicas-1)), fmt.Sprintf("at most %d, the replication factor, or a broker may refuse every record", replicas))
	default:
		d.judgeSetting(inSync, inSync, Advice, func(found string) bool { return number(found) >= 2 || replicas < 3 },
			"2", "2, or a record that only one broker has counts as stored")
	}
	d.judgeSetting(unclean, unclean, Advice, func(found string) bool { return found == "false" },
		"false", "false, or a broker that is behind can become the leader and drop acknowledged records")
	return true
}

func (d *durability) checkCompaction(unmet Result, why string) {
	d.judgeSetting("cleanup.policy", "log.cleanup.policy", unmet, func(found string) bool { return !strings.Contains(found, "compact") }, "delete", "delete, "+why)
}

// checkRetention takes who reads the topic, and what becomes of the records that they miss.
func (d *durability) checkRetention(readers, fate string) {
	// A broker takes the first of these that is set.
	onBroker, unit := "log.retention.ms", time.Millisecond
	if !d.exists() && d.settings[onBroker] == "" {
		onBroker, unit = "log.retention.minutes", time.Minute
		if d.settings[onBroker] == "" {
			onBroker, unit = "log.retention.hours", time.Hour
		}
	}
	d.judgeSetting("retention.ms", onBroker, Advice, func(found string) bool { return number(found) < 0 || number(found) >= int64(enoughRetention/unit) },
		strconv.FormatInt(suggestedRetention.Milliseconds(), 10),
		"longer than "+readers+" could ever be down, and at least "+span(enoughRetention)+"; records that expire unread "+fate)
	const enoughBytes = 1 << 30
	d.judgeSetting("retention.bytes", "log.retention.bytes", Advice, func(found string) bool { return number(found) < 0 || number(found) >= enoughBytes },
		"-1", "-1, or at least 1 GB, so that a backlog does not push out records that are unread")
}
