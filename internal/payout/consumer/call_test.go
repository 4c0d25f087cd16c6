package consumer

import (
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/payout/machine"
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
	c := &Consumer{Executor: calls, Rules: attempt.Rules{Name: "p", Timeout: time.Minute}}
	for left, want := range map[time.Duration]transfer.Outcome{-time.Minute: transfer.OutcomeNotExecuted, time.Hour: transfer.OutcomeSucceeded} {
		now := time.Now()
		got := c.send(machine.Call{
			About: machine.About{Ref: attempt.Ref{Transfer: "1"}}, RowUser: "7", Claim: 9, Attempt: 1,
			Fields: []byte("{}"), Body: []byte(`{"transfer_id":"1","user_id":"7"}`), SendAt: now, SendBy: now.Add(left),
		}, time.Now)
		if late := left < 0; got.Outcome != want || got.Claim != 9 || got.Unsent != late || got.Expired != late {
			t.Errorf("with %v left, the answer is %+v", left, got)
		}
	}
	if sent := len(b.Calls()); sent != 1 {
		t.Errorf("%d calls were sent, want 1", sent)
	}
}
