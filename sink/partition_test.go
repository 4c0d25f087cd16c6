package sink_test

import (
	"math"
	"testing"

	"github.com/binlane/binlane/sink"
)

// javaHashes are results of Utils.murmur2 in Apache Kafka's client.
var javaHashes = map[string]int32{
	"":                           275646681,
	"7":                          -1961297549,
	"김민준":                        -1699398054,
	"21":                         -973932308,
	"abc":                        479470107,
	"foobar":                     -790332482,
	"a-little-bit-long-string":   -985981536,
	"a-little-bit-longer-string": -1486304829,
	"lkjh234lh9fiuh90y23oiuhsafujhadof229phr9h19h89h8": -58897971,
}

func javaPartition(key string, count int) int { return int(javaHashes[key]&math.MaxInt32) % count }

func TestPartitionIsJavas(t *testing.T) {
	for key := range javaHashes {
		for _, count := range []int{1, 3, 12, 65_521, 65_536} { // the last two fix every bit of the hash
			if got, want := sink.Partition([]byte(key), count), javaPartition(key, count); got != want {
				t.Errorf("%q among %d: got %d, want %d", key, count, got, want)
			}
		}
	}
	equal(t, "the partition of no key", sink.Partition(nil, 65_521), javaPartition("", 65_521))
}

func TestKeysStayPutWhenTheTopicHasGrown(t *testing.T) {
	f := newFixture(t, setup{partitions: 3, spare: 2})
	want := make([][]string, 5)
	for key := range javaHashes {
		f.send(key, "v")
		partition := javaPartition(key, 3)
		want[partition] = append(want[partition], key+"=v")
	}
	f.flush()
	for partition := range want {
		equal(t, "records", f.stored(partition), want[partition])
	}
}
