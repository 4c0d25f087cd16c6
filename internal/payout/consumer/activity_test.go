package consumer

import (
	"testing"
	"testing/synctest"
	"time"
)

// The witness polls this way, and must not sleep through the first claims after a rest.
func TestPollsSlowDownWhileIdleAndWakeWhenWorkComes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a activity
		took := func() time.Duration {
			began := time.Now()
			a.poll(t.Context(), pageLife, nil)
			return time.Since(began)
		}
		a.set(true)
		took() // up to a beat
		if got := took(); got != idlePoll {
			t.Errorf("an idle poll took %s", got)
		}
		time.AfterFunc(pageLife, func() { a.set(false) })
		if woken, next := took(), took(); woken != pageLife || next != pageLife {
			t.Errorf("the poll that work ended took %s, and the next %s", woken, next)
		}
	})
}
