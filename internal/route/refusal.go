package route

import (
	"context"
	"fmt"
	"slices"
)

// refuse reports whether a message that cannot be published is given up. If not, it parks the route.
func (p *publisher) refuse(ctx context.Context, m *Message, why error) (dropped bool) {
	r := p.turn.route
	if r.Books != nil {
		err := p.turn.Retry(ctx, PartDelivery, func(ctx context.Context) (err error) {
			dropped, err = r.Books.Fail(ctx, m, why.Error())
			return err
		})
		if err != nil {
			return false
		}
	}
	if dropped || p.useSkip(m.Row) {
		p.turn.host.Log.Warn().Str("route", r.Name).Bool("skipped", !dropped).Msg("a message is not published: " + why.Error())
		m.Dropped = true
		r.Tracker.Dropped.Add(1)
		p.unpark(m)
		return true
	}
	if p.refused.CompareAndSwap(nil, m) {
		p.turn.Block(PartRefusal, fmt.Errorf("a message cannot be published: %w; the route is parked until it can, or until binlane route skip %s gives it up", why, r.Name),
			"row "+m.Row)
	}
	return false
}

func (p *publisher) unpark(m *Message) {
	if m != nil && p.refused.CompareAndSwap(m, nil) {
		p.turn.Block(PartRefusal, nil, "")
	}
}

func (p *publisher) useSkip(row string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.skips, row)
	if i >= 0 {
		p.skips = slices.Delete(p.skips, i, i+1)
	}
	return i >= 0
}

func (p *publisher) forgetSkips() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.skips = nil
}
