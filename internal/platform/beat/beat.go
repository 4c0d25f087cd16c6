// Package beat lets a process's polls fall together. An idle process spends more
// on waking up than on what it then does.
package beat

import (
	"math/rand/v2"
	"time"
)

// phase keeps the beats of two processes apart.
var phase = rand.N(time.Hour)

// Next is like time.After, but fires at the end of the present period, which all callers share.
// That is never later, and can be at once, so it is no pause before trying again.
func Next(period time.Duration) <-chan time.Time {
	return time.After(time.Until(After(time.Now(), period)))
}

// After returns the end of the period that at lies in.
func After(at time.Time, period time.Duration) time.Time {
	return at.Add(period - (time.Duration(at.UnixNano())+phase)%period)
}
