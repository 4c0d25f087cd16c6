// Package health keeps the named checks of a running process.
//
// Invariants:
//   - A failure is logged when it begins and when it ends, not each time that it is seen.
//   - The process is ready only while no check that counts is failing or pending.
//   - A check that is expected, and has gone quiet, is among the findings.
package health

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/platform/beat"
)

// relogAfter spaces the log lines of a failure whose wording keeps changing.
const relogAfter = 30 * time.Second

// Name is a check's. It shows in the log, in /readyz and in status.
type Name string

// Board holds the checks. It is safe for concurrent use.
type Board struct {
	log zerolog.Logger

	mu      sync.Mutex
	failing map[Name]failure
	// expected has the checks that a loop keeps reporting, and when it last did.
	expected map[Name]time.Time
}

type failure struct {
	cause  string
	counts bool
	// pendingAt is zero unless the check is pending.
	pendingAt time.Time
	logged    string
	loggedAt  time.Time
}

// NewBoard returns a board with no checks.
func NewBoard(log zerolog.Logger) *Board {
	return &Board{log: log, failing: map[Name]failure{}, expected: map[Name]time.Time{}}
}

// Report sets a check that readiness depends on. A nil err passes it.
func (b *Board) Report(name Name, err error) { b.set(name, err, zerolog.ErrorLevel) }

// Warn sets a check that is logged, but leaves the process ready.
func (b *Board) Warn(name Name, err error) { b.set(name, err, zerolog.WarnLevel) }

// Note is Warn for a caller that logs each failure itself.
func (b *Board) Note(name Name, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.failing, name)
	if err != nil {
		b.failing[name] = failure{cause: err.Error()}
	}
}

// Pending keeps the process from being ready until the check is reported. It logs nothing.
func (b *Board) Pending(name Name, cause string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	check := b.failing[name]
	check.cause, check.counts = cause, true
	if check.pendingAt.IsZero() {
		check.pendingAt = time.Now()
	}
	b.failing[name] = check
}

func (b *Board) set(name Name, err error, level zerolog.Level) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, expected := b.expected[name]; expected {
		b.expected[name] = time.Now()
	}
	check := b.failing[name]
	if err == nil {
		if check.logged != "" {
			b.log.Info().Str("check", string(name)).Msg("recovered")
		}
		delete(b.failing, name)
		return
	}
	check.cause = err.Error()
	check.counts = level == zerolog.ErrorLevel
	check.pendingAt = time.Time{}
	if check.cause != check.logged && time.Since(check.loggedAt) >= relogAfter {
		check.logged, check.loggedAt = check.cause, time.Now()
		b.log.WithLevel(level).Str("check", string(name)).Msg(check.cause)
	}
	b.failing[name] = check
}

// Obstacles returns why the process is not ready, as "check: cause" in order of name.
func (b *Board) Obstacles() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	var obstacles []string
	for _, name := range slices.Sorted(maps.Keys(b.failing)) {
		if check := b.failing[name]; check.counts {
			obstacles = append(obstacles, string(name)+": "+check.cause)
		}
	}
	return obstacles
}

// Watch reports what probe returns, once in each period, until ctx ends.
func (b *Board) Watch(ctx context.Context, name Name, period time.Duration, probe func(context.Context) error) {
	for {
		err := probe(ctx)
		if ctx.Err() != nil {
			return
		}
		b.Report(name, err)
		select {
		case <-beat.Next(period):
		case <-ctx.Done():
			return
		}
	}
}
