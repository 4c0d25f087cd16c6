package bank

import (
	"fmt"
	"net/http"
)

// State is what the history says of one Idempotency-Key.
type State string

// The states of a key. The first that holds is the key's.
const (
	StatePaid     State = "paid"
	StateRunning  State = "running"
	StateRejected State = "rejected"
	StateUnknown  State = "unknown"
)

// A keyHistory sums up the calls with one key. A plain bank may run several.
type keyHistory struct {
	running        int
	paid, rejected bool
}

func (h *history) keyBegan(key string) {
	calls := h.byKey[key]
	calls.running++
	h.byKey[key] = calls
}

func (h *history) keyEnded(key string, end verdict) {
	calls := h.byKey[key]
	h.byKey[key] = keyHistory{running: calls.running - 1, paid: calls.paid || end == paid, rejected: calls.rejected || end == rejected}
}

// State returns what a lookup of the key would find, without counting as one.
func (b *Bank) State(key string) State {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch calls := b.history.byKey[key]; {
	case calls.paid:
		return StatePaid
	case calls.running > 0:
		return StateRunning
	case calls.rejected:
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
	return b.history.lookups
}

func (b *Bank) serveLookup(w http.ResponseWriter, r *http.Request) {
	b.answerLookup(w, r, b.State(r.PathValue("key")))
}

func (b *Bank) answerLookup(w http.ResponseWriter, r *http.Request, state State) {
	if !b.admits(r) {
		answer(w, r, Refuse(http.StatusUnauthorized))
		return
	}
	b.mu.Lock()
	b.history.lookups++
	b.mu.Unlock()

	w.Header().Set("Content-Type", "application/json")
	if state == StateUnknown {
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = fmt.Fprintf(w, `{"state":%q}`, state) // a caller that has left changes nothing
}
