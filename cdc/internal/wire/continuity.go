package wire

import (
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"
)

// FirstOffset is where a binlog file's first event begins.
const FirstOffset = 4

var errGarbled = errors.New("an event was lost or damaged on its way")

// continuity catches what a checksum cannot: an event that is missing, and a
// damaged format description that would turn checksums off.
type continuity struct {
	file      string
	offset    uint32 // where the next event must begin
	described bool   // file's format description has come
	created   uint32 // the time in that description
	checksums bool
	mariaDB   bool
}

// describe takes the choice of checksum from a format description, which has room
// for one either way. A CRC32 that has turned into NONE is known by the checksum,
// which fits again once the choice is turned back.
func (c *continuity) describe(raw []byte) (intact bool) {
	at := len(raw) - checksumSize - 1
	choice := replication.BinlogChecksum(raw[at])
	c.checksums = choice != replication.BINLOG_CHECKSUM_ALG_OFF
	if c.checksums {
		return choice == replication.BINLOG_CHECKSUM_ALG_CRC32
	}
	restored := slices.Clone(raw)
	restored[at] = byte(replication.BINLOG_CHECKSUM_ALG_CRC32)
	return !sealed(restored)
}

func (c *continuity) accepts(e *Event) bool {
	switch {
	case e.EventType == replication.ROTATE_EVENT:
		if !e.IsArtificial() && !c.follows(e) {
			return false
		}
		if !c.described {
			return e.NextFile() == c.file
		}
		c.file, c.offset, c.described = e.NextFile(), FirstOffset, false
		return true
	case e.EventType == replication.FORMAT_DESCRIPTION_EVENT:
		c.described, c.created = true, e.Timestamp
		return e.LogPos == 0 || c.follows(e)
	case e.IsRepeatedEncryption():
		return c.described
	case e.IsHeartbeat():
		return c.described && e.LogPos == c.offset
	}
	return c.described && c.follows(e)
}

// follows also gives an event its place if MariaDB left that out.
func (c *continuity) follows(e *Event) bool {
	c.offset += e.EventSize
	if c.mariaDB && e.LogPos == 0 {
		e.LogPos = c.offset
	}
	return c.offset == e.LogPos
}
