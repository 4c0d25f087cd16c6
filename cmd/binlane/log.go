package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"
)

// startLog returns a log that writes to standard error through a queue. Call flush before the process ends.
func startLog() (log zerolog.Logger, flush func()) {
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	queue := newLogQueue()
	direct := newLog(os.Stderr)
	go queue.copyTo(os.Stderr, func(dropped int64) {
		direct.Warn().Int64("lines", dropped).Msg("log lines were dropped, because standard error was not read in time")
	})
	return newLog(queue), queue.flush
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
