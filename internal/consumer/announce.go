package consumer

import (
	"context"
	"fmt"
	"math/bits"
	"time"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/internal/ledger"
	"github.com/binlane/binlane/transfer"
)

const (
	// manyTries is when an entry that is put off is first warned of. It is again at each doubling.
	manyTries   = 16
	heldPoll    = 2 * time.Second
	mostCounted = 1000
)

// announce logs a change that was committed, and wakes whoever has work from it.
// Ids are row values, so a line names the ledger's entry, which binlane list turns into them.
func (e *engine) announce(change ledger.Change) {
	entry := change.Entry
	line := func(event *zerolog.Event) *zerolog.Event {
		return event.Uint64("entry", entry.Seq).Str("state", string(entry.State)).Str("reason", entry.Reason)
	}
	switch entry.Chore {
	case attempt.ChoreWriteSuccess:
		e.successes.send()
	case attempt.ChoreWriteRefusal:
		e.refusals.send()
	}
	switch inDoubt := entry.State == transfer.StateInDoubt; {
	case entry.State == transfer.StateHeld:
		line(e.Log.Warn()).Msg("a transfer is held, and its user with it: find it with binlane list --state held, then run binlane retry ID or binlane exclude ID")
	case inDoubt && e.Rules.Idempotent && entry.Chore == attempt.ChoreCall && !entry.Doubted:
		line(e.Log.Info()).Msg("a call is in doubt, and will be repeated with the same key")
	case inDoubt && e.Rules.Idempotent && entry.Chore == attempt.ChoreDecide,
		inDoubt && !e.Rules.Idempotent && change.From != transfer.StateInDoubt:
		line(e.Log.Warn()).Msg("a call is in doubt, and its user is held: find it with binlane list --state in_doubt, ask the executor whether it paid, then run binlane resolve ID")
	case entry.Barred():
		line(e.Log.Warn()).Msg("a row is in the trigger status, but will not be sent: find it with binlane list --state skipped; unless it has succeeded, binlane retry ID sends it")
	case entry.State == transfer.StateSucceeded && change.From != entry.State && change.From.Ended():
		line(e.Log.Warn()).Msg("a transfer that had ended otherwise has turned out to be paid: find it with binlane list --state succeeded, and check its row's status")
	case entry.Blocked(), entry.Chore == attempt.ChoreCall && entry.Tries >= manyTries && bits.OnesCount(uint(entry.Tries)) == 1:
		line(e.Log.Warn()).Msg("a transfer is put off, and its user waits with it: find it with binlane list --state waiting,in_doubt")
	default:
		line(e.Log.Debug()).Msg("an entry changed")
	}
}

// watchHeld keeps a warning up while lanes are held. The line that announced one may have been lost in a crash.
func (c *Consumer) watchHeld(ctx context.Context, owned *ownership) {
	for pause(ctx, heldPoll) {
		query, cancel := context.WithTimeout(ctx, queryTimeout)
		held, err := c.Ledger.Chores(query, attempt.ChoreDecide, owned.list(), mostCounted)
		cancel()
		count := fmt.Sprint(len(held))
		if len(held) == mostCounted {
			count += " or more"
		}
		if len(held) > 0 {
			c.Health.Warn("held", fmt.Errorf("users that wait for an operator: %s; see binlane list --state in_doubt,held", count))
		} else if err == nil { // the lanes check reports a ledger that fails
			c.Health.Warn("held", nil)
		}
	}
}
