package pipeline

import (
	"bytes"
	"context"
	"sync/atomic"

	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/transfer"
)

type answerKey struct{}

// SetAnswer gives the call whose context is ctx an answer, as an HTTP service's body would. It is {answer} in
// writeback.set, and if it is JSON or XML its parts are {answer.PATH}. The ledger keeps its first 2 KB for binlane trace.
//
// The last one before the handler returns counts. With any other context, as in a handler's own test, it does nothing.
func SetAnswer(ctx context.Context, answer []byte) {
	if kept, ok := ctx.Value(answerKey{}).(*atomic.Pointer[[]byte]); ok {
		kept.Store(new(bytes.Clone(answer)))
	}
}

// within returns h as the executor calls it, with the values of the program's context.
func (h Handler) within(program context.Context) executor.HandlerFunc {
	lasting := context.WithoutCancel(program)
	return func(call context.Context, v executor.Values) (transfer.Outcome, []byte, error) {
		var answer atomic.Pointer[[]byte]
		answer.Store(new([]byte))
		ctx := callContext{call, context.WithValue(lasting, answerKey{}, &answer)}
		outcome, err := h(ctx, Call{ID: v.ID, User: v.User, Key: v.Key, Fields: v.Fields})
		return outcome, *answer.Load(), err
	}
}

// callContext ends with a call's own context, and has the values of another too.
type callContext struct {
	context.Context
	values context.Context
}

func (c callContext) Value(key any) any {
	if value := c.Context.Value(key); value != nil {
		return value
	}
	return c.values.Value(key)
}
