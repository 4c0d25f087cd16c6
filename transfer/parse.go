package transfer

import (
	"encoding/json"
	"errors"
	"fmt"
)

var (
	// ErrNotRecord means that a Kafka value was not written by binlane.
	ErrNotRecord = errors.New("not a binlane record")
	// ErrLaterVersion means that a later release wrote the record.
	ErrLaterVersion = errors.New("a later binlane wrote this record")
)

// Parse reads a Kafka value. It ignores members that it does not know.
func Parse(value []byte) (Record, error) {
	r, ok := scanRecord(value)
	if !ok {
		r, ok = unmarshalRecord(value)
	}
	if !ok {
		return Record{}, refusal(value)
	}
	switch {
	case r.EventID == "", r.CommittedAt.IsZero(),
		len(r.EventID) > maxEventIDBytes, len(r.TransferID) > MaxIDBytes, len(r.UserID) > MaxIDBytes,
		max(len(r.Source.File), len(r.Source.GTID), len(r.Source.Server)) > maxSourceBytes,
		r.Source.Kind != KindBinlog && r.Source.Kind != KindReplay && r.Source.Kind != KindSweep:
		return Record{}, ErrNotRecord
	}
	return r, nil
}

func unmarshalRecord(value []byte) (_ Record, ok bool) {
	var parsed struct {
		Version    int     `json:"v"`
		TransferID *string `json:"transfer_id"` // hides Record's, since an empty id is an id
		Record
	}
	if json.Unmarshal(value, &parsed) != nil || parsed.Version != Version || parsed.TransferID == nil {
		return Record{}, false
	}
	parsed.Record.TransferID = *parsed.TransferID
	return parsed.Record, true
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
