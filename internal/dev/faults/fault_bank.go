package faults

import (
	"context"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/rig"
)

func (f *fault) cutBank(ctx context.Context) error { return f.cut(ctx, f.toBank) }

// stallBank ends with a cut. Calls that arrived after their deadline would count
// against max_in_flight at the bank, and binlane promises nothing about those.
func (f *fault) stallBank(ctx context.Context) error {
	defer f.operator.away()() // until the cut, a held call could still arrive
	f.meetLoad(ctx)
	f.toBank.Stall()
	f.last(ctx, callTimeout, callTimeout+sendWindow)
	f.toBank.Cut()
	f.toBank.Flow()
	return nil
}

func (f *fault) closeBank(ctx context.Context) error {
	f.meetLoad(ctx)
	f.bank.CloseForMaintenance()
	f.last(ctx, 500*time.Millisecond, 2*time.Second)
	f.bank.Reopen()
	return nil
}

// loseReplies closes connections without an answer, after paying and without.
func (f *fault) loseReplies(ctx context.Context) error {
	f.inject(ctx, callFault{action: bank.PayAndDrop()}, callFault{action: bank.Drop()})
	return nil
}

// delayReplies has the bank pay after the call's deadline, and keep silent after paying and without.
func (f *fault) delayReplies(ctx context.Context) error {
	late := between(f.random, callTimeout+sendWindow, 3*callTimeout)
	f.inject(ctx, callFault{after: late, action: bank.Pay()}, callFault{action: bank.PayAndHang()}, callFault{action: bank.Hang()})
	pause(ctx, callTimeout) // or the next crash would be blamed for these doubts
	return nil
}

// inject has each of the callFaults happen to one, two or three of the next calls.
func (f *fault) inject(ctx context.Context, callFaults ...callFault) {
	f.meetLoad(ctx)
	f.bankScript.arm(slices.Repeat(callFaults, 1+f.random.IntN(3)))
	// Should the load run out first, the rest happens to the first calls of the next fault's share.
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_ = rig.Await(ctx, "the calls", 10*time.Millisecond, func() bool { return !f.bankScript.armed() })
}
