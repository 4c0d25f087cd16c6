package main

import (
	"encoding/base64"
	"io"
	"time"
	"unicode/utf8"

	values "github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/route"
)

// messagePrinter prints each message as a line of JSON. embed means that keys and values are JSON already.
func messagePrinter(w io.Writer, embed bool) func(*route.Message) error {
	var line []byte
	return func(m *route.Message) error {
		line = append(appendMessage(line[:0], m, embed), '\n')
		_, err := w.Write(line)
		return err
	}
}

func appendMessage(line []byte, m *route.Message, embed bool) []byte {
	if m.Flaw != nil {
		line = appendMember(append(line, '{'), "row", []byte(m.Row), false)
		return append(appendMember(append(line, ','), "error", []byte(m.Flaw.Error()), false), '}')
	}
	line = appendMember(append(line, '{'), "topic", []byte(m.Topic), false)
	line = appendMember(append(line, ','), "key", m.Key, embed)
	if !m.Time.IsZero() {
		line = appendMember(append(line, ','), "time", m.Time.UTC().AppendFormat(nil, time.RFC3339Nano), false)
	}
	if len(m.Headers) > 0 {
		line = append(line, `,"headers":`...)
		before := byte('{')
		for _, header := range m.Headers {
			line = appendMember(append(line, before), header.Name, header.Value, false)
			before = ','
		}
		line = append(line, '}')
	}
	return append(appendMember(append(line, ','), "value", m.Value, embed), '}')
}

// appendMember gives bytes that are not UTF-8 in base64, under a name that says so.
func appendMember(line []byte, name string, value []byte, embed bool) []byte {
	if !embed && !utf8.Valid(value) {
		name, value = name+"_base64", base64.StdEncoding.AppendEncode(nil, value)
	}
	line = append(values.AppendString(line, []byte(name)), ':')
	switch {
	case value == nil:
		return append(line, "null"...)
	case embed:
		return append(line, value...)
	}
	return values.AppendString(line, value)
}
