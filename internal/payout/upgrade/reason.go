package upgrade

import (
	"strings"

	"github.com/binlane/binlane/internal/payout/attempt"
)

// The texts here are those that the release 42b3e96 stored. They stay, however the codes come to be worded.

const (
	lookupPrefix = "a lookup: "
	lookupNote   = "; the latest lookup: "
)

var wholeReasons = map[string]attempt.Code{
	"": "",

	"no answer was recorded by the deadline":                           attempt.CodeNoAnswer,
	"an earlier call has succeeded since, so this one is not repeated": attempt.CodeSucceededSince,
	"it has been in doubt for longer than executor.max_age":            attempt.CodeDoubtTooOld,

	"resolved by an operator": attempt.CodeResolved,
	"retried by an operator":  attempt.CodeRetried,
	"excluded by an operator": attempt.CodeExcluded,

	"it may have been sent while the ledger lost writes: ask the executor, then run binlane resolve": attempt.CodeSuspect,
	"its row was in the trigger or the claimed status at binlane recover":                            attempt.CodeSeenRecovery,
	"it was in the trigger status at the first start, and source.existing is exclude":                attempt.CodeExisting,

	"writeback.claimed waits for a lock that another transaction holds, on an index of the table or on what its triggers use": attempt.CodeBlocked,

	"writeback.claimed changed after its row was marked: set the row back to the trigger status": attempt.CodeMarkChanged,
	"its id cannot be written exactly in SQL, so its row cannot be checked":                      attempt.CodeUnnamable,

	"the row is locked by another transaction":                   attempt.CodeLocked,
	"the transfer has an open attempt in its former user's lane": attempt.CodeOpenElsewhere,
	"it is older than executor.max_age":                          attempt.CodeTooOld,
	"the row has no usable user":                                 attempt.CodeNoUser,
	"the row is gone":                                            attempt.CodeGone,
	"the row left the trigger status":                            attempt.CodeLeft,
	"the row changed user":                                       attempt.CodeChangedUser,
	"the row moved again, and goes in that move's turn":          attempt.CodeMovedAgain,
}

// beginnings come before a detail.
var beginnings = map[string]attempt.Code{
	lookupPrefix:                               attempt.CodeLookup,
	"a late answer: ":                          attempt.CodeLateAnswer,
	"no call can be made from the row: ":       attempt.CodeNoCall,
	"the transfer may not start again: it is ": attempt.CodeBarred,

	"the repeat was refused, so the first call is still in doubt: ": attempt.CodeRepeatRefused,
}

// objections come after what a lookup said.
var objections = map[string]attempt.Code{
	", but a call that the ledger has forgotten may have paid":                    attempt.CodeForgottenCall,
	", which may be about an earlier attempt, since executor.lookup has no {key}": attempt.CodeEarlierAttempt,
	", which counts only with executor.lookup.settle_after":                       attempt.CodeNeverSettles,
	", which counts once executor.lookup.settle_after has passed":                 attempt.CodeUnsettled,
	", which does not count past executor.max_age":                                attempt.CodePastMaxAge,
}

// reasonOf takes any text that it does not know for the cause of an answer.
func reasonOf(text string) attempt.Reason {
	own, objection, lookedUp := strings.Cut(text, lookupNote)
	reason := attempt.Reason{Cause: causeOf(own)}
	if lookedUp {
		reason.Lookup = cut(objection, objections, strings.CutSuffix)
	}
	return reason
}

func causeOf(text string) attempt.Cause {
	if code, known := wholeReasons[text]; known {
		return attempt.Cause{Code: code}
	}
	return cut(text, beginnings, strings.CutPrefix)
}

func cut(text string, codes map[string]attempt.Code, remove func(text, part string) (string, bool)) attempt.Cause {
	for part, code := range codes {
		if detail, found := remove(text, part); found {
			return attempt.Cause{Code: code, Detail: detail}
		}
	}
	return attempt.Cause{Code: attempt.CodeAnswer, Detail: text}
}
