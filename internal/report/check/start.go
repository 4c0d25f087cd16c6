package check

import (
	"context"
	"errors"
	"fmt"

	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Before a start, binlane makes the same checks, and refuses what they call wrong. It leaves out
// what a running process reports and outlives: a gap, a lost topic, and the routes beside transfers.
// What the first start decides, and whose the table is, the start finds out by doing it.
//
// Each of these functions returns nil, an outage that may pass, or all that is wrong.

// StartOnMySQL judges the source server, the table, and the state's server.
func StartOnMySQL(ctx context.Context, p Pipeline) error {
	r := &run{Pipeline: p, starting: true}
	if err := r.connect(); err != nil {
		return err
	}
	defer r.close()
	var unreached error
	r.server, unreached = dbserver.Inspect(ctx, r.sourceDB)
	r.checkSource(ctx, unreached)
	if unreached == nil {
		r.checkStateSession(ctx)
	}
	if err := r.refusal(); err != nil || !p.Executes {
		return err
	}
	stateServer, err := dbserver.Inspect(ctx, r.stateServer)
	if err != nil {
		return connect.ExplainMySQL("state.dsn", r.StateDSN, err)
	}
	return takesState(stateServer).Err()
}

// StartOnSessions is the part of StartOnMySQL that a pipeline without transfers needs.
func StartOnSessions(ctx context.Context, p Pipeline) error {
	r := &run{Pipeline: p, starting: true}
	r.checkSourceSession(ctx)
	r.checkStateSession(ctx)
	return r.refusal()
}

// StartOnKafka judges the cluster and the topic. pinned is the topic's name, or "" before the first start.
func StartOnKafka(ctx context.Context, p Pipeline, pinned string) error {
	r := &run{Pipeline: p, starting: true, history: history{topic: pinned}}
	cluster, unreached := r.topic().Describe(ctx)
	r.checkKafka(ctx, cluster, unreached)
	return r.refusal()
}

// StartOnExecutor judges the executor's TLS. One that is down does not keep a process from starting.
func StartOnExecutor(ctx context.Context, p Pipeline) error {
	r := &run{Pipeline: p, starting: true}
	r.checkExecutor(r.greetExecutor(ctx))
	return r.refusal()
}

func (r *report) refusal() error {
	var wrong []error
	for _, f := range r.findings {
		switch {
		case connect.Outage(f.cause):
			return f.cause // the findings after it may only be its doing
		case f.Result == Wrong:
			wrong = append(wrong, f.err())
		}
	}
	return errors.Join(wrong...)
}

func (f Finding) err() error {
	switch {
	case f.cause != nil:
		return f.cause
	case f.Needed != "":
		return dbserver.Condition{Found: f.Found, Needed: f.Needed, Remedy: dbserver.Remedy{SQL: f.SQL, Steps: f.Fix}}.Err()
	case f.Fix != "":
		return fmt.Errorf("%s: %s", f.Found, f.Fix)
	}
	return errors.New(f.Found)
}
