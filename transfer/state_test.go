package transfer_test

import (
	"testing"

	"github.com/binlane/binlane/transfer"
)

func TestWhichStatesKeepALaneWaiting(t *testing.T) {
	type traits struct{ Open, Ended bool }
	for state, want := range map[transfer.State]traits{
		transfer.StateWaiting: {}, transfer.StateHeld: {},
		transfer.StateSending: {Open: true}, transfer.StateInDoubt: {Open: true},
		transfer.StateSucceeded: {Ended: true}, transfer.StateRejected: {Ended: true}, transfer.StateDeferred: {Ended: true},
		transfer.StateSkipped: {Ended: true}, transfer.StateExcluded: {Ended: true},
	} {
		equal(t, string(state), traits{state.Open(), state.Ended()}, want)
	}
}
