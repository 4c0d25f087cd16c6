package outbox

import (
	"context"
	"sync"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/route"
)

func (o *outbox) Reread(ctx context.Context, runner *route.Runner) (route.Reading, error) {
	o.ahead = sync.OnceValue(func() *ahead { return o.lookAhead(ctx, runner, false) }) // only a replay asks
	r := &reader{outbox: o, runner: runner}
	return route.Reading{Commit: func(tx *cdc.Transaction) error { return r.commit(ctx, tx) }}, route.Briefly(ctx, r.fits)
}
