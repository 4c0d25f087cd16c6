package attempt

// Code says why an entry is in its state. Codes are stored, so none is ever changed. Package diagnosis words them.
type Code string

// The codes that come from the executor. The detail is the answer's cause.
const (
	CodeAnswer        Code = "answer"
	CodeLateAnswer    Code = "late_answer"
	CodeRepeatRefused Code = "repeat_refused"
	CodeLookup        Code = "lookup"
)

// The codes of a doubt.
const (
	CodeNoAnswer       Code = "no_answer"
	CodeSucceededSince Code = "succeeded_since"
	CodeBodyLost       Code = "body_lost"
	CodeDoubtTooOld    Code = "doubt_too_old"
)

// The codes of a call that was accepted.
const (
	CodeFinal           Code = "final"
	CodeAcceptedTooOld  Code = "accepted_too_old"
	CodeAcceptedUnclear Code = "accepted_unclear"
	CodeFinalUnclear    Code = "final_unclear"
)

// The codes of a decision, a recovery and a first start.
const (
	CodeResolved     Code = "resolved"
	CodeRetried      Code = "retried"
	CodeExcluded     Code = "excluded"
	CodeSuspect      Code = "suspect"
	CodeSeenRecovery Code = "seen_recovery"
	CodeExisting     Code = "existing"
)

// The codes of a turn that made no call.
const (
	CodeLocked        Code = "locked"
	CodeBlocked       Code = "blocked"
	CodeUnreadable    Code = "unreadable"
	CodeOpenElsewhere Code = "open_elsewhere"
	CodeUnnamable     Code = "unnamable"
	CodeSharedID      Code = "shared_id"
	CodeMarkChanged   Code = "mark_changed"
	CodeNewRow        Code = "new_row"
	CodeTooOld        Code = "too_old"
	CodeNoUser        Code = "no_user"
	CodeGone          Code = "gone"
	CodeLeft          Code = "left"
	CodeChangedUser   Code = "changed_user"
	CodeUnwanted      Code = "unwanted"
	CodeMovedAgain    Code = "moved_again"
	CodeIDTaken       Code = "id_taken"
	// CodeNoCall has the error as its detail, and CodeBarred the state of the entry that is in the way.
	CodeNoCall Code = "no_call"
	CodeBarred Code = "barred"
)

// The codes of a lookup that ended no doubt. The detail is what it said. CodeAnswer is one too.
const (
	CodeEarlierRow     Code = "earlier_row"
	CodeEarlierAttempt Code = "earlier_attempt"
	CodeUnproven       Code = "unproven"
	CodeForgottenCall  Code = "forgotten_call"
	CodeNeverSettles   Code = "never_settles"
	CodeUnsettled      Code = "unsettled"
	CodePastMaxAge     Code = "past_max_age"
	CodeWasAccepted    Code = "was_accepted"
)

// Cause is a code and its detail, which no rule reads and which holds no row value.
type Cause struct {
	Code   Code
	Detail string
}

// Reason explains an entry's state. The zero Reason is none.
type Reason struct {
	Cause
	// Lookup says why the latest lookup did not end the doubt.
	Lookup Cause
}

// Because returns the reason that is only a code.
func Because(code Code) Reason { return detailed(code, "") }

func detailed(code Code, detail string) Reason { return Reason{Cause: Cause{code, detail}} }

// ByOperator reports whether the reason is a decision.
func (r Reason) ByOperator() bool {
	return r.Code == CodeResolved || r.Code == CodeRetried || r.Code == CodeExcluded
}

// Barred reports whether e was skipped though its row asked for a call.
func (e *Entry) Barred() bool { return e.Reason.Code == CodeBarred }

// Blocked reports whether e is put off because its mark could not be written.
func (e *Entry) Blocked() bool { return e.Reason.Code == CodeBlocked && !e.Marked }
