package check

import (
	"context"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/report/export"
)

// checkExports tries each job's destination, all at once, and delivers nothing.
func (r *run) checkExports(ctx context.Context) {
	reports := make([]report, len(r.Exports))
	var probing sync.WaitGroup
	for i, job := range r.Exports {
		probing.Go(func() {
			within(ctx, reachTimeout, func(ctx context.Context) { reports[i].checkDestination(ctx, job) })
			within(ctx, reachTimeout, func(ctx context.Context) { r.checkWitness(ctx, &reports[i], job) })
		})
	}
	probing.Wait()
	for _, one := range reports {
		r.findings = append(r.findings, one.findings...)
	}
}

func (r *report) checkDestination(ctx context.Context, job *export.Job) {
	const check = "export"
	found, err := job.Probe(ctx)
	switch {
	case err == nil:
		r.ok(check, "job "+job.Name+" goes to "+found)
	case export.Lasting(err):
		r.add(Finding{Check: check, Result: Wrong, Found: fmt.Sprintf("job %s cannot deliver: %v", job.Name, err)})
	default:
		r.add(Finding{Check: check, Result: Unchecked, Found: fmt.Sprintf("job %s: %v", job.Name, err), Fix: "start the receiver, or correct the job's out"})
	}
}

// checkWitness says nothing if Kafka does not, since the check of the pipeline's own group reports that.
func (r *run) checkWitness(ctx context.Context, into *report, job *export.Job) {
	if r.brokers == nil || !r.Kafka.Security.Identifies() {
		return
	}
	group := job.WitnessGroup(r.Group)
	if allowed, err := r.Kafka.Allowed(ctx, r.Topic.Name, group); err == nil && allowed.Group.Known() && allowed.Group.Lack(kmsg.ACLOperationRead) {
		into.add(Finding{
			Check: "acls", Result: Wrong, Found: fmt.Sprintf("the account lacks READ on group %s, without which job %s sends nothing", group, job.Name),
			Fix: allowCommand(r.Kafka, "group", group, kmsg.ACLOperationRead.String()),
		})
	}
}
