package ledger

import (
	"bytes"
	"database/sql/driver"
	"encoding/json"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/position"
)

// column stores one member of an entry.
type column struct {
	name  string
	same  func(x, y *attempt.Entry) bool
	value func(*attempt.Entry) (driver.Value, error)
	// required means that the table has no default which stands for the member's zero value.
	required bool
}

// columns are in the order of scanEntry.
var columns = []column{
	required(plain("seq", func(e *attempt.Entry) uint64 { return e.Seq })),
	required(binary("transfer_id", func(e *attempt.Entry) string { return e.Transfer })),
	required(binary("user_id", func(e *attempt.Entry) string { return e.User })),
	required(binary("event_id", func(e *attempt.Entry) string { return e.Event })),
	required(plain("part", func(e *attempt.Entry) int64 { return int64(e.Partition) })),
	required(plain("kafka_offset", func(e *attempt.Entry) int64 { return e.Offset })),
	required(encoded("move", func(e *attempt.Entry) attempt.Move { return e.Move }, func(m attempt.Move) (driver.Value, error) { return json.Marshal(m) })),
	binary("spelling", func(e *attempt.Entry) string { return e.Spelling }),
	required(plain("state", func(e *attempt.Entry) string { return string(e.State) })),
	required(encoded("reason", func(e *attempt.Entry) string { return e.Reason }, func(text string) (driver.Value, error) { return storable(text), nil })),
	required(plain("chore", func(e *attempt.Entry) string { return string(e.Chore) })),
	required(moment("due_at", func(e *attempt.Entry) time.Time { return e.DueAt })),
	required(plain("tries", func(e *attempt.Entry) int64 { return int64(e.Tries) })),
	required(plain("attempt", func(e *attempt.Entry) int64 { return int64(e.Attempt) })),
	required(plain("last_call", func(e *attempt.Entry) int64 { return int64(e.Call) })),
	required(plain("claim", func(e *attempt.Entry) uint64 { return e.Claim })),
	required(plain("doubted", func(e *attempt.Entry) bool { return e.Doubted })),
	required(plain("marked", func(e *attempt.Entry) bool { return e.Marked })),
	required(binary("marked_as", func(e *attempt.Entry) string { return e.MarkedAs })),
	required(plain("approved", func(e *attempt.Entry) bool { return e.Approved })),
	required(plain("lifted", func(e *attempt.Entry) bool { return e.Lifted })),
	moment("sent_at", func(e *attempt.Entry) time.Time { return e.SentAt }),
	encoded("checked", func(e *attempt.Entry) position.Position { return e.Checked }, encodeChecked),
	blob("body", func(e *attempt.Entry) []byte { return e.Body }),
	blob("fields", func(e *attempt.Entry) []byte { return e.Fields }),
	binary("destination", func(e *attempt.Entry) string { return e.Destination }),
	binary("queue", queueOf),
	plain("suspect", func(e *attempt.Entry) bool { return e.Suspect }),
	moment("deadline", func(e *attempt.Entry) time.Time { return e.Deadline }),
}

var entryColumns = strings.Join(namesOf(columns), ", ")

func namesOf(columns []column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	return names
}

func required(c column) column {
	c.required = true
	return c
}

func encoded[T comparable](name string, member func(*attempt.Entry) T, encode func(T) (driver.Value, error)) column {
	return column{
		name:  name,
		same:  func(x, y *attempt.Entry) bool { return member(x) == member(y) },
		value: func(e *attempt.Entry) (driver.Value, error) { return encode(member(e)) },
	}
}

func plain[T bool | int64 | uint64 | string](name string, member func(*attempt.Entry) T) column {
	return encoded(name, member, func(value T) (driver.Value, error) { return value, nil })
}

func binary(name string, member func(*attempt.Entry) string) column {
	return encoded(name, member, func(text string) (driver.Value, error) { return []byte(text), nil })
}

func moment(name string, member func(*attempt.Entry) time.Time) column {
	return encoded(name, member, func(at time.Time) (driver.Value, error) { return nullTime(at).Value() })
}

func blob(name string, member func(*attempt.Entry) []byte) column {
	return column{
		name:  name,
		same:  func(x, y *attempt.Entry) bool { return bytes.Equal(member(x), member(y)) },
		value: func(e *attempt.Entry) (driver.Value, error) { return member(e), nil },
	}
}

func encodeChecked(at position.Position) (driver.Value, error) {
	if at.File == "" {
		return []byte(nil), nil
	}
	return json.Marshal(at)
}

func queueOf(e *attempt.Entry) string {
	if e.Queued && e.Chore == attempt.ChoreCall {
		return e.Destination
	}
	return ""
}
