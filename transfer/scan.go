package transfer

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"
)

// scanRecord is a quick unmarshalRecord for the usual value: as AppendJSON writes it, and
// with no escape ahead of its fields. It gives up on any other.
func scanRecord(value []byte) (r Record, ok bool) {
	head, fields, _ := bytes.Cut(value, []byte(`},"fields":`))
	fields, closed := bytes.CutSuffix(fields, []byte("}"))
	if !closed || len(bytes.TrimSpace(fields)) != len(fields) || !json.Valid(fields) || !utf8.Valid(head) {
		return r, false
	}
	s := scanner{rest: string(head)}
	if s.number(`{"v":`) != Version {
		return r, false
	}
	r.EventID = s.textOrNull(`,"event_id":`)
	r.TransferID = s.text(`,"transfer_id":`)
	r.UserID = s.textOrNull(`,"user_id":`)
	r.From, r.To = s.raw(`,"from":`), s.raw(`,"to":`)
	timeErr := r.CommittedAt.UnmarshalText([]byte(s.text(`,"committed_at":`)))
	r.Source = Source{
		Kind: Kind(s.textOrNull(`,"source":{"kind":`)), Table: s.textOrNull(`,"table":`), File: s.textOrNull(`,"file":`),
		Offset: uint64(s.number(`,"offset":`)), GTID: s.textOrNull(`,"gtid":`), Server: s.textOrNull(`,"server":`),
		FileCreated: s.number(`,"file_created":`),
	}
	r.Fields = bytes.Clone(fields)
	return r, !s.failed && s.rest == "" && timeErr == nil
}

// scanner's methods each take what must come first, and then a value. After a failure they return anything.
type scanner struct {
	rest   string
	failed bool
}

func (s *scanner) expect(text string) {
	var found bool
	s.rest, found = strings.CutPrefix(s.rest, text)
	s.failed = s.failed || !found
}

func (s *scanner) text(before string) string {
	s.expect(before)
	s.expect(`"`)
	end := 0
	for end < len(s.rest) && s.rest[end] >= ' ' && s.rest[end] != '"' && s.rest[end] != '\\' {
		end++
	}
	text := s.rest[:end]
	s.rest = s.rest[end:]
	s.expect(`"`)
	return text
}

func (s *scanner) textOrNull(before string) string {
	s.expect(before)
	if strings.HasPrefix(s.rest, "null") {
		s.expect("null")
		return ""
	}
	return s.text("")
}

// number takes no sign.
func (s *scanner) number(before string) int64 {
	s.expect(before)
	end := 0
	for end < len(s.rest) && '0' <= s.rest[end] && s.rest[end] <= '9' {
		end++
	}
	number, err := strconv.ParseInt(s.rest[:end], 10, 64)
	s.rest, s.failed = s.rest[end:], s.failed || err != nil || end > 1 && s.rest[0] == '0'
	return number
}

// raw returns a text, a number or null as it is written.
func (s *scanner) raw(before string) json.RawMessage {
	s.expect(before)
	start := s.rest
	if strings.HasPrefix(start, `"`) || strings.HasPrefix(start, "n") {
		s.textOrNull("")
	} else {
		s.number("")
	}
	return json.RawMessage(start[:len(start)-len(s.rest)])
}
