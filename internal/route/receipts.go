package route

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/sink"
)

const (
	// proofLasts is less than any election or restart takes, and a log loses records only by one of those.
	proofLasts = time.Second
	// The topics are looked at after watchEvery, and watchEach more for each of them.
	watchEvery = 2 * time.Second
	watchEach  = 20 * time.Millisecond
	// missesOfWatch is how many looks in a row must not find a topic for it to count as deleted.
	missesOfWatch = 3
)

// Written is what a route has put in one topic. It is not changed once it is in a note.
type Written struct {
	// ID is the topic's. It is empty until it is known, or if the brokers give none.
	ID string `json:"id,omitempty"`
	// Seals has the first partitions'.
	Seals []topic.Seal `json:"seals,omitempty"`
	// Unsealed means that the topic may have records of the route's that no seal stands for.
	Unsealed bool `json:"unsealed,omitempty"`
	// Cuts has the offset that a partition went back to, if a later batch of the route's has covered that up.
	Cuts map[int]int64 `json:"cuts,omitempty"`
	// Rehashes has the partitions' ends at each repartition. A key's records after those may be in another partition.
	Rehashes [][]int64 `json:"rehashes,omitempty"`
}

// empty means that the topic has nothing to lose, so another may take its name.
func (w Written) empty() bool { return len(w.Seals) == 0 && !w.Unsealed }

// counts reports whether the topic would be missed. One that was gone when it was first looked for is not.
func (w Written) counts() bool { return len(w.Seals) > 0 || w.identified() }

// identified reports whether the ID stands.
func (w Written) identified() bool { return w.ID != "" && !w.empty() }

func (w Written) seal(partition int) topic.Seal {
	if partition < len(w.Seals) {
		return w.Seals[partition]
	}
	return topic.Seal{}
}

// receipts notices that Kafka no longer has what it acknowledged to a route. It is safe for concurrent use.
type receipts struct {
	host *Host

	mu     sync.Mutex
	topics map[string]Written
	// proved has when each partition last held its seal.
	proved map[partitionOf]time.Time
}

type partitionOf struct {
	topic  string
	number int
}

// newReceipts forgets the topics that the route's no longer leads to. One that is only pinned was written before notes told of that.
func newReceipts(h *Host, r *Route, noted map[string]Written, pinned map[string]int) *receipts {
	topics := map[string]Written{}
	for name := range pinned {
		topics[name] = Written{Unsealed: true}
	}
	maps.Copy(topics, noted)
	ours := topicPattern(r.Topic)
	maps.DeleteFunc(topics, func(name string, _ Written) bool { return !ours.MatchString(name) })
	return &receipts{host: h, topics: topics, proved: map[partitionOf]time.Time{}}
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

func topicPattern(configured string) *regexp.Regexp {
	return regexp.MustCompile("^" + placeholder.ReplaceAllString(strings.ReplaceAll(configured, ".", `\.`), ".+") + "$")
}

func (h *Host) topic(name string) *topic.Topic { return &topic.Topic{Kafka: h.Kafka, Name: name} }

// all returns what a note stores.
func (r *receipts) all() map[string]Written {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.topics)
}

func (r *receipts) of(name string) Written {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.topics[name]
}

// identify learns a topic's id, unless that stands.
func (r *receipts) identify(ctx context.Context, name string) error {
	if r.of(name).identified() {
		return nil
	}
	id, err := r.host.topic(name).ID(ctx, 0)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if written := r.topics[name]; !written.identified() {
		written.ID = id
		r.topics[name] = written
	}
	return nil
}

// assure returns a *topic.Loss if a partition has lost records. It asks only after a silence, so a busy route never waits for it.
// It comes before a batch, so that none overtakes what was lost.
func (r *receipts) assure(ctx context.Context, name string, partition int) error {
	if r.isProved(name, partition) {
		return nil
	}
	written := r.of(name)
	err := Briefly(ctx, func(ctx context.Context) error {
		if written.empty() {
			return r.identify(ctx, name)
		}
		return r.host.topic(name).Holds(ctx, written.ID, partition, written.seal(partition))
	})
	if err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.proved[partitionOf{name, partition}] = time.Now()
	}
	return err
}

func (r *receipts) isProved(name string, partition int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Since(r.proved[partitionOf{name, partition}]) < proofLasts
}

// take notes a batch whose last message is given. It returns a *topic.Loss if what came before that batch is gone, or ctx's error.
func (r *receipts) take(ctx context.Context, batch sink.Receipt, last *Message) error {
	if batch.First < 0 {
		return nil
	}
	name, partition := last.Topic, batch.Partition
	if loss := topic.WentBack(partition, r.of(name).seal(partition).Next, batch.First); loss != nil {
		r.cut(name, partition, batch.First)
		return loss
	}
	// The batch may have waited out a restart.
	for err := r.assure(ctx, name, partition); err != nil; err = r.assure(ctx, name, partition) {
		if isLoss(err) || ctx.Err() != nil {
			return err
		}
		Pause(ctx, pauseAfterError)
	}
	var header []byte
	if len(last.Headers) > 0 {
		header = last.Headers[0].Value
	}
	seal := topic.Seal{Next: batch.Next, Sum: topic.Sum(last.Key, last.Value, header)}

	r.mu.Lock()
	defer r.mu.Unlock()
	written := r.topics[name]
	seals := make([]topic.Seal, max(len(written.Seals), partition+1))
	copy(seals, written.Seals)
	seals[partition] = seal
	written.Seals = seals
	r.topics[name], r.proved[partitionOf{name, partition}] = written, time.Now()
	return nil
}

func (r *receipts) cut(name string, partition int, offset int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	written := r.topics[name]
	cuts := map[int]int64{partition: offset}
	maps.Copy(cuts, written.Cuts)
	written.Cuts = cuts
	r.topics[name] = written
}

// rehash notes the ends from which keys are hashed anew, unless no record comes before them.
func (r *receipts) rehash(name string, ends []int64) {
	if !slices.ContainsFunc(ends, func(end int64) bool { return end > 0 }) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	written := r.topics[name]
	written.Rehashes = append(slices.Clip(written.Rehashes), ends)
	r.topics[name] = written
}

func isLoss(err error) bool {
	_, is := errors.AsType[*topic.Loss](err)
	return is
}

// watched is what the looks at one topic have found.
type watched struct {
	// ends are the partitions' at the last look. They are nil if that failed.
	ends   []int64
	misses int
}

// watch finds the losses in topics that get no batch. It returns a *topic.Loss, or ctx's error. Kafka's own check tells of an outage.
func (r *receipts) watch(ctx context.Context) error {
	seen := map[string]watched{}
	for ctx.Err() == nil {
		for _, name := range slices.Collect(maps.Keys(r.all())) {
			var now watched
			err := Briefly(ctx, func(ctx context.Context) (err error) {
				now.ends, err = r.look(ctx, name, seen[name].ends)
				return err
			})
			if errors.Is(err, kafka.UnknownTopicOrPartition) && r.of(name).counts() {
				now.misses = seen[name].misses + 1
			}
			if now.misses == missesOfWatch {
				return topic.Deleted()
			}
			if isLoss(err) {
				return err
			}
			seen[name] = now
		}
		Pause(ctx, watchEvery+watchEach*time.Duration(len(seen)))
	}
	return ctx.Err()
}

// look reads a seal's record only at the first look, or if someone else has moved the partition's end since the last.
func (r *receipts) look(ctx context.Context, name string, before []int64) ([]int64, error) {
	t, written := r.host.topic(name), r.of(name)
	if written.empty() {
		return nil, nil
	}
	if err := r.identify(ctx, name); err != nil {
		return nil, err
	}
	if err := t.Remains(ctx, written.ID); err != nil || len(written.Seals) == 0 {
		return nil, err
	}
	ends, err := t.Ends(ctx, len(written.Seals))
	if err != nil {
		return nil, err
	}
	for partition, end := range ends {
		next := written.Seals[partition].Next
		if partition < len(before) && (end == next || end > next && end == before[partition]) {
			continue
		}
		if r.isProved(name, partition) {
			ends[partition] = -1 // which leaves it to the next look
		} else if err := r.assure(ctx, name, partition); err != nil {
			return nil, err
		}
	}
	return ends, nil
}
