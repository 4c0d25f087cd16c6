package rig

import (
	"context"
	"strings"
	"testing"
	"time"
)

func TestAWaitEndsWhenProgressDoes(t *testing.T) {
	ctx, stop := WhileProgress(t.Context(), 50*time.Millisecond, func() int { return 7 })
	defer stop(nil)
	err := Persist(ctx, "the last transfers", func() error { return context.DeadlineExceeded })
	if want := "waiting for the last transfers: no progress for 50ms; the last try"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}
