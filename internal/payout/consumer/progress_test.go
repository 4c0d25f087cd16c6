package consumer

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/transfer"
)

func TestWorkWithoutProgressIsNotHealthy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Consumer{
			Rules: attempt.Rules{Timeout: 30 * time.Second}, Limits: gate.Limits{MaxInFlight: 1, Rate: 0.1}, Health: health.NewBoard(zerolog.Nop()),
		}
		const limit = 100 * time.Second // a minute, the timeout and the rate's pause
		l := &loop{world: &world{Consumer: c}, machine: machine.New(c.Rules, c.Limits, 1)}
		l.machine.Own(machine.Ownership{Holder: 1, Offsets: map[int]int64{0: 0}, Hashed: 1})
		l.machine.Recall(&machine.Standing{})
		var empty machine.Wants
		for _, chore := range []attempt.Chore{attempt.ChoreCall, attempt.ChoreRepeat, attempt.ChoreAwait} {
			empty.Queues = append(empty.Queues, machine.Queue{Chore: chore})
		}
		l.machine.Learn(empty, machine.Found{})
		after := func(wait time.Duration, what string, wantStalled bool, changes ...machine.Change) {
			t.Helper()
			time.Sleep(wait)
			l.watchProgress(machine.Step{Changes: changes})
			obstacles := strings.Join(c.Health.Obstacles(), "\n")
			if stalled := strings.HasPrefix(obstacles, "progress: "); stalled != wantStalled {
				t.Errorf("after %s the obstacles are %q", what, obstacles)
			}
		}
		change := func(from, to transfer.State) machine.Change {
			return machine.Change{Was: &attempt.Entry{State: from}, Entry: &attempt.Entry{State: to}}
		}

		after(0, "the start", false)
		after(time.Hour, "an idle hour", false)
		l.machine.Deliver(machine.Delivery{Holder: 1, Arrivals: []machine.Arrival{{Transfer: "1", User: "7"}}, Next: 1})
		after(limit, "a wait up to the limit", false)
		after(time.Second, "a wait beyond it", true)
		after(time.Second, "a claim", true, change(transfer.StateWaiting, transfer.StateSending))
		after(time.Second, "a claim that expired", true, change(transfer.StateSending, transfer.StateWaiting))
		after(time.Second, "a writeback", true, change(transfer.StateSucceeded, transfer.StateSucceeded))
		after(time.Second, "a payment", false, change(transfer.StateSending, transfer.StateSucceeded))
		after(limit+time.Second, "another long wait", true)

		l.machine.Recall(&machine.Standing{Gates: gate.Gates{gate.Whole: {Paused: true}}})
		after(time.Hour, "an operator's pause", false)
	})
}
