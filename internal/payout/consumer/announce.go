package consumer

import (
	"math/bits"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

// manyTries is when an entry that is put off is first warned of. It is again at each doubling.
const manyTries = 16

// announcer tells of the changes that this instance makes to the ledger.
type announcer struct {
	*Consumer
	successes, refusals signal
}

// announce logs a change that was committed, and wakes whoever has work from it.
// Ids are row values, so a line names the ledger's entry, which binlane list turns into them.
func (a *announcer) announce(change ledger.Change) {
	entry := change.Entry
	line := func(event *zerolog.Event) *zerolog.Event {
		return event.Uint64("entry", entry.Seq).Str("state", string(entry.State)).Str("reason", entry.Reason)
	}
	if a.Meter != nil && entry.State == transfer.StateSending && entry.Call == 1 {
		a.Meter.Started(entry.SentAt.Sub(entry.Move.At))
	}
	switch entry.Chore {
	case attempt.ChoreWriteSuccess:
		a.successes.send()
	case attempt.ChoreWriteRefusal:
		a.refusals.send()
	}
	switch inDoubt := entry.State == transfer.StateInDoubt; {
	case entry.Suspect && entry.Chore == attempt.ChoreDecide:
		line(a.Log.Warn()).Msg("a transfer may have been sent before binlane recover, and its user is held: find it with binlane list --state held,in_doubt, ask the executor, then run binlane resolve ID")
	case entry.State == transfer.StateHeld && entry.Chore == attempt.ChoreDecide:
		line(a.Log.Warn()).Msg("a transfer is held, and its user with it: find it with binlane list --state held, then run binlane retry ID or binlane exclude ID")
	case inDoubt && !a.Rules.Idempotent && a.Rules.Lookups.Enabled && change.From != transfer.StateInDoubt:
		line(a.Log.Warn()).Msg("a call is in doubt, and its user is held until a lookup settles it, or binlane resolve ID")
	case inDoubt && (entry.Chore == attempt.ChoreRepeat || entry.Chore == attempt.ChoreLookUp) && !entry.Doubted:
		line(a.Log.Info()).Msg("a call is in doubt, and will be repeated with the same key")
	case inDoubt && a.Rules.Idempotent && entry.Chore == attempt.ChoreDecide,
		inDoubt && !a.Rules.Idempotent && change.From != transfer.StateInDoubt:
		line(a.Log.Warn()).Msg("a call is in doubt, and its user is held: find it with binlane list --state in_doubt, ask the executor whether it paid, then run binlane resolve ID")
	case entry.Barred():
		line(a.Log.Warn()).Msg("a row is in the trigger status, but will not be sent: find it with binlane list --state skipped; unless it has succeeded, binlane retry ID sends it")
	case entry.State == transfer.StateSucceeded && change.From != entry.State && change.From.Ended():
		line(a.Log.Warn()).Msg("a transfer that had ended otherwise has turned out to be paid: find it with binlane list --state succeeded, and check its row's status")
	case entry.Blocked(), entry.Chore != attempt.ChoreAwait && !entry.Queued && entry.Tries >= manyTries && bits.OnesCount(uint(entry.Tries)) == 1:
		line(a.Log.Warn()).Msg("a transfer is put off, and its user waits with it: find it with binlane list --state waiting,in_doubt")
	default:
		line(a.Log.Debug()).Msg("an entry changed")
	}
}

func (c *Consumer) announceEntries(entered []*attempt.Entry) {
	if c.Meter != nil {
		c.Meter.Entered(len(entered))
	}
	for _, e := range entered {
		if e.User == "" {
			c.Log.Warn().Uint64("entry", e.Seq).Msg("skipped a transfer whose row has no usable user; it starts once the row has one")
		}
	}
}
