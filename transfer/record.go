// Package transfer defines the Kafka record of a transfer, the rule that makes
// records from row changes, and the states of an attempt. It does no I/O.
//
// Invariants:
//   - A transaction makes at most one record per row, and makes them in the order
//     of the rows' moves.
//   - A move has the same event id however often it is read. No two moves share one.
//   - No error holds a row's value.
package transfer

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/position"
)

const (
	// Version is the format of the records that this release writes and reads.
	Version = 1
	// MaxIDBytes is the longest transfer id or user id, in its text form.
	MaxIDBytes = 1020
	// MaxFieldsBytes is the longest fields object, which keeps a record under Kafka's default limit.
	MaxFieldsBytes = 512 << 10

	maxEventIDBytes = 64
	maxSourceBytes  = 512 // of a file name, which MySQL limits so, a GTID or a server id
	timeLayout      = "2006-01-02T15:04:05.000000Z"
)

// Kind says how a record came to be published.
type Kind string

// The kinds of record.
const (
	KindBinlog Kind = "binlog"
	KindReplay Kind = "replay"
	KindSweep  Kind = "sweep"
)

// Record says "look at this transfer now". Records repeat, and the row may have
// changed since, so a record alone is never a reason to pay.
type Record struct {
	EventID    string `json:"event_id"`
	TransferID string `json:"transfer_id"`
	// UserID is the Kafka key. It is empty, and null in JSON, for a row without a usable user.
	UserID string `json:"user_id"`
	// From and To are statuses in their column's JSON form. From is null for an insert or a sweep.
	From        json.RawMessage `json:"from"`
	To          json.RawMessage `json:"to"`
	CommittedAt time.Time       `json:"committed_at"`
	Source      Source          `json:"source"`
	// Fields is an object, or null if it would pass MaxFieldsBytes or a value cannot be read.
	Fields json.RawMessage `json:"fields"`
}

// Source is where a record's transaction begins in the binlog. For a sweep it is
// where the sweep began.
type Source struct {
	Kind   Kind   `json:"kind"`
	Table  string `json:"table"`
	File   string `json:"file"`
	Offset uint64 `json:"offset"`
	// GTID is empty, and null in JSON, without GTIDs and for a sweep.
	GTID string `json:"gtid"`
	// Server is the server_uuid that File and Offset belong to.
	Server string `json:"server"`
	// FileCreated is when File was begun, in Unix seconds. It tells File from one that took its name after a reset.
	FileCreated int64 `json:"file_created"`
}

// Start returns the place that s names.
func (s Source) Start() position.Position {
	return position.Position{Server: s.Server, File: s.File, Offset: s.Offset, FileCreated: s.FileCreated}
}

// AppendJSON appends the record's Kafka value.
func (r *Record) AppendJSON(dst []byte) []byte {
	dst = strconv.AppendInt(append(dst, `{"v":`...), Version, 10)
	dst = appendText(append(dst, `,"event_id":`...), r.EventID)
	dst = column.AppendString(append(dst, `,"transfer_id":`...), []byte(r.TransferID))
	dst = appendText(append(dst, `,"user_id":`...), r.UserID)
	dst = appendRaw(append(dst, `,"from":`...), r.From)
	dst = appendRaw(append(dst, `,"to":`...), r.To)
	dst = r.CommittedAt.UTC().AppendFormat(append(dst, `,"committed_at":"`...), timeLayout)
	dst = appendText(append(dst, `","source":{"kind":`...), string(r.Source.Kind))
	dst = appendText(append(dst, `,"table":`...), r.Source.Table)
	dst = appendText(append(dst, `,"file":`...), r.Source.File)
	dst = strconv.AppendUint(append(dst, `,"offset":`...), r.Source.Offset, 10)
	dst = appendText(append(dst, `,"gtid":`...), r.Source.GTID)
	dst = appendText(append(dst, `,"server":`...), r.Source.Server)
	dst = strconv.AppendInt(append(dst, `,"file_created":`...), r.Source.FileCreated, 10)
	dst = appendRaw(append(dst, `},"fields":`...), r.Fields)
	return append(dst, '}')
}

// MarshalJSON gives the same bytes as AppendJSON.
func (r Record) MarshalJSON() ([]byte, error) { return r.AppendJSON(nil), nil }

func appendText(dst []byte, text string) []byte {
	if text == "" {
		return append(dst, "null"...)
	}
	return column.AppendString(dst, []byte(text))
}

func appendRaw(dst, raw []byte) []byte {
	if len(raw) == 0 {
		return append(dst, "null"...)
	}
	return append(dst, raw...)
}

var (
	// ErrNotRecord means that a Kafka value was not written by binlane.
	ErrNotRecord = errors.New("not a binlane record")
	// ErrLaterVersion means that a later release wrote the record.
	ErrLaterVersion = errors.New("a later binlane wrote this record")
)

// Parse reads a Kafka value. It ignores members that it does not know.
func Parse(value []byte) (Record, error) {
	var parsed struct {
		Version    int     `json:"v"`
		TransferID *string `json:"transfer_id"` // hides Record's, since an empty id is an id
		Record
	}
	if json.Unmarshal(value, &parsed) != nil || parsed.Version != Version || parsed.TransferID == nil {
		return Record{}, refusal(value)
	}
	r := parsed.Record
	r.TransferID = *parsed.TransferID
	switch {
	case r.EventID == "", r.CommittedAt.IsZero(),
		len(r.EventID) > maxEventIDBytes, len(r.TransferID) > MaxIDBytes, len(r.UserID) > MaxIDBytes,
		max(len(r.Source.File), len(r.Source.GTID), len(r.Source.Server)) > maxSourceBytes,
		r.Source.Kind != KindBinlog && r.Source.Kind != KindReplay && r.Source.Kind != KindSweep:
		return Record{}, ErrNotRecord
	}
	return r, nil
}

// refusal reads only what every version has, since a later one may give any other member a new form.
func refusal(value []byte) error {
	var head struct {
		Version int             `json:"v"`
		EventID json.RawMessage `json:"event_id"`
	}
	if json.Unmarshal(value, &head) == nil && head.Version > Version && head.EventID != nil {
		return fmt.Errorf("%w (format %d): upgrade binlane", ErrLaterVersion, head.Version)
	}
	return ErrNotRecord
}
