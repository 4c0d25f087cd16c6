// Package logqueue keeps a log's reader from holding up those who write to it.
package logqueue

import (
	"bytes"
	"io"
	"sync/atomic"
	"time"
)

const (
	mostQueuedLines = 4096
	// flushPatience is how long the end of the process waits for the log's reader.
	flushPatience = 2 * time.Second
)

// Queue stands between the log and its reader, who may have stopped or gone.
// A write never waits and never fails, since its caller may have a call's answer to record.
type Queue struct {
	lines   chan []byte
	dropped atomic.Int64
	flushed chan struct{}
}

// Start copies a new Queue's lines to out until Flush. Each time that it has caught up, it calls tell if lines were dropped.
func Start(out io.Writer, tell func(dropped int64)) *Queue {
	q := &Queue{lines: make(chan []byte, mostQueuedLines), flushed: make(chan struct{})}
	go q.copyTo(out, tell)
	return q
}

func (q *Queue) Write(line []byte) (int, error) {
	select {
	case q.lines <- bytes.Clone(line):
	default:
		q.dropped.Add(1)
	}
	return len(line), nil
}

func (q *Queue) copyTo(out io.Writer, tell func(dropped int64)) {
	defer close(q.flushed)
	for line := range q.lines {
		if line != nil {
			_, _ = out.Write(line) // there is nowhere else to report it
		}
		if len(q.lines) == 0 && q.dropped.Load() > 0 {
			tell(q.dropped.Swap(0))
		}
		if line == nil {
			return
		}
	}
}

// Flush waits a short while for the queued lines to be written. Later lines are not.
func (q *Queue) Flush() {
	go func() { q.lines <- nil }() // closing would make a late write panic
	select {
	case <-q.flushed:
	case <-time.After(flushPatience):
	}
}
