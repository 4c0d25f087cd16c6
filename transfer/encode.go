package transfer

import (
	"strconv"
	"time"

	"github.com/binlane/binlane/cdc/column"
)

// AppendJSON appends the record's Kafka value.
func (r *Record) AppendJSON(dst []byte) []byte {
	return r.appendFields(r.appendCommit(r.appendMove(dst)))
}

// MarshalJSON gives the same bytes as AppendJSON.
func (r Record) MarshalJSON() ([]byte, error) { return r.AppendJSON(nil), nil }

// Encoder writes many records faster than [Record.AppendJSON] does, by formatting what
// those of one transaction share only once. The zero Encoder is ready, for one goroutine.
type Encoder struct {
	committedAt time.Time
	source      Source
	commit      []byte // of those two
}

// Append appends the same bytes as r.AppendJSON.
func (e *Encoder) Append(dst []byte, r *Record) []byte {
	if e.commit == nil || r.Source != e.source || !r.CommittedAt.Equal(e.committedAt) {
		e.committedAt, e.source, e.commit = r.CommittedAt, r.Source, r.appendCommit(e.commit[:0])
	}
	return r.appendFields(append(r.appendMove(dst), e.commit...))
}

func (r *Record) appendMove(dst []byte) []byte {
	dst = strconv.AppendInt(append(dst, `{"v":`...), Version, 10)
	dst = appendText(append(dst, `,"event_id":`...), r.EventID)
	dst = column.AppendString(append(dst, `,"transfer_id":`...), []byte(r.TransferID))
	dst = appendText(append(dst, `,"user_id":`...), r.UserID)
	dst = appendRaw(append(dst, `,"from":`...), r.From)
	return appendRaw(append(dst, `,"to":`...), r.To)
}

func (r *Record) appendCommit(dst []byte) []byte {
	dst = r.CommittedAt.UTC().AppendFormat(append(dst, `,"committed_at":"`...), timeLayout)
	dst = appendText(append(dst, `","source":{"kind":`...), string(r.Source.Kind))
	dst = appendText(append(dst, `,"table":`...), r.Source.Table)
	dst = appendText(append(dst, `,"file":`...), r.Source.File)
	dst = strconv.AppendUint(append(dst, `,"offset":`...), r.Source.Offset, 10)
	dst = appendText(append(dst, `,"gtid":`...), r.Source.GTID)
	dst = appendText(append(dst, `,"server":`...), r.Source.Server)
	dst = strconv.AppendInt(append(dst, `,"file_created":`...), r.Source.FileCreated, 10)
	return append(dst, '}')
}

func (r *Record) appendFields(dst []byte) []byte {
	return append(appendRaw(append(dst, `,"fields":`...), r.Fields), '}')
}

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
