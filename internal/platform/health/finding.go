package health

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	// staleAfter is longer than any one round of a loop, with its timeouts.
	staleAfter = time.Minute
	// pendingLimit is how long a check may be pending, as at a start or a rebalance, before that is a failure.
	pendingLimit = 30 * time.Second
)

// Kind is how a check does not pass.
type Kind int

// The kinds.
const (
	Warning Kind = iota
	Failure
	// Stale means that the loop which makes the check has stopped reporting it.
	Stale
)

// Finding is a check that does not pass.
type Finding struct {
	Name  Name
	Kind  Kind
	Cause string
}

// Expect says that the check will be reported at least once a minute from now on.
func (b *Board) Expect(name Name) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expected[name] = time.Now()
}

// Findings returns them in order of name.
func (b *Board) Findings(now time.Time) []Finding {
	b.mu.Lock()
	defer b.mu.Unlock()
	found := map[Name]Finding{}
	for name, check := range b.failing {
		kind := Warning
		if check.counts && (check.pendingAt.IsZero() || now.Sub(check.pendingAt) > pendingLimit) {
			kind = Failure
		}
		found[name] = Finding{name, kind, check.cause}
	}
	for name, at := range b.expected {
		if now.Sub(at) > staleAfter {
			found[name] = Finding{name, Stale, fmt.Sprintf("it has not been checked since %s: restart the process", at.UTC().Format(time.RFC3339))}
		}
	}
	findings := make([]Finding, 0, len(found))
	for _, name := range slices.Sorted(maps.Keys(found)) {
		findings = append(findings, found[name])
	}
	return findings
}
