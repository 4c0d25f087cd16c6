package route

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/position"
)

// Loss is the latest time that Kafka lost records of a route, as its targets need to know it.
type Loss struct {
	// Number counts from 1.
	Number int `json:"number"`
	// From has the offsets from which the first partitions of the route's one topic may have other records than they had. For the rest that is 0.
	From []int64 `json:"from,omitempty"`
}

// Resend is a route's way back from a bookmark to where it was.
type Resend struct {
	// Topics are those that lost records. No other gets a message from before Until, or from the sweep with the number Sweep.
	Topics []string          `json:"topics"`
	Until  position.Position `json:"until"`
	Sweep  int               `json:"sweep,omitempty"`
}

// covers may be called on nil. In doubt it is false, which only repeats messages.
func (r *Resend) covers(at position.Position) bool {
	return r != nil && r.Until.Reached(at) && !at.Reached(r.Until)
}

// spares reports whether a message that was dealt with before need not be again.
func (r *Resend) spares(m *Message) bool { return m.Flaw != nil || !slices.Contains(r.Topics, m.Topic) }

func lostByKafka(gap *position.Gap) bool { return gap != nil && gap.Cause == topic.LossCause }

// recordLoss opens a gap, unless the runner was deposed. The next then finds the loss itself.
func (r *Runner) recordLoss(ctx context.Context, fence uint64, loss *topic.Loss) error {
	return r.host.steer(context.WithoutCancel(ctx), r.route, false, func(s *Stored) error {
		if s.Fence != fence {
			return position.ErrFenced
		}
		s.Gap, s.Note.Topics = &position.Gap{Cause: topic.LossCause, Detail: loss.Of(r.route.Topic)}, r.receipts.all()
		return nil
	})
}

// damage is what Kafka has lost of a route's records.
type damage struct {
	host    *Host
	written map[string]Written
	// lost has the topics that lack records, and is true for one that was deleted.
	lost map[string]bool
}

func (h *Host) assess(ctx context.Context, written map[string]Written) (*damage, error) {
	d := &damage{host: h, written: written, lost: map[string]bool{}}
	for name, w := range written {
		err := Briefly(ctx, func(ctx context.Context) error {
			_, err := h.topic(name).ID(ctx, 0) // which tells of a missing topic, whatever the brokers' version
			if err == nil {
				err = h.topic(name).Remains(ctx, w.ID)
			}
			return err
		})
		if isLoss(err) || errors.Is(err, kafka.UnknownTopicOrPartition) {
			if w.counts() {
				d.lost[name] = true
			}
			continue
		}
		holds := false
		if err == nil {
			holds, err = d.holds(ctx, name, w)
		}
		if err != nil {
			return nil, err
		}
		if !holds {
			d.lost[name] = false
		}
	}
	return d, nil
}

// holds reports whether a topic that was not deleted has all that it had at some time.
func (d *damage) holds(ctx context.Context, name string, then Written) (bool, error) {
	if len(then.Cuts) > 0 {
		return false, nil
	}
	for partition, seal := range then.Seals {
		if cut, found := d.written[name].Cuts[partition]; found && seal.Next > cut {
			return false, nil
		}
		err := Briefly(ctx, func(ctx context.Context) error { return d.host.topic(name).Holds(ctx, then.ID, partition, seal) })
		if isLoss(err) || errors.Is(err, kafka.UnknownTopicOrPartition) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

// spared reports whether nothing from before a bookmark was lost.
func (d *damage) spared(ctx context.Context, b bookmark) (bool, error) {
	for name, deleted := range d.lost {
		then := b.note.Topics[name]
		if then.empty() {
			continue
		}
		if deleted {
			return false, nil
		}
		if holds, err := d.holds(ctx, name, then); !holds {
			return false, err
		}
	}
	return true, nil
}

// origin returns the latest bookmark that was spared, or else the oldest, or else the route's own position.
func (d *damage) origin(ctx context.Context, r *Route, s *Stored) (from bookmark, spared bool, err error) {
	marks, err := d.host.loadBookmarks(ctx, r.Name, s)
	if err != nil {
		return from, false, err
	}
	from = bookmark{checkpoint: s.Checkpoint}
	for _, from = range slices.Backward(marks.kept) {
		if spared, err = d.spared(ctx, from); spared || err != nil {
			break
		}
	}
	return from, spared, err
}

// forget has a note count only on what Kafka still has of the lost topics.
func (d *damage) forget(r *Route, n *Note, kept map[string]Written) {
	n.Topics = maps.Clone(n.Topics)
	for name, deleted := range d.lost {
		rest := kept[name]
		rest.Unsealed = !deleted // what lies between a seal and the cut is still there
		rest.Rehashes = n.Topics[name].Rehashes
		n.Topics[name] = rest
	}
	if _, lost := d.lost[r.Topic]; lost {
		n.Loss = Loss{Number: n.Loss.Number + 1}
		for _, seal := range kept[r.Topic].Seals {
			n.Loss.From = append(n.Loss.From, seal.Next)
		}
	}
}

// clearLoss clears the gap of a route whose records Kafka has lost. With resend, the route goes back in the binlog to publish
// them again, and also sweeps unless the binlog has them all.
func (h *Host) clearLoss(ctx context.Context, r *Route, s *Stored, resend bool) error {
	d, err := h.assess(ctx, s.Note.Topics)
	if err != nil {
		return err
	}
	s.Gap = nil
	if len(d.lost) == 0 {
		return nil // the broker that has them is back
	}
	from, spared, err := d.origin(ctx, r, s)
	if err != nil {
		return err
	}
	if !spared {
		from = bookmark{checkpoint: from.checkpoint}
	}
	d.forget(r, &s.Note, from.note.Topics)
	if !resend {
		return nil
	}
	checkpoint, purged, err := h.readableFrom(ctx, from.checkpoint, s.Checkpoint)
	if err != nil {
		return err
	}
	again := Resend{Topics: slices.Sorted(maps.Keys(d.lost)), Until: s.Checkpoint.Position}
	if earlier := s.Note.Resend; earlier != nil {
		again.Topics, again.Sweep = slices.Concat(earlier.Topics, again.Topics), earlier.Sweep
		if earlier.covers(again.Until) {
			again.Until = earlier.Until
		}
	}
	s.Checkpoint, s.Note.Resend, s.Note.Refused = checkpoint, &again, nil
	sweep := s.Note.Sweep
	if spared && !purged && !sweep.publishedSince(from.note.Sweep) {
		return nil
	}

	if err := r.Work.Verify(ctx, true); err != nil {
		return err
	}
	if !sweep.Open || again.Sweep == sweep.Number {
		again.Sweep = sweep.Number + 1
	}
	s.Note.openSweep()
	s.Note.Sweep.repeat(max(from.at.Unix(), 0))
	if earlier := from.note.Sweep; earlier.Open && earlier.Done != nil {
		s.Note.Sweep.repeat(*earlier.Done)
	}
	r.Work.Bound(ctx, &s.Note.Sweep, checkpoint.Position.Server)
	return nil
}

// publishedSince reports whether any sweep may have published a row since the latest was in an earlier state.
func (s Sweep) publishedSince(then Sweep) bool {
	return s.Number != then.Number || then.Open && (s.Open || s.Rows != then.Rows)
}

// readableFrom returns the first checkpoint from one on that the server still has. latest is the route's own.
func (h *Host) readableFrom(ctx context.Context, from, latest position.Checkpoint) (checkpoint position.Checkpoint, purged bool, err error) {
	checkpoint, err = cdc.Locate(ctx, h.Source, h.Server, position.Spec{Form: position.FormName}, from)
	refusal, purged := errors.AsType[*cdc.PositionError](err)
	if _, atGap := errors.AsType[*cdc.Gap](err); !purged && !atGap {
		return checkpoint, false, err
	}
	if !purged || refusal.Nearest.Server != from.Position.Server {
		return latest, true, nil
	}
	checkpoint, err = cdc.Locate(ctx, h.Source, h.Server, position.Spec{Form: position.FormEarliest}, latest)
	if err == nil && !latest.Position.Reached(checkpoint.Position) {
		return latest, true, nil // where the reading finds a gap of its own
	}
	return checkpoint, true, err
}
