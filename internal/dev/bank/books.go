package bank

import (
	"slices"
	"time"
)

// Entry is a call as the books have it.
type Entry struct {
	Call
	// Status is the HTTP status of the answer, even one that was dropped or hung.
	// It is zero until the call has ended.
	Status int
	Ended  time.Time // for a payment, when the money moved
}

// books is all that the bank remembers for its readers. Bank.mu guards it.
type books struct {
	entries         []Entry
	payments        []int // indexes into entries
	callsByTransfer map[string]int
	byKey           map[string]keyBook
	lookups         int
	peakInFlight    int
	overlaps        int
	keyConflicts    int
}

func (k *books) end(entry, status int) {
	k.entries[entry].Status, k.entries[entry].Ended = status, time.Now()
}

// enter gives a call its number and time, and returns the index of its entry.
func (b *Bank) enter(call *Call) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.books.callsByTransfer[call.TransferID]++
	call.Number, call.At = b.books.callsByTransfer[call.TransferID], time.Now()
	b.books.entries = append(b.books.entries, Entry{Call: *call})
	return len(b.books.entries) - 1
}

// end closes the entry of a call that never held its user.
func (b *Bank) end(entry, status int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.books.end(entry, status)
}

// Calls returns every call, refused and unfinished ones too, in order of arrival.
func (b *Bank) Calls() []Entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.books.entries)
}

// Payments returns the calls that moved money, in the order in which they did.
func (b *Bank) Payments() []Entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	payments := make([]Entry, len(b.books.payments))
	for i, entry := range b.books.payments {
		payments[i] = b.books.entries[entry]
	}
	return payments
}

// Paid returns the number of payments. It is cheap enough to poll.
func (b *Bank) Paid() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.books.payments)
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
	return b.books.peakInFlight
}

// Overlaps returns the number of calls refused because their user had one running.
func (b *Bank) Overlaps() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.books.overlaps
}

// KeyConflicts returns the number of calls refused because their key had been
// used with another body.
func (b *Bank) KeyConflicts() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.books.keyConflicts
}
