package faults

import (
	"hash/crc32"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
)

// rejects says whether the bank turns a transfer down, which it does for one in a hundred.
func rejects(transferID string) bool { return crc32.ChecksumIEEE([]byte(transferID))%100 == 0 }

// A mishap is what a fault has the bank do with one call.
type mishap struct {
	// after is how long the call runs first.
	after  time.Duration
	action bank.Action
}

// teller decides the bank's calls.
type teller struct {
	calls atomic.Int64

	mu      sync.Mutex
	mishaps []mishap
}

func (t *teller) options() bank.Options {
	return bank.Options{Decide: t.decide, Latency: func(bank.Call) time.Duration { return 5*time.Millisecond + rand.N(30*time.Millisecond) }}
}

func (t *teller) decide(call bank.Call) bank.Action {
	t.calls.Add(1)
	if rejects(call.TransferID) {
		return bank.Reject()
	}
	t.mu.Lock()
	next := mishap{action: bank.Pay()}
	if len(t.mishaps) > 0 {
		next, t.mishaps = t.mishaps[0], t.mishaps[1:]
	}
	t.mu.Unlock()
	time.Sleep(next.after)
	return next.action
}

// arm has the mishaps befall the next calls.
func (t *teller) arm(mishaps []mishap) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.mishaps = mishaps
}

func (t *teller) armed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.mishaps) > 0
}
