package ledger

import (
	"context"
	"fmt"
)

// Count is what a witness keeps for a partition. It grows with each step that claims, and with each decision.
type Count struct {
	Count uint64
	// Offset is the first that is not taken in.
	Offset int64
	// Witnessed means that Kafka has been given a count, so that finding none there is a loss.
	Witnessed bool
}

// Counts has one for each partition.
type Counts []Count

// count weighs a claim more than a decision, so that an operator's work on a restored ledger does not make up for the claims that it has lost.
func count(writes, claims uint64) uint64 { return writes + claims<<16 }

func (h *header) counts() Counts {
	counts := make(Counts, len(h.partitions))
	for i, p := range h.partitions {
		counts[i] = Count{count(h.writes, p.claims), h.topic.Offsets[i], p.witnessed}
	}
	return counts
}

// Counts reads them.
func (l *Ledger) Counts(ctx context.Context) (Counts, error) {
	h, err := l.header(ctx)
	return h.counts(), err
}

// lack returns by how much the ledger is behind the counts that it once had, by partition.
func (h *header) lack(witnessed map[int]uint64) (lack uint64) {
	for partition, had := range witnessed {
		has := h.writes
		if partition < len(h.partitions) {
			has = count(h.writes, h.partitions[partition].claims)
		}
		lack = max(lack, had-min(had, has))
	}
	return lack
}

// Verify returns the counts, unless the ledger is behind those that were witnessed, or unproven says that
// a witness is missing. Then it stops all calls until a recovery, and returns nil.
func (l *Ledger) Verify(ctx context.Context, witnessed map[int]uint64, unproven bool) (Counts, error) {
	h, err := l.header(ctx)
	if err != nil || !unproven && h.lack(witnessed) == 0 {
		return h.counts(), err
	}
	return nil, l.edit(ctx, editing{}, func(e *edit) error {
		e.writes += e.lack(witnessed) // so that one loss is one stop
		return e.stop(ctx)
	})
}

func (e *edit) stop(ctx context.Context) error {
	e.stoppedAt = e.now
	e.fenceAll()
	return e.exec(ctx, "UPDATE partitions SET witnessed = FALSE WHERE pipeline = "+number(e.pipeline))
}

// NoteWitnessed records that Kafka has counts for the owner's partitions.
func (o *Owner) NoteWitnessed(ctx context.Context) error {
	_, err := o.ledger.db.ExecContext(ctx, fmt.Sprintf("UPDATE partitions SET witnessed = TRUE WHERE pipeline = %d AND holder = %d", o.ledger.pipeline, o.Holder))
	return err
}

// Whole reports whether the ledger is neither stopped, nor behind the counts that were witnessed.
func (l *Ledger) Whole(ctx context.Context, witnessed map[int]uint64) (bool, error) {
	h, err := l.header(ctx)
	return err == nil && !h.stopped() && h.lack(witnessed) == 0, err
}

// Behind reports whether a count is lower than one that was witnessed.
func (c Counts) Behind(witnessed map[int]uint64) bool {
	for partition, count := range c {
		if count.Count < witnessed[partition] {
			return true
		}
	}
	return false
}
