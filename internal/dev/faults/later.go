package faults

import (
	"fmt"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
)

// A bank that finishes later also closes for a while in each period, and its tokens expire.
const (
	windowPeriod = 20 * time.Second
	// windowLength outlasts a call that began just before it.
	windowLength = callTimeout + time.Second
	// mostWindows is as many as a configuration may have.
	mostWindows = 256
	tokenLife   = 4 * time.Second
)

// windows are those of executor.closed. The zero value is none.
type windows struct{ first time.Time }

func windowsFrom(now time.Time) windows {
	return windows{now.UTC().Truncate(time.Second).Add(windowPeriod)}
}

// keys returns those of the executor's section for such a bank.
func (w windows) keys() string {
	each := make([]string, mostWindows)
	for i := range each {
		from := w.first.Add(time.Duration(i) * windowPeriod)
		each[i] = fmt.Sprintf("{from: %q, until: %q, time_zone: UTC}", from.Format(time.TimeOnly), from.Add(windowLength).Format(time.TimeOnly))
	}
	return fmt.Sprintf(`closed: [%s], oauth2: {token_url: "${TOKEN_URL}", client_id: %s, client_secret: %s}`, strings.Join(each, ",\n  "), bank.ClientID, bank.ClientSecret)
}

// passed counts the windows that had ended by a time.
func (w windows) passed(at time.Time) int {
	if w.first.IsZero() {
		return 0
	}
	return min(mostWindows, int((at.Sub(w.first)+windowPeriod-windowLength)/windowPeriod))
}

// breaches counts the calls that reached the bank so far into a window that they cannot have begun before it.
func (w windows) breaches(calls []bank.Entry) (count int) {
	for _, call := range calls {
		since := call.At.Sub(w.first)
		into := since % windowPeriod
		if !w.first.IsZero() && since < mostWindows*windowPeriod && into > callTimeout && into < windowLength {
			count++
		}
	}
	return count
}
