package cdc

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"
)

var errGarbled = errors.New("an event was lost or damaged on its way")

// continuity catches the damage that the library's checksum test lets through.
// The library drops a packet whose status byte it does not know, the first
// rotation has no checksum, and a damaged format description turns the test off.
type continuity struct {
	file      string
	offset    uint32 // where the next event must begin
	described bool   // file's format description has come
}

func (c *continuity) check(event *replication.BinlogEvent) error {
	if !c.accepts(event) {
		return errGarbled
	}
	return nil
}

func (c *continuity) accepts(event *replication.BinlogEvent) bool {
	header := event.Header
	switch body := event.Event.(type) {
	case *replication.RotateEvent:
		if !isArtificial(header) && !c.follows(header) {
			return false
		}
		if !c.described {
			return string(body.NextLogName) == c.file
		}
		*c = continuity{file: string(body.NextLogName), offset: firstOffset}
		return true
	case *replication.FormatDescriptionEvent:
		c.described = true
		return checksumChoiceIsIntact(body, event.RawData) && (header.LogPos == 0 || c.follows(header))
	}
	if isHeartbeat(header) {
		return c.described && header.LogPos == c.offset
	}
	return c.described && c.follows(header)
}

func (c *continuity) follows(header *replication.EventHeader) bool {
	c.offset += header.EventSize
	return c.offset == header.LogPos
}

// checksumChoiceIsIntact knows a CRC32 that has turned into NONE by the checksum,
// which fits again once the choice is turned back.
func checksumChoiceIsIntact(description *replication.FormatDescriptionEvent, raw []byte) bool {
	if description.ChecksumAlgorithm != replication.BINLOG_CHECKSUM_ALG_OFF {
		return description.ChecksumAlgorithm == replication.BINLOG_CHECKSUM_ALG_CRC32
	}
	end := len(raw) - replication.BinlogChecksumLength
	restored := slices.Clone(raw[:end])
	restored[end-1] = byte(replication.BINLOG_CHECKSUM_ALG_CRC32)
	return crc32.ChecksumIEEE(restored) != binary.LittleEndian.Uint32(raw[end:])
}

// isArtificial reports whether the server made the event up for this connection.
func isArtificial(header *replication.EventHeader) bool {
	return header.Flags&replication.LOG_EVENT_ARTIFICIAL_F != 0
}

func isHeartbeat(header *replication.EventHeader) bool {
	return header.EventType == replication.HEARTBEAT_EVENT || header.EventType == replication.HEARTBEAT_LOG_EVENT_V2
}
