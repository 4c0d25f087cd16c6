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
	"time"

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
