package consumer

import (
	"testing"

	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
)

func TestACallThatHasNotReturnedKeepsItsLaneAndItsSlot(t *testing.T) {
	w := &world{Consumer: &Consumer{Limits: gate.Limits{MaxInFlight: 2}}}
	call := func(user string, claim uint64) machine.Call {
		return machine.Call{About: machine.About{User: user}, Claim: claim}
	}
	want := func(c machine.Call, leaves bool) {
		t.Helper()
		if cause := w.overlap(c); (cause == "") != leaves {
			t.Errorf("call %d of %s, beside %v: %q", c.Claim, c.User, w.running, cause)
		}
	}
	first, repeat, other, third := call("kim", 1), call("kim", 2), call("lee", 3), call("ann", 4)
	w.began(first)
	w.returned(answer{Answer: repeat.Unsent("")})
	want(repeat, false)
	want(other, true)
	w.began(other)
	want(third, false)
	w.returned(answer{Answer: first.Unsent("")})
	want(repeat, true)
}
