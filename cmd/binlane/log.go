package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"
)

// startLog returns a log that writes to standard error through a queue. Call flush before the process ends.
func startLog() (logger zerolog.Logger, flush func()) {
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	queue := newLogQueue()
	direct := newLog(os.Stderr)
	go queue.copyTo(os.Stderr, func(dropped int64) {
		direct.Warn().Int64("lines", dropped).Msg("log lines were dropped, because standard error was not read in time")
	})
	logger = newLog(queue)
	log.SetFlags(0)
	log.SetOutput(libraryLog{logger})
	return logger, queue.flush
}

// newLog writes JSON lines, or readable ones if standard error is a terminal.
func newLog(out io.Writer) zerolog.Logger {
	if isatty.IsTerminal(os.Stderr.Fd()) {
		out = zerolog.ConsoleWriter{Out: out, TimeFormat: time.TimeOnly}
	}
	return zerolog.New(out).With().Timestamp().Logger()
}

func parseLogLevel(name string) (zerolog.Level, error) {
	level, err := zerolog.ParseLevel(name)
	if err != nil || level < zerolog.DebugLevel || level > zerolog.ErrorLevel {
		return level, fmt.Errorf("--log-level is %q: use debug, info, warn or error", name)
	}
	return level, nil
}

// libraryLog takes what libraries write to the standard log, which would break the lines of JSON.
type libraryLog struct{ log zerolog.Logger }

// Write leaves out what net/http quotes of bytes that follow an executor's answer. They may hold a token or a row's value.
func (l libraryLog) Write(line []byte) (int, error) {
	text, _, _ := strings.Cut(strings.TrimSpace(string(line)), " starting with ")
	l.log.Warn().Msg(text)
	return len(line), nil
}

const (
	mostQueuedLines = 4096
	// flushPatience is how long the end of the process waits for the log's reader.
	flushPatience = 2 * time.Second
)

// logQueue stands between the log and its reader, who may have stopped or gone.
// A write never waits and never fails, since its caller may have a call's answer to record.
type logQueue struct {
	lines   chan []byte
	dropped atomic.Int64
	flushed chan struct{}
}

func newLogQueue() *logQueue {
	return &logQueue{lines: make(chan []byte, mostQueuedLines), flushed: make(chan struct{})}
}

func (q *logQueue) Write(line []byte) (int, error) {
	select {
	case q.lines <- bytes.Clone(line):
	default:
		q.dropped.Add(1)
	}
	return len(line), nil
}

// copyTo runs until flush. Each time that it has caught up, it calls tell if lines were dropped.
func (q *logQueue) copyTo(out io.Writer, tell func(dropped int64)) {
	defer close(q.flushed)
	for line := range q.lines {
		_, _ = out.Write(line) // there is nowhere else to report it
		if len(q.lines) == 0 && q.dropped.Load() > 0 {
			tell(q.dropped.Swap(0))
		}
		if line == nil {
			return
		}
	}
}

// flush waits a short while for the queued lines to be written. Later lines are not.
func (q *logQueue) flush() {
	go func() { q.lines <- nil }() // closing would make a late write panic
	select {
	case <-q.flushed:
	case <-time.After(flushPatience):
	}
}
