package machine_test

import (
	"testing"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

func TestOnlyA401ThatIsNoExpiryTripsTheBreaker(t *testing.T) {
	for _, expired := range []bool{true, false} {
		w := newWorld(t, attempt.Rules{}, gate.Limits{MaxInFlight: 30})
		w.move("", "", 30)
		for _, c := range w.expect(0, 30) {
			w.machine.Hear(machine.Answer{
				About: c.About, Answer: attempt.Answer{Claim: c.Claim, Outcome: transfer.OutcomeNotExecuted},
				Reply: machine.Reply{Status: 401}, TokenExpired: expired,
			})
		}
		w.run(0)
		if tripped := w.board.Gates[gate.Whole].Breaker.Tripped(); tripped == expired {
			t.Errorf("with expired %t, tripped is %t", expired, tripped)
		}
	}
}
