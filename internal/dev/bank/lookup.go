package bank

import (
	"fmt"
	"net/http"
)

// State is what the books say of one Idempotency-Key.
type State string

// The states of a key. The first that holds is the key's.
const (
	StatePaid     State = "paid"
	StateRunning  State = "running"
	StateRejected State = "rejected"
	StateUnknown  State = "unknown"
)

// A keyBook sums up the calls with one key. A plain bank may run several.
type keyBook struct {
	running        int
	paid, rejected bool
}

func (k *books) keyBegan(key string) {
	book := k.byKey[key]
	book.running++
	k.byKey[key] = book
}

func (k *books) keyEnded(key string, end verdict) {
	book := k.byKey[key]
	k.byKey[key] = keyBook{running: book.running - 1, paid: book.paid || end == paid, rejected: book.rejected || end == rejected}
}

// State returns what a lookup of the key would find, without counting as one.
func (b *Bank) State(key string) State {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch book := b.books.byKey[key]; {
	case book.paid:
		return StatePaid
	case book.running > 0:
		return StateRunning
	case book.rejected:
		return StateRejected
	default:
		return StateUnknown
	}
}

// LookupURL returns the URL of a lookup, with its {key} placeholder.
func (b *Bank) LookupURL() string { return "http://" + b.addr + "/attempts/{key}" }

// Lookups returns the number of lookups so far.
func (b *Bank) Lookups() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.books.lookups
}

func (b *Bank) serveLookup(w http.ResponseWriter, r *http.Request) {
	state := b.State(r.PathValue("key"))
	b.mu.Lock()
	b.books.lookups++
	b.mu.Unlock()

	w.Header().Set("Content-Type", "application/json")
	if state == StateUnknown {
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = fmt.Fprintf(w, `{"state":%q}`, state) // a caller that has left changes nothing
}
