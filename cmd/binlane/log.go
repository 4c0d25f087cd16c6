package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/platform/logqueue"
)

// startLog returns a log that writes to standard error through a queue. Call flush before the process ends.
func startLog() (logger zerolog.Logger, flush func()) {
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	direct := newLog(os.Stderr)
	queue := logqueue.Start(os.Stderr, func(dropped int64) {
		direct.Warn().Int64("lines", dropped).Msg("log lines were dropped, because standard error was not read in time")
	})
	logger = newLog(queue)
	log.SetFlags(0)
	log.SetOutput(libraryLog{logger})
	return logger, queue.Flush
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
