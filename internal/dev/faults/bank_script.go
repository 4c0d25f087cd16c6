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

// A callFault is what a fault has the bank do with one call.
type callFault struct {
	// after is how long the call runs first.
	after  time.Duration
	action bank.Action
}

// bankScript decides the bank's calls.
type bankScript struct {
	calls atomic.Int64

	mu         sync.Mutex
	callFaults []callFault
}

func (t *bankScript) options() bank.Options {
	return bank.Options{Decide: t.decide, Latency: func(bank.Call) time.Duration { return 5*time.Millisecond + rand.N(30*time.Millisecond) }}
}

func (t *bankScript) decide(call bank.Call) bank.Action {
	t.calls.Add(1)
	if rejects(call.TransferID) {
		return bank.Reject()
	}
	t.mu.Lock()
	next := callFault{action: bank.Pay()}
	if len(t.callFaults) > 0 {
		next, t.callFaults = t.callFaults[0], t.callFaults[1:]
	}
	t.mu.Unlock()
	time.Sleep(next.after)
	return next.action
}

// arm has the callFaults happen to the next calls.
func (t *bankScript) arm(callFaults []callFault) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.callFaults = callFaults
}

func (t *bankScript) armed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.callFaults) > 0
}
