package consumer

import (
	"math/bits"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

// manyTries is when an entry that is put off is first warned of. It is again at each doubling.
const manyTries = 16

// announce logs a step that was committed, and wakes whoever has work from it.
func (c *Consumer) announce(s machine.Step) {
	entered := 0
	for _, change := range s.Changes {
		entry, was := change.Entry, change.Was
		if was == nil {
			was = &attempt.Entry{State: transfer.StateWaiting}
			entered++
		}
		if c.Meter != nil && entry.Call == 1 && was.Call == 0 {
			c.Meter.Started(entry.SentAt.Sub(entry.Move.At))
		}
		switch entry.Chore {
		case attempt.ChoreWriteSuccess:
			c.successes.send()
		case attempt.ChoreWriteRefusal:
			c.refusals.send()
		}
		if entry.State != was.State || !entry.State.Ended() && (entry.Chore != was.Chore || entry.Tries != was.Tries) {
			c.log(entry, was.State)
		}
	}
	if c.Meter != nil && entered > 0 {
		c.Meter.Entered(entered)
	}
}

// log names the ledger's entry, since ids are row values. binlane list turns it into them.
func (c *Consumer) log(entry *attempt.Entry, from transfer.State) {
	line := func(event *zerolog.Event) *zerolog.Event {
		if !event.Enabled() {
			return event
		}
		return event.Uint64("entry", entry.Seq).Str("state", string(entry.State)).Str("reason", diagnosis.Reason(entry.Reason))
	}
	switch inDoubt := entry.State == transfer.StateInDoubt; {
	case entry.Reason.Code == attempt.CodeNoUser:
		line(c.Log.Warn()).Msg("skipped a transfer whose row has no usable user; it starts once the row has one")
	case entry.State == transfer.StateAccepted:
		line(c.Log.Debug()).Msg("the executor has accepted a call")
	case inDoubt && entry.Accepted && from != transfer.StateInDoubt:
		line(c.Log.Warn()).Msg("a call that was accepted is in doubt, and its user is held: find it with binlane list --state in_doubt, ask the executor whether it paid, then run binlane resolve ID")
	case inDoubt && entry.Accepted:
		line(c.Log.Debug()).Msg("an entry changed")
	case entry.Reason.Code == attempt.CodeLookup && from == transfer.StateInDoubt:
		line(c.Log.Info()).Msg("a lookup has settled a call in doubt")
	case entry.Suspect && entry.Chore == attempt.ChoreDecide:
		line(c.Log.Warn()).Msg("a transfer may have been sent before binlane recover, and its user is held: find it with binlane list --state held,in_doubt, ask the executor, then run binlane resolve ID")
	case entry.State == transfer.StateHeld && entry.Chore == attempt.ChoreDecide:
		line(c.Log.Warn()).Msg("a transfer is held, and its user with it: find it with binlane list --state held, then run binlane retry ID or binlane exclude ID")
	case inDoubt && !c.Rules.Idempotent && c.Rules.Lookups.Enabled && from != transfer.StateInDoubt:
		line(c.Log.Warn()).Msg("a call is in doubt, and its user is held until a lookup settles it, or binlane resolve ID")
	case inDoubt && (entry.Chore == attempt.ChoreRepeat || entry.Chore == attempt.ChoreLookUp) && !entry.Doubted:
		line(c.Log.Info()).Msg("a call is in doubt, and will be repeated with the same key")
	case inDoubt && c.Rules.Idempotent && entry.Chore == attempt.ChoreDecide,
		inDoubt && !c.Rules.Idempotent && from != transfer.StateInDoubt:
		line(c.Log.Warn()).Msg("a call is in doubt, and its user is held: find it with binlane list --state in_doubt, ask the executor whether it paid, then run binlane resolve ID")
	case entry.Barred():
		line(c.Log.Warn()).Msg("a row is in the trigger status, but will not be sent: find it with binlane list --state skipped; unless it has succeeded, binlane retry ID sends it")
	case entry.State == transfer.StateSucceeded && from != entry.State && from.Ended():
		line(c.Log.Warn()).Msg("a transfer that had ended otherwise has turned out to be paid: find it with binlane list --state succeeded, and check its row's status")
	case entry.Blocked(), entry.Chore != attempt.ChoreAwait && entry.Chore != attempt.ChoreDecide && !entry.Queued && entry.Tries >= manyTries && bits.OnesCount(uint(entry.Tries)) == 1:
		line(c.Log.Warn()).Msg("a transfer is put off, and its user waits with it: find it with binlane list --state waiting,in_doubt")
	default:
		line(c.Log.Debug()).Msg("an entry changed")
	}
}
