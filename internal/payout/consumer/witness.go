package consumer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/broker"
	"github.com/binlane/binlane/internal/platform/connect"
)

const (
	// refreshEvery mends offsets that Kafka has dropped, or that a late commit has overwritten.
	refreshEvery = 5 * time.Second
	// Kafka has so long for a request at first, and twice as long after each that took more, up to queryTimeout.
	firstPatience = 2 * time.Second
)

// witness keeps the ledger's counts where a restore does not reach: in memory, and as the metadata of the
// group's offsets. Tools that show lag read the offsets.
//
// No commit lowers a count: each tenure reads them before it commits, a partition has one
// committer, and Kafka refuses those of former generations.
type witness struct {
	*Consumer
	// asking is held for a whole request, so that an earlier commit cannot overtake a later one.
	asking   sync.Mutex
	patience time.Duration

	mu sync.Mutex
	// counts are the highest that each partition is known to have had.
	counts map[int]uint64
	// verified is the tenure that has read Kafka's, and offsets are its partitions'.
	verified *tenure
	offsets  map[int]int64
}

// known returns the counts so far. A ledger that is read afterwards must have reached them.
func (w *witness) known() map[int]uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.counts)
}

// verify compares the ledger with the counts of all partitions, since a transfer can change from one to another.
func (w *witness) verify(ctx context.Context, t *tenure) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*queryTimeout)
	defer cancel()
	// A count is in Kafka before the ledger says so, and in the ledger before Kafka has it. So the ledger is read on both sides.
	counts, err := w.Ledger.Counts(ctx)
	if err != nil || !w.ask(ctx, w.hear) {
		return false // the lanes check reports a ledger that fails
	}
	witnessed := w.known()
	counts, err = w.Ledger.Verify(ctx, witnessed, unproven(counts, witnessed))
	if err != nil || len(counts) <= t.Partitions[len(t.Partitions)-1] {
		return false
	}
	w.mu.Lock()
	if w.verified != t {
		w.verified, w.offsets = t, maps.Clone(t.Offsets)
	}
	w.mu.Unlock()
	w.note(t, counts)
	if !w.commit(ctx, t, t.Partitions) {
		return false
	}
	for _, partition := range t.Partitions {
		if !counts[partition].Witnessed {
			return t.NoteWitnessed(ctx) == nil
		}
	}
	return true
}

func (w *witness) hear(ctx context.Context) error {
	heard, err := readCounts(ctx, w.Topic.Kafka, w.Group, w.Topic.Name, w.Rules.Name)
	w.mu.Lock()
	defer w.mu.Unlock()
	for partition, count := range heard {
		w.counts[partition] = max(w.counts[partition], count)
	}
	return err
}

// note takes the ledger's counts, unless they may be those of a restore that has yet to be noticed.
func (w *witness) note(t *tenure, counts ledger.Counts) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.verified != t {
		return
	}
	for partition, c := range counts {
		w.counts[partition] = max(w.counts[partition], c.Count)
		if offset, mine := w.offsets[partition]; mine {
			w.offsets[partition] = max(offset, c.Offset)
		}
	}
}

// reached notes the offsets that a step has moved.
func (w *witness) reached(t *tenure, offsets map[int]int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.verified == t {
		maps.Copy(w.offsets, offsets)
	}
}

// cover reports whether Kafka has acknowledged the count of a tenure's lowest partition.
func (w *witness) cover(ctx context.Context, t *tenure, count uint64) bool {
	w.mu.Lock()
	w.counts[t.Partitions[0]] = max(w.counts[t.Partitions[0]], count)
	w.mu.Unlock()
	return w.commit(ctx, t, t.Partitions[:1])
}

// run commits a tenure's offsets when they have moved, and once more when ctx ends.
func (w *witness) run(ctx context.Context, t *tenure) {
	var (
		told   map[int]int64
		toldAt time.Time
	)
	for last := false; !last; {
		last = !poll(ctx, time.Second, nil)
		w.mu.Lock()
		offsets, verified := maps.Clone(w.offsets), w.verified == t
		w.mu.Unlock()
		if verified && (last || !maps.Equal(offsets, told) || time.Since(toldAt) >= refreshEvery) && w.commit(ctx, t, t.Partitions) {
			told, toldAt = offsets, time.Now()
		}
	}
}

var errUnverified = fmt.Errorf("the group has been joined again (%w)", kafka.IllegalGeneration)

func (w *witness) commit(ctx context.Context, t *tenure, partitions []int) bool {
	// A commit that was cut short could still arrive after the next one.
	return w.ask(context.WithoutCancel(ctx), func(ctx context.Context) error {
		w.mu.Lock()
		commits, verified := make([]kafka.OffsetCommit, len(partitions)), w.verified == t
		for i, p := range partitions {
			commits[i] = kafka.OffsetCommit{Partition: p, Offset: w.offsets[p], Metadata: countPrefix(w.Rules.Name) + strconv.FormatUint(w.counts[p], 10)}
		}
		w.mu.Unlock()
		if !verified {
			return errUnverified
		}
		answer, err := w.Topic.Kafka.Client.OffsetCommit(ctx, &kafka.OffsetCommitRequest{
			GroupID: w.Group, GenerationID: int(t.generation.ID), MemberID: t.generation.MemberID, Topics: map[string][]kafka.OffsetCommit{w.Topic.Name: commits},
		})
		if err != nil {
			return err
		}
		if len(answer.Topics[w.Topic.Name]) != len(commits) {
			return errors.New("the broker's answer leaves a partition out")
		}
		for _, p := range answer.Topics[w.Topic.Name] {
			if p.Error != nil {
				return p.Error
			}
		}
		return nil
	})
}

// ask reports whether a request to the group has succeeded, and shows a failure on the health board.
func (w *witness) ask(ctx context.Context, request func(context.Context) error) bool {
	w.asking.Lock()
	defer w.asking.Unlock()
	err := w.try(ctx, request)
	// A request that a quota has held back was not sent.
	for began := time.Now(); errors.Is(err, broker.ErrThrottled) && time.Since(began) < queryTimeout; {
		err = w.try(ctx, request)
	}
	switch {
	case err == nil:
		w.Health.Report(diagnosis.CheckWitness, nil)
	case passes(err):
		w.Health.Pending(diagnosis.CheckWitness, fmt.Sprintf("no call is made until group %s takes offsets again (%v)", w.Group, err))
	default:
		w.Health.Report(diagnosis.CheckWitness, fmt.Errorf("no call is made, since group %s does not take offsets, by which a restored ledger is noticed: look at the group's permissions (%w)", w.Group, err))
	}
	return err == nil
}

func (w *witness) try(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, w.patience)
	defer cancel()
	began := time.Now()
	err := request(ctx)
	w.patience = min(max(firstPatience, 2*time.Since(began)), queryTimeout)
	return err
}

// passes reports whether a request to the group failed for an outage, which is the
// kafka check's to report, or for a rebalance.
func passes(err error) bool {
	refusal, refused := errors.AsType[kafka.Error](err)
	return !refused || connect.Outage(err) ||
		refusal == kafka.RebalanceInProgress || refusal == kafka.UnknownMemberId || refusal == kafka.IllegalGeneration
}
