package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/transfer"
)

// Answer is what a claimed call came to.
type Answer struct {
	Ref
	attempt.Answer
	Attempt int
	// Status is the HTTP status, or 0, and Body the start of the answer.
	Status int
	Body   []byte
}

// Turn asks for an entry's due chore to be done.
type Turn struct {
	Ref
	Owned Ownership
	// Row is needed for a waiting entry, unless Work.Rows has it.
	Row attempt.Row
}

// Work is what one step commits.
type Work struct {
	Caller  gate.Caller
	Answers []Answer
	Turns   []Turn
	// An arrival of Deliveries whose row was checked takes its turn at once, after Turns, if it
	// finds its lane empty and its transfer unknown. That spares it a commit.
	Deliveries []Delivery
	// Rows, unless nil, returns the rows that were checked while the step began. It is
	// called under the pipeline's lock, so it must not wait long. With anew, a check from before
	// the lock will not do: a call for one of the transfers may have ended, and changed its row, since.
	Rows func(anew bool) map[Question]attempt.Row
}

// Question asks whether a transfer's row still calls for a payment by the user, in that spelling.
type Question struct{ Transfer, User string }

// Claim is the permission to make one call.
type Claim struct {
	Ref
	Claim        uint64
	Attempt      int
	User         string // as the row spells it
	Destination  string
	Body, Fields []byte
	// The call is sent between SendAt and SendBy, on the local clock, or never.
	SendAt, SendBy time.Time
}

// Change is an entry as a step left it, and its state before.
type Change struct {
	Entry *attempt.Entry
	From  transfer.State
}

// Progress is what one step achieved.
type Progress struct {
	Claims []Claim
	// Marks are the turns to take again once their rows have the claimed status.
	Marks []Turn
	// Heads are the entries to be called next in the lanes that the step touched, apart from Marks.
	Heads   []Head
	Changes []Change
	// Entered are the deliveries' new entries.
	Entered []*attempt.Entry
	// Lost are the partitions that must be taken anew. Their deliveries were not entered.
	Lost []Ownership
	// Openings are what is left to the caller at the gates that the step passed.
	Openings map[string]gate.Opening
	// NextClaimAt is when the rate next allows a claim, on the local clock.
	NextClaimAt time.Time
}

// Advance records answers, takes turns and enters deliveries, in one commit. After an error the
// commit may or may not have happened. Progress then holds only the claims that
// may have been made: send none, answer each as not executed, and pass the same
// answers again.
//
// The work is gathered once the pipeline's lock is held, so that what comes during the wait for
// it does not wait a second time. gather must be quick. It is called again if the transaction is.
func (l *Ledger) Advance(ctx context.Context, rules attempt.Rules, limits gate.Limits, gather func() Work) (Progress, error) {
	var s step
	err := l.transact(ctx, func(b *batch) error {
		work := gather()
		rules.RecoveredAt = b.row.recoveredAt
		s = step{batch: b, passage: gate.Passage{
			Rules: &rules, Limits: limits, Caller: work.Caller, Now: b.now, Stopped: !b.row.stoppedAt.IsZero(), NextCallAt: b.row.nextCallAt,
		}}
		return s.run(ctx, work)
	})
	if err != nil {
		return Progress{Claims: s.Claims}, fmt.Errorf("write to the ledger: %w", err)
	}
	return s.Progress, nil
}
