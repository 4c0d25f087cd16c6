package consumer

import (
	"context"
	"net/http"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/transfer"
)

// paidKeys is how many are tried. One that an operator resolved may not be the key that paid.
const paidKeys = 3

// statesRefusal reports whether a lookup found the call, and says that it was refused.
// Any other answer without a payment is also what a wrong path, account or service gives.
func statesRefusal(a executor.Answer) bool {
	return a.Outcome != transfer.OutcomeNotExecuted && a.Status >= http.StatusOK && a.Status < http.StatusMultipleChoices
}

// knowsPayments reports whether the lookup recognises a key that was paid at e's destination.
func (l *lookupLoop) knowsPayments(ctx context.Context, e *attempt.Entry) bool {
	query, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	paid, _ := l.Ledger.PaidBeside(query, e, paidKeys) // the lanes check reports a ledger that fails
	for _, known := range paid {
		if l.ask(ctx, known).Outcome == transfer.OutcomeSucceeded {
			return true
		}
	}
	return false
}
