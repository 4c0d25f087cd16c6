package bank

import (
	"net/http"
	"time"
)

// A verdict is what becomes of the money.
type verdict int

const (
	paid verdict = iota
	rejected
	deferred
	refused
)

// A delivery is what becomes of the answer.
type delivery int

const (
	sent delivery = iota
	dropped
	hung
)

// Action is what the bank does with a call. The zero value is [Pay].
type Action struct {
	verdict    verdict
	delivery   delivery
	refusal    int // the HTTP status, if refused
	retryAfter time.Duration
	job        string // if the bank finishes the call later
}

// Pay pays, and answers 200 {"result":"paid"}.
func Pay() Action { return Action{} }

// Reject pays nothing, and answers 200 {"result":"rejected"}.
func Reject() Action { return Action{verdict: rejected} }

// Defer pays nothing, and answers 200 {"result":"deferred"}.
func Defer() Action { return Action{verdict: deferred} }

// Refuse pays nothing, and answers with the given HTTP status.
func Refuse(status int) Action { return RefuseFor(status, 0) }

// RefuseFor is [Refuse] with a Retry-After header, rounded up to whole seconds.
func RefuseFor(status int, retryAfter time.Duration) Action {
	return Action{verdict: refused, refusal: status, retryAfter: retryAfter}
}

// PayAndDrop pays, then closes the connection without an answer.
func PayAndDrop() Action { return Action{delivery: dropped} }

// PayAndHang pays, then says nothing until the caller leaves.
func PayAndHang() Action { return Action{delivery: hung} }

// Drop pays nothing, and closes the connection without an answer. The history has
// the call as refused with 503.
func Drop() Action {
	return Action{verdict: refused, refusal: http.StatusServiceUnavailable, delivery: dropped}
}

// Hang is [Drop], but says nothing until the caller leaves.
func Hang() Action {
	return Action{verdict: refused, refusal: http.StatusServiceUnavailable, delivery: hung}
}

func (a Action) status() int {
	if a.verdict == refused {
		return a.refusal
	}
	if a.job != "" {
		return http.StatusAccepted
	}
	return http.StatusOK
}
