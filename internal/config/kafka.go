package config

import (
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/platform/connect"
)

// brokerDefault is Kafka's own way to ask for the broker's replication factor.
const brokerDefault = -1

var topicPattern = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,249}$`)

func readKafka(v value, name string) Kafka {
	s := v.section(kafkaKeys)
	const nameRule = `use at most 249 letters, digits, "_", "-" and "."`
	topic, factor := s.get("topic"), s.get("replication_factor")
	kafka := Kafka{
		Brokers:           readBrokers(s.required("brokers", "a list such as [127.0.0.1:9092]")),
		Topic:             topic.matching("binlane."+name, topicPattern, nameRule),
		Group:             s.get("group").text("binlane."+name, "a consumer group's name"),
		Partitions:        s.get("partitions").integer(3, 1, 10_000),
		ReplicationFactor: brokerDefault,
		SessionTimeout:    s.get("session_timeout").duration(10*time.Second, span{time.Second, 30 * time.Minute, "1s to 30m"}),
		Security:          connect.Security{TLS: readTLS(s), SASL: readSASL(s.get("sasl"))},
	}
	if factor.text("", "a whole number") != "-1" {
		kafka.ReplicationFactor = factor.integer(0, 1, math.MaxInt16)
	}
	if kafka.Topic == "." || kafka.Topic == ".." {
		topic.failf("Kafka does not allow this name; add a letter or a digit")
	}
	return kafka
}

// readBrokers splits at commas too, so that one variable can hold the whole list.
func readBrokers(v value) []string {
	const want = "host:port, such as 127.0.0.1:9092"
	var brokers []string
	for _, item := range v.oneOrMore("a list such as [127.0.0.1:9092]") {
		for broker := range strings.SplitSeq(item.text("", want), ",") {
			broker = strings.TrimSpace(broker)
			host, port, ok := splitAddress(broker)
			switch {
			case strings.Contains(broker, "://"):
				item.failf("%s has a scheme; write only %s", item.shown(), want)
			case !ok || port == 0:
				item.failf("%s has no valid port; write %s", item.shown(), want)
			case host == "":
				item.failf("%s has no host; write %s", item.shown(), want)
			}
			brokers = append(brokers, broker)
		}
	}
	if len(brokers) == 0 {
		v.failf("the list is empty; add a broker as %s", want)
	}
	return brokers
}
