package faults

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
)

// fault is one strike in a run.
type fault struct {
	*run
	kind   kind
	number int // from 1
	random *rand.Rand
	// struck is closed just before the strike.
	struck chan struct{}
}

// meetLoad lets the second half of the fault's transfers be booked and the snapshot go on,
// and returns while the bank has a call. An overlapping fault may stop all calls, so it gives up in time.
func (f *fault) meetLoad(ctx context.Context) {
	before, snapshotting := f.bankScript.calls.Load(), f.shop.rowLocks.release()
	f.app.allowed.Store(int64(f.number * f.Transfers / f.Faults))
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	calls := 1 + f.random.Int64N(smallestBatch/2)
	err := rig.Await(ctx, "a call", time.Millisecond, func() bool { return f.bankScript.calls.Load() >= before+calls && f.bank.InFlight() > 0 })
	f.note(func(r *report) {
		if err == nil {
			r.AmidCalls++
		}
		if snapshotting {
			r.Routes.AmidSnapshot++
		}
	})
	f.Say("fault %d of %d: %s, with %d booked and %d paid", f.number, f.Faults, f.kind.name, f.app.booked.Load(), f.bank.Paid())
	f.bank.ExpireTokens() // if it has any, sooner than it has said
	close(f.struck)
}

// last lets the fault last for a time that the seed chooses.
func (f *fault) last(ctx context.Context, least, most time.Duration) {
	if !f.brief {
		least = between(f.random, least, most)
	}
	pause(ctx, least)
}

func (f *fault) reboot(ctx context.Context, end func() error, start func(context.Context) error) error {
	f.meetLoad(ctx)
	if err := end(); err != nil {
		return err
	}
	return start(ctx)
}

// cut ends the open connections, and turns new ones away for a moment.
func (f *fault) cut(ctx context.Context, ways ...*stack.Proxy) error {
	return f.cutFor(ctx, 0, time.Second, ways...)
}

func (f *fault) cutFor(ctx context.Context, least, most time.Duration, ways ...*stack.Proxy) (err error) {
	f.meetLoad(ctx)
	for _, way := range ways {
		way.Refuse()
		way.Cut()
	}
	f.last(ctx, least, most)
	for _, way := range ways {
		err = errors.Join(err, way.Listen())
	}
	return err
}

// stall holds all traffic back, and then delivers it.
func (f *fault) stall(ctx context.Context, least, most time.Duration, ways ...*stack.Proxy) error {
	f.meetLoad(ctx)
	for _, way := range ways {
		way.Stall()
		defer way.Flow()
	}
	f.last(ctx, least, most)
	return nil
}
