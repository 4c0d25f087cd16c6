package consumer

import (
	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/internal/ledger"
	"github.com/binlane/binlane/transfer"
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
	case inDoubt && e.Rules.Idempotent && entry.Chore == attempt.ChoreNone,
		inDoubt && !e.Rules.Idempotent && change.From != transfer.StateInDoubt:
		line(e.Log.Warn()).Msg("a call is in doubt, and its user is held: find it with binlane list --state in_doubt, ask the executor whether it paid, then run binlane resolve ID")
	default:
		line(e.Log.Debug()).Msg("an entry changed")
	}
}
