package cdc

import (
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/catalog"
	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/cdc/internal/wire"
	"github.com/binlane/binlane/position"
)

// RenewAfter shortens the time for which an idle connection is kept.
func (r *Reader) RenewAfter(idle time.Duration) { r.renewAfter = idle }

// NewShare returns a Share whose readers wait that long for one that is behind the server.
func NewShare(timeout time.Duration) *Share { return &Share{timeout: timeout} }

// Connections returns how many of the readers have a connection of their own, and the bytes that they keep for the others.
func (s *Share) Connections() (count, bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.rings {
		t.mu.Lock()
		for _, p := range t.pages {
			bytes += cap(p.bodies)
		}
		t.mu.Unlock()
	}
	return len(s.rings), bytes
}

// Offers reports whether a reader at a place would need no connection of its own.
func (s *Share) Offers(at position.Position) bool { return (&sharing{Share: s}).subscribe(at) }

// RingBytes is how much of its events a reader keeps for the others.
const RingBytes = ringBytes

// MaxSavepoints is how many savepoints of one transaction are kept.
const MaxSavepoints = maxSavepoints

// Feeder returns a function that takes the reader through events as if a server had sent them.
// The reader follows one table, which has the layout.
func (r *Reader) Feeder(table Table, layout *column.Layout) (func([]wire.Event) error, error) {
	known := layouts{Catalog: catalog.Unknown()}
	known.Catalog.Set(statement.Name(table), &catalog.Table{Layout: layout})
	at := position.Position{Server: "3e11fa47-71ca-11e1-9e33-c80aa9429562", File: "binlog.000007", Offset: wire.FirstOffset, FileCreated: 1772370000}
	f, err := newFollower(r, &source{server: &statement.Server{}}, position.Checkpoint{Position: at, Layouts: known.encode()})
	return func(events []wire.Event) error {
		for i := range events {
			if err := f.receive(&events[i]); err != nil {
				return err
			}
		}
		return nil
	}, err
}
