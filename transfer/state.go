package transfer

// State is where one entry of the ledger stands.
type State string

// The states. The first five keep the user's later transfers waiting.
const (
	// StateWaiting means that no call is open, and none has moved money.
	StateWaiting State = "waiting"
	// StateSending means that a call was claimed, and may be on its way.
	StateSending State = "sending"
	// StateAccepted means that the service has the transfer, and has yet to finish it.
	StateAccepted State = "accepted"
	// StateInDoubt means that a call may have moved money.
	StateInDoubt State = "in_doubt"
	// StateHeld means that nothing is sent until an operator decides.
	StateHeld State = "held"
	// StateSucceeded is final for the transfer, for ever.
	StateSucceeded State = "succeeded"
	// StateRejected is the executor's definite no.
	StateRejected State = "rejected"
	// StateDeferred means that the application booked the transfer for later.
	StateDeferred State = "deferred"
	// StateSkipped means that the row no longer asked for a call, or might not have another.
	StateSkipped State = "skipped"
	// StateExcluded is an operator's decision that the transfer is not to be sent.
	StateExcluded State = "excluded"
)

// Open reports whether a call may have moved money without its outcome being known.
func (s State) Open() bool { return s == StateSending || s == StateAccepted || s == StateInDoubt }

// Ended reports whether the lane has moved on.
func (s State) Ended() bool { return !s.Open() && s != StateWaiting && s != StateHeld }
