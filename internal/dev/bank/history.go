package bank

import (
	"slices"
	"time"
)

// Entry is a call as the history has it.
type Entry struct {
	Call
	// Status is the HTTP status of the answer, even one that was dropped or hung.
	// It is zero until the call has ended, or has been given a job.
	Status int
	Ended  time.Time // for a payment, when the money moved
}

// history is all that the bank remembers for its readers. Bank.mu guards it.
type history struct {
	entries         []Entry
	payments        []int // indexes into entries
	callsByTransfer map[string]int
	byKey           map[string]keyHistory
	jobs            map[string]State
	lookups         int
	peakInFlight    int
	overlaps        int
	keyConflicts    int
}

func (h *history) end(entry, status int) {
	h.entries[entry].Status, h.entries[entry].Ended = status, time.Now()
}

// enter gives a call its number and time, and returns the index of its entry.
func (b *Bank) enter(call *Call) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.history.callsByTransfer[call.TransferID]++
	call.Number, call.At = b.history.callsByTransfer[call.TransferID], time.Now()
	b.history.entries = append(b.history.entries, Entry{Call: *call})
	return len(b.history.entries) - 1
}

// end closes the entry of a call that never held its user.
func (b *Bank) end(entry, status int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.history.end(entry, status)
}

// Calls returns every call, refused and unfinished ones too, in order of arrival.
func (b *Bank) Calls() []Entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.history.entries)
}

// Payments returns the calls that moved money, in the order in which they did.
func (b *Bank) Payments() []Entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	payments := make([]Entry, len(b.history.payments))
	for i, entry := range b.history.payments {
		payments[i] = b.history.entries[entry]
	}
	return payments
}

// Paid returns the number of payments. It is cheap enough to poll.
func (b *Bank) Paid() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.history.payments)
}

// InFlight returns the number of calls running now, each for a different user.
func (b *Bank) InFlight() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.running)
}

// PeakInFlight returns the highest that InFlight has been.
func (b *Bank) PeakInFlight() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.history.peakInFlight
}

// Overlaps returns the number of calls refused because their user had one running.
func (b *Bank) Overlaps() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.history.overlaps
}

// KeyConflicts returns the number of calls refused because their key had been
// used with another body.
func (b *Bank) KeyConflicts() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.history.keyConflicts
}
