// Package follow runs a reader of the binlog under a fence, and saves its position behind
// Kafka's acknowledgements. The relay and every route go through it.
//
// Invariants:
//   - A checkpoint is saved only after Kafka has acknowledged every record before it.
//   - Every write carries the holder's fence. A holder whose fence has moved stops reading
//     within two seconds, even while it has nothing to save, and waits for no more records.
//   - A gap is recorded only after Kafka has acknowledged every record before it, since a
//     sweep may begin at once and must not overtake them.
//   - Saves are made one at a time, and a stop cuts none short. One that was cut short could
//     still commit after the next, and move the position back.
//   - Memory is bounded, however far Kafka is behind.
package follow

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/position"
)

// stopTimeout is how long a stop waits for Kafka, and then for the last save.
// What is not acknowledged by then is published again by the next holder.
const stopTimeout = 3 * time.Second

// Output is where a reader's records go. It numbers them in order from 1, singly or by the batch.
type Output interface {
	// Acknowledged returns the number up to which Kafka has them all. Any goroutine may call it.
	Acknowledged() uint64
	// Flush returns nil once Kafka has all so far.
	Flush(context.Context) error
}

// Config describes a holder. P is the reader's progress: a checkpoint, or what one is made from.
type Config[P any] struct {
	Store *position.Store
	// Live is what Store.Take returned, and From is the progress that it stands for.
	Live position.Live
	From P

	Output    Output
	SaveEvery time.Duration
	// Prepare is given the latest acknowledged progress, and returns what to store, unless that is stored already.
	// It is called at least once a second, and never twice at a time.
	Prepare func(context.Context, P) (position.Checkpoint, error)
}

// Holder moves a position for as long as it has the fence. Its methods are safe for concurrent use.
type Holder[P any] struct {
	config  Config[P]
	pending pending[P]
	offered chan struct{} // holds one signal

	saving  sync.Mutex
	saved   position.Checkpoint
	heardAt time.Time // when the fence last proved to be ours
}

// New returns a holder, which does nothing until Run.
func New[P any](config Config[P]) *Holder[P] {
	return &Holder[P]{
		config:  config,
		pending: pending[P]{acknowledged: config.From},
		offered: make(chan struct{}, 1),
		saved:   config.Live.Checkpoint,
	}
}

// Offer has progress saved once the output has acknowledged up to the number sent. Offers must come in order.
func (h *Holder[P]) Offer(progress P, sent uint64) {
	h.pending.add(progress, sent)
	select {
	case h.offered <- struct{}{}:
	default:
	}
}

// Run calls read, and saves what it offers. It returns nil once all is saved after read has returned
// nil, or once a *cdc.Gap from read is on record. Otherwise it saves what it can, and returns
// why the reading ended: read's error, ctx's cause, position.ErrFenced or a save's failure.
func (h *Holder[P]) Run(ctx context.Context, read func(context.Context) error) error {
	reading, stop := context.WithCancelCause(ctx)
	var saver sync.WaitGroup
	saver.Go(func() { stop(h.keepSaving(reading)) })

	err := read(reading)
	gap, atGap := errors.AsType[*cdc.Gap](err)
	if err == nil || atGap {
		err = h.config.Output.Flush(reading)
	}
	if err != nil && reading.Err() != nil {
		err = context.Cause(reading)
	}
	stop(nil)
	saver.Wait()

	ctx = context.WithoutCancel(ctx)
	switch {
	case err == nil && atGap:
		return h.saveGap(ctx, gap)
	case err == nil:
		return h.Save(ctx)
	case !errors.Is(err, position.ErrFenced):
		h.windDown(ctx)
	}
	return err
}

// windDown only spares the next holder some repeats, so its failures do not matter.
func (h *Holder[P]) windDown(ctx context.Context) {
	flushing, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	_ = h.config.Output.Flush(flushing)
	saving, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	_ = h.save(saving)
}
