package faults

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/binlane/binlane/internal/dev/rig"
)

// pause ends early with ctx, which the caller's next step then notices.
func pause(ctx context.Context, length time.Duration) { _ = rig.Sleep(ctx, length) }

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}
