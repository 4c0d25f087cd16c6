package attempt_test

import (
	"testing"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/transfer"
)

func TestOnlyAPipelinesOwnKeysAreRead(t *testing.T) {
	rules := &attempt.Rules{Name: "pay"}
	for _, id := range []string{"17", "a:1", "20270102/17", ""} {
		if got, number, err := rules.ParseKey(rules.Key(id, 12)); got != id || number != 12 || err != nil {
			t.Errorf("the key of %q gave %q, %d, %v", id, got, number, err)
		}
	}
	for _, key := range []string{"17", "pay:17", "pay:17:", "pay:17:0", "pay:17:01", "pay:17:+1", "PAY:17:1", "pay2:17:1", "old:pay:17:1", "pay:17:99999999999999999999"} {
		if id, number, err := rules.ParseKey(key); err == nil {
			t.Errorf("%s was read as attempt %d of %q", key, number, id)
		}
	}
}

func TestAKeyDecidesOnlyItsOwnAttempt(t *testing.T) {
	rejected := &attempt.Entry{Seq: 1, Attempt: 1, State: transfer.StateRejected}
	second := attempt.History{rejected, {Seq: 2, Attempt: 2, State: transfer.StateInDoubt}}
	suspect := attempt.History{{Seq: 1, State: transfer.StateHeld, Suspect: true}}
	newRow := attempt.History{rejected, {Seq: 2, State: transfer.StateHeld, Move: attempt.Move{NewRow: true}}}
	for name, c := range map[string]struct {
		history attempt.History
		attempt int
		as      transfer.Outcome
		decides bool
	}{
		"the one in doubt":           {second, 2, transfer.OutcomeNotExecuted, true},
		"an earlier one":             {second, 1, transfer.OutcomeNotExecuted, false},
		"an earlier one's success":   {second, 1, transfer.OutcomeSucceeded, false},
		"one that was never made":    {second, 3, transfer.OutcomeSucceeded, false},
		"a transfer without a call":  {attempt.History{{Seq: 1, State: transfer.StateWaiting}}, 1, "", false},
		"the retry of a rejection":   {attempt.History{rejected}, 1, "", true},
		"an earlier row with the id": {newRow, 1, "", false},
		"a forgotten payment":        {suspect, 2, transfer.OutcomeSucceeded, true},
		"a forgotten refusal":        {suspect, 1, transfer.OutcomeNotExecuted, false},
		"the retry of a suspect":     {attempt.History{rejected, suspect[0]}, 1, "", false},
	} {
		if err := c.history.NamedBy(c.attempt, c.as); (err == nil) != c.decides {
			t.Errorf("%s: %v", name, err)
		}
	}
}
