package rig

import (
	"context"
	"fmt"
	"io"
	"log"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
)

// Log tells a long run's progress, with the time since it began. It is safe for concurrent use.
type Log struct {
	lines *log.Logger
	began time.Time
}

// NewLog starts the clock.
func NewLog(out io.Writer) *Log { return &Log{lines: log.New(out, "", 0), began: time.Now()} }

// Say writes one line.
func (l *Log) Say(format string, args ...any) {
	l.lines.Printf("%6.1fs  %s", time.Since(l.began).Seconds(), fmt.Sprintf(format, args...))
}

// WithInstalls returns a context under which each install is told too.
func (l *Log) WithInstalls(ctx context.Context) context.Context {
	return stack.WithProgress(ctx, func(step string) { l.Say("%s (only the first time)", step) })
}
