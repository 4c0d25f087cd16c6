package check

import (
	"context"
	"errors"

	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/outbox"
)

// checkOpening asks of an outbox that has not begun what its first start would.
func (u *routeRun) checkOpening(ctx context.Context, hasState bool) {
	const check = "existing"
	if !u.fits {
		u.unchecked(check, "it needs the columns")
		return
	}
	r := u.run
	host := &route.Host{Pipeline: r.Name, Server: r.SourceDSN, Source: r.sourceDB}
	if hasState {
		host.State = r.stateDB
	}
	for _, o := range r.Outboxes {
		host.Routes = append(host.Routes, &route.Route{Spec: o.Spec})
	}
	opening, err := host.Plan(ctx, u.Route)
	undecided, asks := errors.AsType[outbox.Undecided](err)
	switch {
	case asks:
		u.add(Finding{Check: check, Result: Wrong, Found: undecided.Found, Needed: "a choice", Fix: outbox.Choices})
	case err != nil:
		u.failed(check, err)
	case opening.From != nil && opening.From.Name == u.Name:
		u.ok(check, "the first start publishes the table's messages, and those that came since it was first asked to start")
	case opening.From != nil:
		u.ok(check, "the first start publishes the table's messages, and goes on in the binlog where the former outbox "+opening.From.Name+" was")
	case opening.Sweeps:
		u.ok(check, "the first start publishes the messages that are there then")
	default:
		u.ok(check, "the first start leaves out the messages that are there then")
	}
}
