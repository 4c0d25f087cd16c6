package check

import (
	"context"

	"github.com/binlane/binlane/internal/payout/tenure"
	"github.com/binlane/binlane/internal/platform/connect"
)

// checkTenure looks for a pipeline that had the table before, with a state of its own.
func (r *run) checkTenure(ctx context.Context) {
	const check = "earlier_pipeline"
	if r.opened == nil || r.history.start == startUnknown {
		r.unchecked(check, "it needs the table and the state")
		return
	}
	if r.history.start == notBegun && !r.takesExisting {
		r.ok(check, "the first start sends nothing from before it")
		return
	}
	t := &tenure.Tenure{Name: r.Name, Identity: r.history.identity, Table: r.opened, State: r.stateDB}
	if r.brokers != nil {
		t.Kafka = r.Kafka
	}
	since, err := t.Accounted(ctx)
	if err == nil || absent(err) {
		err = t.Check(ctx, since, r.sourceDB, r.stateServer)
	}
	switch {
	case err == nil:
		r.ok(check, "no other pipeline that can be seen from here has had the table since this one did")
	case connect.Outage(err):
		r.unchecked(check, err.Error())
	default:
		r.failed(check, err)
	}
}
