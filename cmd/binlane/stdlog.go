package main

import (
	"strings"

	"github.com/rs/zerolog"
)

// libraryLog takes what libraries write to the standard log, which would break the lines of JSON.
type libraryLog struct{ log zerolog.Logger }

// Write leaves out what net/http quotes of bytes that follow an executor's answer. They may hold a token or a row's value.
func (l libraryLog) Write(line []byte) (int, error) {
	text, _, _ := strings.Cut(strings.TrimSpace(string(line)), " starting with ")
	l.log.Warn().Msg(text)
	return len(line), nil
}
