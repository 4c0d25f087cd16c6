package attempt

import (
	"testing"
	"time"

	"github.com/binlane/binlane/transfer"
)

func TestAForgottenPaymentDoesNotTakeAnotherCallsFields(t *testing.T) {
	for state, want := range map[transfer.State]string{transfer.StateRejected: "", transfer.StateHeld: "", transfer.StateInDoubt: "{}"} {
		h := History{{State: state, Suspect: true, Fields: []byte("{}")}}
		if e, err := new(Rules).Resolve(h, transfer.OutcomeSucceeded, 0, time.Unix(1, 0)); err != nil || string(e.Fields) != want {
			t.Errorf("%s: got %+v, %v", state, e, err)
		}
	}
}
