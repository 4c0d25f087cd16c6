package diagnosis

import (
	"strings"

	"github.com/binlane/binlane/internal/payout/attempt"
)

// sentences has {} where a cause's detail goes.
var sentences = map[attempt.Code]string{
	attempt.CodeAnswer:        "{}",
	attempt.CodeLateAnswer:    "a late answer: {}",
	attempt.CodeRepeatRefused: "the repeat was refused, so the first call is still in doubt: {}",
	attempt.CodeLookup:        "a lookup: {}",

	attempt.CodeNoAnswer:       "no answer was recorded by the deadline",
	attempt.CodeSucceededSince: "an earlier call has succeeded since, so this one is not repeated",
	attempt.CodeBodyLost:       "the ledger has lost its call's body, so the call is not repeated",
	attempt.CodeDoubtTooOld:    "it has been in doubt for longer than executor.max_age",

	attempt.CodeFinal:           "its row reached a status of source.final",
	attempt.CodeAcceptedTooOld:  "the executor accepted it, and has not finished it within executor.max_age",
	attempt.CodeAcceptedUnclear: "the executor accepted it, and its lookup gives an answer that does not count",
	attempt.CodeFinalUnclear:    "the executor accepted it after a doubt, and its row's status of source.final.rejected may be from before that",

	attempt.CodeResolved:     "resolved by an operator",
	attempt.CodeRetried:      "retried by an operator",
	attempt.CodeExcluded:     "excluded by an operator",
	attempt.CodeSuspect:      "it " + Suspect + ": ask the executor, then run binlane resolve",
	attempt.CodeSeenRecovery: "its row was in the trigger or the claimed status at binlane recover",
	attempt.CodeExisting:     "it was in the trigger status at the first start, and source.existing is exclude",

	attempt.CodeLocked:        "the row is locked by another transaction",
	attempt.CodeBlocked:       "writeback.claimed waits for a lock that another transaction holds, on an index of the table or on what its triggers use",
	attempt.CodeUnreadable:    "its row could not be read",
	attempt.CodeOpenElsewhere: "the transfer has an open attempt in its former user's lane",
	attempt.CodeUnnamable:     "its id cannot be written exactly in SQL, so its row cannot be checked",
	attempt.CodeMarkChanged:   "writeback.claimed changed after its row was marked: set the row back to the trigger status",
	attempt.CodeNewRow: "its id belonged to an earlier transfer, and this row seems to be a new one: " +
		"binlane retry ID pays it under a new key, and binlane exclude ID does not",
	attempt.CodeSharedID: "two rows have its id: give one of them another id, or delete it; " +
		"then binlane retry ID sends the row that is left, and binlane exclude ID does not",
	attempt.CodeTooOld:      "it is older than executor.max_age",
	attempt.CodeNoUser:      "the row has no usable user",
	attempt.CodeGone:        "the row is gone",
	attempt.CodeLeft:        "the row left the trigger status",
	attempt.CodeChangedUser: "the row changed user",
	attempt.CodeUnwanted:    "the row does not meet source.where",
	attempt.CodeMovedAgain:  "the row moved again, and goes in that move's turn",
	attempt.CodeIDTaken:     "a new row has taken its id",
	attempt.CodeNoCall:      "no call can be made from the row: {}",
	attempt.CodeBarred:      "the transfer may not start again: it is {}",

	attempt.CodeEarlierRow:     "{}, which may be about an earlier row with this id, since executor.lookup has no {key}",
	attempt.CodeEarlierAttempt: "{}, which may be about an earlier attempt, since executor.lookup has no {key}",
	attempt.CodeUnproven:       "{}, which counts once executor.lookup has recognised a key that is known to be paid; if there is one, correct its url and outcomes",
	attempt.CodeForgottenCall:  "{}, but a call that the ledger has forgotten may have paid",
	attempt.CodeNeverSettles:   "{}, which counts only with executor.lookup.settle_after",
	attempt.CodeUnsettled:      "{}, which counts once executor.lookup.settle_after has passed",
	attempt.CodeWasAccepted:    "{}, which does not count for a call that was accepted",
	attempt.CodePastMaxAge:     "{}, which does not count past executor.max_age",
}

// Reason words why an entry is in its state. It returns "" for the zero Reason.
func Reason(r attempt.Reason) string {
	if r.Lookup.Code == "" {
		return sentence(r.Cause)
	}
	return sentence(r.Cause) + "; the latest lookup: " + sentence(r.Lookup)
}

func sentence(c attempt.Cause) string { return strings.Replace(sentences[c.Code], "{}", c.Detail, 1) }
