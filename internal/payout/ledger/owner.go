package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/step"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// Owner is the ledger as one holder of partitions has it. It is safe for concurrent use.
type Owner struct {
	machine.Ownership
	// Topic is as it was pinned when the partitions were taken. A change to that deposes the owner.
	Topic Topic
	// Partitions are in order.
	Partitions []int

	ledger *Ledger
	clock  *clock
	// server is the id of the one that the owner last recalled from. Another may lack the steps of other owners.
	server atomic.Uint64
}

// newFence is random, so that a ledger which was restored is at none that an owner expects.
func newFence() uint64 { return 1 + rand.Uint64N(math.MaxInt64) }

var errRepinned = errors.New("the ledger's clock or partitions have just changed")

// Take deposes whoever has any of some partitions, and gives them to a new holder.
func (l *Ledger) Take(ctx context.Context, partitions []int) (*Owner, error) {
	_, clock, err := l.look(ctx)
	if err != nil {
		return nil, err
	}
	o := &Owner{ledger: l, clock: clock, Partitions: slices.Sorted(slices.Values(partitions))}
	o.Holder = 1 + rand.N[gate.Holder](math.MaxInt32)
	o.Origin = time.Unix(0, 0).Add(-clock.skew)
	err = l.edit(ctx, editing{}, func(e *edit) error {
		if e.skew != clock.skew || slices.Max(partitions) >= len(e.partitions) {
			return errRepinned
		}
		o.Topic, o.Hashed, o.Offsets = e.topic, e.topic.Partitions, o.offsets(e.header)
		for _, partition := range partitions {
			e.deposed = append(e.deposed, e.partitions[partition].holder)
		}
		return e.exec(ctx, fmt.Sprintf("UPDATE partitions SET holder = %d, fence = %d WHERE pipeline = %d AND part IN %s",
			o.Holder, newFence(), l.pipeline, dbserver.List(partitions, number)))
	})
	if err != nil {
		return nil, fmt.Errorf("take partitions in the ledger: %w", err)
	}
	return o, nil
}

func (o *Owner) offsets(h header) map[int]int64 {
	offsets := map[int]int64{}
	for _, partition := range o.Partitions {
		offsets[partition] = h.topic.Offsets[partition]
	}
	return offsets
}

// fence is 0 if the owner was deposed.
func (o *Owner) fence(h header) uint64 {
	if h.lowest(o.Holder) != o.Partitions[0] || h.skew != o.clock.skew {
		return 0
	}
	return h.partitions[o.Partitions[0]].fence
}

// Now returns the server's time, without asking it.
func (o *Owner) Now() time.Time { return o.clock.now() }

// Recall returns nil if the owner was deposed.
func (o *Owner) Recall(ctx context.Context) (*machine.Standing, error) {
	h, err := o.ledger.header(ctx)
	switch {
	case err != nil:
		return nil, err
	case h.readOnly:
		return nil, errReadOnly
	case o.fence(h) == 0:
		return nil, nil
	}
	o.server.Store(h.server)
	queues, err := o.ledger.queues(ctx)
	if err != nil {
		return nil, err
	}
	return &machine.Standing{
		Fence: o.fence(h), Offsets: o.offsets(h), Numbers: h.numbers, Gates: h.board.Gates, Queues: queues,
		Stopped: h.stopped(), RecoveredAt: h.recoveredAt,
	}, nil
}

// Owns reports whether the partitions are still the owner's.
func (o *Owner) Owns(ctx context.Context) bool {
	h, err := o.ledger.header(ctx)
	return err == nil && o.fence(h) != 0
}

// Read takes no lock. Whatever has changed since the owner's last step keeps its next from being committed.
func (o *Owner) Read(ctx context.Context, w machine.Wants) (machine.Found, error) {
	return reader{o.ledger, o.ledger.db, o.clock.skew, o.Partitions}.read(ctx, w)
}

// Commit takes one round trip. After step.ErrOutdated the step is certainly not in the ledger; after any other error it may be.
func (o *Owner) Commit(ctx context.Context, s machine.Step) (r machine.Receipt, err error) {
	l, w := o.ledger, writer{o.ledger, o.clock.skew, o.Hashed}
	r.Fence = newFence()
	lowest := fmt.Sprintf("pipeline = %d AND part = %d", l.pipeline, o.Partitions[0])
	set := w.progress(s) + ", steady_at = " + timeLiteral(o.Now().Add(o.clock.skew))
	if s.Claims {
		set += ", claims = claims + 1"
	}
	others := maps.Clone(s.Offsets)
	if offset, moved := others[o.Partitions[0]]; moved {
		set += ", next_offset = " + number(offset)
		delete(others, o.Partitions[0])
	}
	// The time is taken under the fence's lock, which a Cutoff waits for. A privileged account could write to a demoted server.
	statements := slices.Concat([]string{
		fmt.Sprintf("UPDATE partitions SET fence = %d, %s WHERE %s AND holder = %d AND fence = %d", r.Fence, set, lowest, o.Holder, s.Fence),
		dbserver.Require("ROW_COUNT() = 1 AND NOT @@GLOBAL.read_only AND @@GLOBAL.server_id = " + number(o.server.Load())),
		"SET " + stepTime + " = UTC_TIMESTAMP(6)",
		fmt.Sprintf("SELECT CAST(%s AS DATETIME(6)), writes, claims FROM partitions JOIN pipelines ON id = pipeline WHERE %s", stepTime, lowest),
	}, l.moveOffsets(others), w.statements(s))

	var writes, claims uint64
	err = dbserver.Transact(ctx, l.db, statements, func(answers *dbserver.Answers) error {
		if err := answers.Met(); err != nil {
			return err
		}
		return answers.Scan(&r.At, &writes, &claims)
	})
	r.Count = count(writes, claims)
	switch {
	case mysqlerr.Is(err, mysqlerr.Overflow, mysqlerr.Duplicate, mysqlerr.Deadlock):
		return r, step.ErrOutdated
	case err != nil:
		return r, fmt.Errorf("write to the ledger: %w", mysqlerr.WithoutValues(err))
	}
	return r, nil
}
