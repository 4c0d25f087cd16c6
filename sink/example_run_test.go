package sink_test

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestTheExampleRuns(t *testing.T) {
	t.Setenv("KAFKA_TOPIC", newFixture(t, setup{partitions: 3}).topic)
	t.Setenv("KAFKA_BROKER", stacktest.Kafka(t).Addr())
	stacktest.Example(t, Example, "3 messages are on all in-sync replicas\n")
}
