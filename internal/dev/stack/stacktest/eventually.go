package stacktest

import (
	"testing"
	"time"
)

// patience bounds every wait. It only has to be long enough for a busy machine:
// a test that passes never waits it out.
const patience = 2 * time.Minute

// Eventually calls cond until it is true, and fails the test if that takes two
// minutes. what completes "waiting for", as in "the relay to catch up".
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !cond(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up after %v of waiting for: %s", patience, what)
		}
		time.Sleep(pause)
	}
}
