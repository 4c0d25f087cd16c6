package status

import (
	"context"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/report/export"
)

// exportCheckPrefix begins the name of a job's check.
const exportCheckPrefix = "export "

// Export is an export job.
type Export struct {
	Name string `json:"name"`
	// Next is the oldest period that is neither delivered nor held.
	Next export.Period `json:"next"`
	// OverdueSeconds is how long ago the oldest file that is missing was due, be it held. It is 0 if none is.
	OverdueSeconds float64 `json:"overdue_seconds"`
	// Failure is that of the latest try at Next.
	Failure string `json:"failure,omitempty"`
	// Last is null before the first delivery.
	Last *Delivery    `json:"last"`
	Held []HeldPeriod `json:"held"`
}

// Delivery is a period whose file the receiver has.
type Delivery struct {
	Period string    `json:"period"`
	At     time.Time `json:"at"`
}

// HeldPeriod waits for an operator.
type HeldPeriod struct {
	Period  string             `json:"period"`
	Reason  string             `json:"reason"`
	Choices []diagnosis.Choice `json:"choices"`
}

// exportFacts has no standing if the state could not be read.
type exportFacts struct {
	*export.Job
	export.Standing
}

func (r *Reader) listExports() []exportFacts {
	all := make([]exportFacts, len(r.Exports))
	for i, job := range r.Exports {
		all[i].Job = job
	}
	return all
}

func (r *Reader) readExports(ctx context.Context, l *ledger.Ledger, all []exportFacts) (err error) {
	for i := 0; i < len(all) && err == nil; i++ {
		all[i].Standing, err = all[i].Job.Standing(ctx, r.State, l.PipelineID())
	}
	return err
}

// exportReports returns no figures if the state could not be read.
func (f *facts) exportReports(now time.Time) (exports []Export, checks []Check) {
	if f.stateErr == nil {
		exports = []Export{}
	}
	for _, e := range f.exports {
		v := verdict{level: LevelUnknown, detail: "the state cannot be read"}
		if f.stateErr == nil {
			exports, v = append(exports, e.report(now, f.shell)), e.judge(now)
		}
		checks = append(checks, Check{exportCheckPrefix + e.Name, v.level, v.detail, v.fix})
	}
	return exports, checks
}

func (e exportFacts) report(now time.Time, shell diagnosis.Shell) Export {
	r := Export{Name: e.Name, Next: e.Next, OverdueSeconds: *seconds(now.Sub(e.Next.Due)), Failure: e.Failure, Held: []HeldPeriod{}}
	if e.Last != nil {
		r.Last = &Delivery{e.Last.Name, e.Last.At}
	}
	for _, held := range e.Held {
		offer := func(when, flag string) []diagnosis.Choice {
			return shell.Offer(when, "export", "--job", e.Name, "--period", held.Name, flag)
		}
		choices := append(offer("if the receiver has the whole file", "--delivered"), offer("if it has none of it", "--again")...)
		r.Held = append(r.Held, HeldPeriod{held.Name, held.Cause, choices})
		r.OverdueSeconds = max(r.OverdueSeconds, *seconds(now.Sub(held.Due)))
	}
	return r
}

func (e exportFacts) judge(now time.Time) verdict {
	overdue, due := now.Sub(e.Next.Due), e.Next.Due.In(e.Zone).Format(time.RFC3339)
	late := fmt.Sprintf("the file of %s is %s late", e.Next.Name, Span(overdue))
	retry := fmt.Sprintf("remove the cause; it is tried again in %s, or at once by binlane export --job %s --period %s", Span(e.RetryAt.Sub(now)), e.Name, e.Next.Name)
	switch {
	case len(e.Held) > 0:
		v := verdict{LevelFailing, e.Held[0].Name + " is held, since " + e.Held[0].Cause, e.Fix(e.Held[0].Name)}
		if more := len(e.Held) - 1; more > 0 {
			v.detail += fmt.Sprintf(" (and %d more, which binlane export --job %s lists)", more, e.Name)
		}
		return v
	case overdue > e.LateAfter && e.Failure != "":
		return verdict{LevelFailing, late + ": " + e.Failure, retry}
	case overdue > e.LateAfter:
		return verdict{LevelFailing, late, "see the checks consumer and instances; if they pass, the job is catching up, or no running process has it in its configuration"}
	case e.Failure != "":
		return verdict{LevelWarning, "the file of " + e.Next.Name + " is not delivered yet: " + e.Failure, retry}
	case !e.Begun:
		return verdict{LevelWarning, "no process has run this job yet, so it owes no file", "start binlane run with this configuration"}
	case e.Last == nil:
		return passing("its first file, of %s, is due at %s", e.Next.Name, due)
	}
	return passing("%s is delivered, and %s is due at %s", e.Last.Name, e.Next.Name, due)
}

// tellExport is the headline's sentence for a job whose check does not pass.
func (n *news) tellExport(name string, level Level) string {
	for _, e := range n.Exports {
		switch {
		case e.Name != name:
		case len(e.Held) > 0:
			return "The settlement file " + name + " for " + e.Held[0].Period + " waits for an operator, who must ask the receiver whether it has arrived."
		case level.Problem():
			return "The settlement file " + name + " for " + e.Next.Name + " is late."
		case e.Failure != "":
			return "The settlement file " + name + " for " + e.Next.Name + " could not be delivered yet."
		}
	}
	return "No process has begun to deliver the settlement files " + name + "."
}
