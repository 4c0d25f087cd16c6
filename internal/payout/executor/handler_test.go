package executor_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/transfer"
)

func TestOnlyAHandlersClearWordInTimeEndsACall(t *testing.T) {
	const value = "110-234-567890"
	after := func(wait time.Duration, outcome transfer.Outcome) func() (transfer.Outcome, error) {
		return func() (transfer.Outcome, error) {
			time.Sleep(wait)
			return outcome, nil
		}
	}
	for cause, c := range map[string]struct {
		handle   func() (transfer.Outcome, error)
		want     transfer.Outcome
		overruns string
	}{
		"returned rejected":     {handle: after(0, transfer.OutcomeRejected), want: transfer.OutcomeRejected},
		"returned not_executed": {handle: after(0, transfer.OutcomeNotExecuted), want: transfer.OutcomeNotExecuted},
		"returned unknown":      {handle: after(0, transfer.OutcomeUnknown)},
		"is no outcome":         {handle: after(0, value)},
		"that is no outcome":    {handle: after(0, "")},
		"returned succeeded":    {handle: after(time.Hour, transfer.OutcomeSucceeded), want: transfer.OutcomeSucceeded, overruns: "10"},
		"too late":              {handle: after(time.Minute+time.Millisecond, transfer.OutcomeNotExecuted)},
		"an error, a *errors.":  {handle: func() (transfer.Outcome, error) { return transfer.OutcomeSucceeded, errors.New(value) }},

		"a string at handler_test.go:": {handle: func() (transfer.Outcome, error) { panic(value) }},
		"Error at handler_test.go:":    {handle: func() (transfer.Outcome, error) { return []transfer.Outcome{""}[len(t.Name())], nil }},
		"ended its goroutine": {handle: func() (transfer.Outcome, error) {
			runtime.Goexit()
			return transfer.OutcomeSucceeded, nil
		}},
	} {
		synctest.Test(t, func(t *testing.T) {
			overruns := ""
			handler, err := executor.NewHandler(executor.Config{}, func(context.Context, executor.Values) (transfer.Outcome, []byte, error) {
				outcome, err := c.handle()
				return outcome, nil, err
			}, func(count int) { overruns += fmt.Sprint(count) })
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			a := handler.Call(ctx, executor.Values{}, nil)
			if a.Outcome != cmp.Or(c.want, transfer.OutcomeUnknown) || !strings.Contains(a.Cause, cause) || strings.Contains(a.Cause, value) || overruns != c.overruns {
				t.Errorf("%s: the answer is %+v, with the overruns %q", cause, a, overruns)
			}
		})
	}
}
