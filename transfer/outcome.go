package transfer

// Outcome is what one call to the executor came to.
type Outcome string

// The outcomes of a call.
const (
	// OutcomeSucceeded means that the money moved.
	OutcomeSucceeded Outcome = "succeeded"
	// OutcomeRejected is a definite no.
	OutcomeRejected Outcome = "rejected"
	// OutcomeDeferred means that the application booked the transfer for later.
	OutcomeDeferred Outcome = "deferred"
	// OutcomeAccepted means that the service has the transfer, and will finish it later.
	OutcomeAccepted Outcome = "accepted"
	// OutcomeNotExecuted means that this call certainly moved no money.
	OutcomeNotExecuted Outcome = "not_executed"
	// OutcomeUnknown means that this call may have moved money.
	OutcomeUnknown Outcome = "unknown"
)
