package check

import (
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// Result is what a check came to. Only Wrong is a problem.
type Result string

// The results.
const (
	OK        Result = "ok"
	Wrong     Result = "wrong"
	Advice    Result = "advice"
	Unchecked Result = "could_not_check"
)

// Finding is one result of one check. It holds no password, and of the rows only their statuses.
type Finding struct {
	// Route is an outbox's or a feed's name, or FEED/TARGET. It is "" for the rest of the pipeline.
	Route string `json:"route,omitempty"`
	// Check is a fixed name. One check may have several findings.
	Check  string `json:"check"`
	Result Result `json:"result"`
	Found  string `json:"found"`
	Needed string `json:"needed,omitempty"`
	// SQL is a statement for an administrator, and Fix whatever else is to be done.
	SQL string `json:"sql,omitempty"`
	Fix string `json:"fix,omitempty"`

	// cause is the error that Found tells of, if there was one.
	cause error
}

// Name is the check's, after the route's if there is one.
func (f Finding) Name() string {
	if f.Route == "" {
		return f.Check
	}
	return f.Route + ": " + f.Check
}

// report has the findings of one route, or of the rest.
type report struct {
	route    string
	findings []Finding
}

func (r *report) add(f Finding) {
	f.Route = r.route
	r.findings = append(r.findings, f)
}

func (r *report) ok(check, found string) { r.add(Finding{Check: check, Result: OK, Found: found}) }

func (r *report) unchecked(check, why string) {
	r.add(Finding{Check: check, Result: Unchecked, Found: why})
}

func (r *report) advise(check, found, fix string) {
	r.add(Finding{Check: check, Result: Advice, Found: found, Fix: fix})
}

// judge reports a condition, with the given result unless it is met.
func (r *report) judge(check string, unmet Result, c dbserver.Condition) {
	if c.Met {
		r.ok(check, c.Found)
		return
	}
	r.add(Finding{Check: check, Result: unmet, Found: c.Found, Needed: c.Needed, SQL: c.SQL, Fix: c.Steps})
}

// failed reports an error of a step that binlane's start takes too. Such an error names its own fix.
func (r *report) failed(check string, err error) {
	if mysqlerr.Is(err, mysqlerr.LockWait, mysqlerr.Deadlock) {
		r.add(Finding{Check: check, Result: Unchecked, Found: err.Error(), Fix: "check again once the other session has let go of its lock", cause: err})
		return
	}
	if mysqlerr.Is(err, mysqlerr.TooManyPrepared) { // only the tests of grants prepare statements
		r.unchecked(check, err.Error())
		return
	}
	r.add(Finding{Check: check, Result: Wrong, Found: err.Error(), cause: err})
}

// because adds to an unmet condition what its value is needed for.
func because(c dbserver.Condition, why string) dbserver.Condition {
	c.Needed += ", " + why
	return c
}
