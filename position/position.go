// Package position names places in a MySQL binlog and stores them.
//
// A Position always lies between two transactions. A Checkpoint adds what a
// reader needs to go on from there. The Store keeps one live checkpoint per
// reader, which only the holder of the current fence can move, and which
// nobody can move past an open gap without clearing it.
package position

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/binlane/binlane/internal/platform/gtid"
)

// Position is a place between two transactions in one server's binlog.
type Position struct {
	// Server is the server_uuid, or "mariadb-" and the server_id. File and Offset
	// mean nothing on another server.
	Server string `json:"server"`
	File   string `json:"file"`
	Offset uint64 `json:"offset"`
	// FileCreated is when File was begun, in Unix seconds, or 0 if unknown. It
	// tells the file from one that took its name after the binlog was reset.
	FileCreated int64 `json:"file_created,omitempty"`
	// GTIDs is the set of transactions before this place, empty without GTIDs.
	GTIDs string `json:"gtids,omitempty"`
}

// String returns FILE:OFFSET.
func (p Position) String() string {
	return p.File + ":" + strconv.FormatUint(p.Offset, 10)
}

// Reached reports whether p is known to be at or past target. Places on
// different servers have an order only by their GTIDs. A reset between the two shows
// only if both have FileCreated; a place before it then never reaches one after it.
func (p Position) Reached(target Position) bool {
	if p.Server != target.Server {
		has, known := p.has(target.GTIDs)
		return has && known
	}
	dated := p.FileCreated != 0 && target.FileCreated != 0
	if p.File == target.File {
		return p.Offset >= target.Offset && (!dated || p.FileCreated == target.FileCreated)
	}
	base, number := splitFile(p.File)
	targetBase, targetNumber := splitFile(target.File)
	if base != targetBase {
		return dated && p.FileCreated > target.FileCreated // a new log_bin name is numbered from 1 again
	}
	// The number outgrows its six digits on a long-lived server.
	later := cmp.Or(cmp.Compare(len(number), len(targetNumber)), cmp.Compare(number, targetNumber)) > 0
	return later && (!dated || p.FileCreated >= target.FileCreated)
}

// Precedes reports whether the transaction that begins at start, with the
// given GTID or none, is known to have been logged after p.
func (p Position) Precedes(start Position, id string) bool {
	if p.Server == start.Server {
		return start.Reached(p)
	}
	has, known := p.has(id)
	return known && !has
}

// has reports whether the transactions with these GTIDs all come before p.
func (p Position) has(ids string) (has, known bool) {
	before, beforeErr := gtid.Parse(p.GTIDs)
	wanted, wantedErr := gtid.Parse(ids)
	return before.HasAll(wanted), beforeErr == nil && wantedErr == nil && !before.Empty() && !wanted.Empty()
}

// splitFile parts a file's name at its last dot.
func splitFile(file string) (base, number string) {
	dot := strings.LastIndexByte(file, '.')
	return file[:dot+1], file[dot+1:]
}
