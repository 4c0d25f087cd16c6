package beat

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestPollsFallTogetherAndNeverWaitLonger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := <-Next(time.Second)
		for i, work := range []time.Duration{0, time.Millisecond, 999 * time.Millisecond} {
			time.Sleep(work)
			if got, want := (<-Next(time.Second)).Sub(start), time.Duration(i+1)*time.Second; got != want {
				t.Errorf("after %v of work the beat came at %v, want %v", work, got, want)
			}
		}
	})
}
