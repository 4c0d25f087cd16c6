package executor

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/platform/httpclient"
	"github.com/binlane/binlane/transfer"
)

// overrunAfter is how long a handler may take to notice that its context has ended.
const overrunAfter = time.Second

// HandlerFunc executes a transfer. The answer is read as the body of a service's would be, and may be nil.
type HandlerFunc func(ctx context.Context, v Values) (outcome transfer.Outcome, answer []byte, err error)

// Handler is a Go function in an Executor's place. It is safe for concurrent use.
type Handler struct {
	handle HandlerFunc
	kept   []keptPath

	mu       sync.Mutex
	overruns int
	tell     func(overruns int)
}

// NewHandler takes only Keep from config. It calls tell whenever the count of calls that outlive their context changes.
func NewHandler(config Config, handle HandlerFunc, tell func(overruns int)) (*Handler, error) {
	kept, err := parseKept(config.Keep, nil)
	return &Handler{handle: handle, kept: kept, tell: tell}, err
}

// Body returns the default body. The function does not get it, but it shows in a trace, and a change to it makes a new key.
func (h *Handler) Body(v Values) ([]byte, error) {
	row, err := v.Compact()
	if err != nil {
		return nil, err
	}
	return defaultBody(make([]byte, 0, len(row.Fields)+bodyAllowance), row)
}

// LookUp knows nothing: a function cannot be asked about a call.
func (h *Handler) LookUp(context.Context, Values) Answer {
	return Answer{Outcome: transfer.OutcomeUnknown, Cause: "a handler has no lookup"}
}

// Call returns only when the function has, even long after ctx. So its slot stays taken, and a late success is heard.
func (h *Handler) Call(ctx context.Context, v Values, _ []byte) Answer {
	v.Fields = bytes.Clone(v.Fields) // the function may keep or change them
	ended := make(chan Answer, 1)
	go h.run(ctx, v, ended)
	select {
	case a := <-ended:
		return a
	case <-ctx.Done():
	}
	select {
	case a := <-ended:
		return a
	case <-time.After(overrunAfter):
	}
	h.countOverrun(1)
	defer h.countOverrun(-1)
	return <-ended
}

func (h *Handler) countOverrun(change int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.overruns += change
	h.tell(h.overruns)
}

// run needs a goroutine of its own, which the function may end.
func (h *Handler) run(ctx context.Context, v Values, ended chan<- Answer) {
	a := Answer{Outcome: transfer.OutcomeUnknown, Cause: "the handler ended its goroutine"}
	defer func() {
		if value := recover(); value != nil {
			a.Cause = fmt.Sprintf("the handler panicked with a %T at %s", value, panicSite())
		}
		a.Handled = true
		ended <- a
	}()
	outcome, body, err := h.handle(ctx, v)
	a.Outcome, a.Cause = judgeHandler(outcome, err, ctx.Err() != nil)
	a.Body = secrets(nil).excerpt(body)
	a.Result = result(h.kept, &document{Answer: httpclient.Answer{Body: body}}, a.Outcome, nil, nil, nil)
}

// judgeHandler quotes nothing that the function made, since that may hold a row's values.
func judgeHandler(outcome transfer.Outcome, err error, late bool) (_ transfer.Outcome, cause string) {
	cause = "the handler returned " + string(outcome)
	switch {
	case err != nil && late:
		return transfer.OutcomeUnknown, fmt.Sprintf("the handler returned an error, a %T, after executor.timeout", err)
	case err != nil:
		return transfer.OutcomeUnknown, fmt.Sprintf("the handler returned an error, a %T", err)
	case outcome != transfer.OutcomeUnknown && !slices.Contains(Outcomes, outcome):
		return transfer.OutcomeUnknown, "the handler returned something that is no outcome"
	case late && outcome != transfer.OutcomeSucceeded && outcome != transfer.OutcomeAccepted:
		// It may only have given up on a request that is still under way.
		return transfer.OutcomeUnknown, cause + " after executor.timeout, too late to be believed"
	}
	return outcome, cause
}

// panicSite is for a deferred function to call. It is no stack trace, because that shows arguments.
func panicSite() string {
	const own = 3 // runtime.Callers, this function, and the deferred one
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(own, callers)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/") {
			return fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		}
	}
}
