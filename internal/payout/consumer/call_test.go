package consumer

import (
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

// A process may freeze at any point after its row check, and others then act on the claim's deadline.
func TestAClaimThatIsNotSentAtOnceIsNotSent(t *testing.T) {
	b, err := bank.Start(bank.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	calls, err := executor.New(executor.Config{URL: b.URL(), Outcomes: []executor.Rule{{Status: []int{200}, As: transfer.OutcomeSucceeded}}})
	if err != nil {
		t.Fatal(err)
	}
	c := &Consumer{Executor: calls, Rules: attempt.Rules{Name: "p", Timeout: time.Minute}, Limits: gate.Limits{MaxInFlight: 1}}
	e := newEngine(&announcer{Consumer: c}, nil, nil)
	past, future := time.Now().Add(-time.Minute), time.Now().Add(time.Hour)
	for name, given := range map[string]struct {
		checkedAt, sendBy time.Time
		want              transfer.Outcome
	}{
		"an old claim":     {future, past, transfer.OutcomeNotExecuted},
		"an old row check": {past, future, transfer.OutcomeNotExecuted},
		"neither":          {future, future, transfer.OutcomeSucceeded},
	} {
		e.call([]ledger.Claim{{
			Ref: ledger.Ref{Transfer: "1"}, User: "7", Attempt: 1, Fields: []byte("{}"), Body: []byte(`{"transfer_id":"1","user_id":"7"}`), SendBy: given.sendBy,
		}}, given.checkedAt)
		if got := (<-e.results).Outcome; got != given.want {
			t.Errorf("with %s, the outcome is %s", name, got)
		}
	}
	if sent := len(b.Calls()); sent != 1 {
		t.Errorf("%d calls were sent, want 1", sent)
	}
}
