package consumer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/platform/connect"
)

const (
	witnessCheck = "witness"
	witnessEvery = pageLife
	// refreshEvery mends offsets that Kafka has dropped, or that a late commit has overwritten.
	refreshEvery  = 5 * time.Second
	commitTimeout = 2 * time.Second
)

// witness commits one generation's offsets to Kafka. Tools that show lag read the
// offsets. Their metadata is the ledger's count of writes, which a restore does not reach there.
//
// No commit lowers that count: each generation reads it before it commits, a
// partition has one committer, and Kafka refuses those of former generations.
type witness struct {
	*Consumer
	generation *kafka.Generation
	moved      signal

	mu      sync.Mutex
	offsets map[int]int64
}

// commitment is what one commit to the group stores.
type commitment struct {
	count   uint64
	offsets map[int]int64
}

func newWitness(c *Consumer, generation *kafka.Generation) *witness {
	return &witness{Consumer: c, generation: generation, moved: newSignal(), offsets: map[int]int64{}}
}

func (w *witness) prefix() string { return "binlane:" + w.Rules.Name + ":" }

// hear tells the ledger the counts of all partitions, since any of their owners may have seen the highest.
func (w *witness) hear(ctx context.Context) error {
	fetched, err := w.Topic.Kafka.Client.OffsetFetch(ctx, &kafka.OffsetFetchRequest{GroupID: w.Group})
	if err != nil {
		return err
	}
	err = fetched.Error
	for _, p := range fetched.Topics[w.Topic.Name] {
		digits, ours := strings.CutPrefix(p.Metadata, w.prefix())
		if count, malformed := strconv.ParseUint(digits, 10, 64); ours && malformed == nil {
			w.Ledger.Witness(count)
		}
		err = errors.Join(err, p.Error)
	}
	return err
}

// reached notes that a partition is taken in up to offset.
func (w *witness) reached(partition int, offset int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.offsets[partition] = offset
	w.moved.send()
}

// run commits what has changed, and does so once more when ctx ends.
func (w *witness) run(ctx context.Context) {
	var (
		told   commitment
		toldAt time.Time
	)
	for last := false; !last; {
		last = !w.activity.poll(ctx, witnessEvery, w.moved)
		now := w.pending()
		if len(now.offsets) == 0 || now.count == told.count && maps.Equal(now.offsets, told.offsets) && time.Since(toldAt) < refreshEvery {
			continue
		}
		err := w.commit(ctx, now)
		if err == nil {
			told, toldAt = now, time.Now()
			w.Health.Warn(witnessCheck, nil)
		} else if !passes(err) {
			w.Health.Warn(witnessCheck, fmt.Errorf("cannot commit offsets for group %s, so a restored ledger may go unnoticed: look at the group's permissions (%w)", w.Group, err))
		}
	}
}

func (w *witness) pending() commitment {
	w.mu.Lock()
	defer w.mu.Unlock()
	return commitment{w.Ledger.Witnessed(), maps.Clone(w.offsets)}
}

func (w *witness) commit(ctx context.Context, t commitment) error {
	// A commit that was cut short could still arrive after the last one.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	var commits []kafka.OffsetCommit
	for partition, offset := range t.offsets {
		commits = append(commits, kafka.OffsetCommit{Partition: partition, Offset: offset, Metadata: w.prefix() + strconv.FormatUint(t.count, 10)})
	}
	answer, err := w.Topic.Kafka.Client.OffsetCommit(ctx, &kafka.OffsetCommitRequest{
		GroupID: w.Group, GenerationID: int(w.generation.ID), MemberID: w.generation.MemberID, Topics: map[string][]kafka.OffsetCommit{w.Topic.Name: commits},
	})
	if err != nil {
		return err
	}
	for _, p := range answer.Topics[w.Topic.Name] {
		if p.Error != nil {
			return p.Error
		}
	}
	return nil
}

// passes reports whether a request to the group failed for an outage, which is the
// kafka check's to report, or for a rebalance.
func passes(err error) bool {
	refusal, refused := errors.AsType[kafka.Error](err)
	return !refused || connect.Outage(err) ||
		refusal == kafka.RebalanceInProgress || refusal == kafka.UnknownMemberId || refusal == kafka.IllegalGeneration
}
