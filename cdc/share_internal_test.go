package cdc

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/binlane/binlane/cdc/internal/catalog"
	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/cdc/internal/wire"
	"github.com/binlane/binlane/position"
)

// A lone reader gets past 4 GB on the connection that it has. The events are made up, since no test can write that much.
func TestSharingPast4GBIsNoGap(t *testing.T) {
	const start = math.MaxUint32 - 50
	share := NewShare(time.Hour)
	at := func(offset uint64, leads bool) *follower {
		known := layouts{Catalog: catalog.Unknown(statement.Name{Schema: "bank", Name: "transfers"})}
		f, err := newFollower(&Reader{Share: share, Leads: leads}, &source{server: &statement.Server{}},
			position.Checkpoint{Position: position.Position{File: "binlog.000007", Offset: offset, FileCreated: 1}, Layouts: known.encode()})
		if err != nil {
			t.Fatal(err)
		}
		f.link.opened, f.offset = true, offset
		return f
	}
	read := func(f *follower, ends ...uint64) {
		f.sharing.openRing()
		for _, end := range ends {
			event := wire.Event{EventHeader: replication.EventHeader{EventType: replication.IGNORABLE_EVENT, LogPos: uint32(end)}}
			if err := f.receiveShared(&event, false); err != nil {
				t.Fatalf("the reader left its connection at %d: %v", f.at.Offset, err)
			}
		}
	}
	leader, apart, subscriber := at(start-100, true), at(start+100, false), at(start, false)
	read(leader, start, start+100, start+200)
	read(apart, start+200)

	if !subscriber.sharing.subscribe(subscriber.at) {
		t.Fatal("the leader's events do not begin where they should")
	}
	leader.sharing.leave()
	if err := subscriber.walk(t.Context()); !errors.Is(err, ErrConnection) || subscriber.at.Offset != start+200 {
		t.Errorf("got %v at %d, want a connection's error after the last event", err, subscriber.at.Offset)
	}
}
