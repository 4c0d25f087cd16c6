package transfer_test

import (
	"testing"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// Ledgers keep event ids for good. If these values change, an upgrade takes old moves for new ones.
func TestEventIDs(t *testing.T) {
	const (
		server      = "3e11fa47-71ca-11e1-9e33-c80aa9429562"
		withGTID    = "4687ba3a50acd4b95247c78f3f3b36de"
		withoutGTID = "e823325aefbdea459ee7c714af12e9ca"
	)
	f := newFixture(t, stacktest.MySQL(t))
	start := f.now()
	f.exec("UPDATE transfers SET status = 'PREPARATION' WHERE id = 1")

	// eventID places that one move elsewhere.
	eventID := func(gtid string, edit func(*cdc.Transaction)) string {
		var records []transfer.Record
		must(t, f.follow(start, func(tx *cdc.Transaction) error {
			tx.Start = position.Position{Server: server, File: "binlog.000007", Offset: 1234, FileCreated: 1772370000}
			tx.GTID, tx.Stamp = gtid, time.UnixMicro(1772379000123456)
			edit(tx)
			return f.rule().Fold(tx, transfer.KindBinlog, collect(&records))
		}))
		equal(t, "records", len(records), 1)
		return records[0].EventID
	}
	equal(t, "the id with a GTID", eventID(server+":23", func(*cdc.Transaction) {}), withGTID)
	equal(t, "the id without", eventID("", func(*cdc.Transaction) {}), withoutGTID)
	equal(t, "the id after a failover", eventID(server+":23", func(tx *cdc.Transaction) {
		tx.Start = position.Position{Server: "replica", File: "binlog.000002", Offset: 99, FileCreated: 1}
	}), withGTID)

	later := func(tx *cdc.Transaction) { tx.Stamp = tx.Stamp.Add(time.Microsecond) }
	seen := map[string]string{withGTID: "the move with a GTID", withoutGTID: "the move without"}
	for name, id := range map[string]string{
		"another GTID":              eventID(server+":24", func(*cdc.Transaction) {}),
		"the GTID after a reset":    eventID(server+":23", later),
		"another server":            eventID("", func(tx *cdc.Transaction) { tx.Start.Server = "replica" }),
		"another file":              eventID("", func(tx *cdc.Transaction) { tx.Start.File = "binlog.000008" }),
		"another offset":            eventID("", func(tx *cdc.Transaction) { tx.Start.Offset++ }),
		"the file after a reset":    eventID("", func(tx *cdc.Transaction) { tx.Start.FileCreated++ }),
		"a reset within one second": eventID("", later),
	} {
		if other, taken := seen[id]; taken {
			t.Errorf("%s has the id of %s", name, other)
		}
		seen[id] = name
	}
}

func TestRecordIsTheSameFromEveryStart(t *testing.T) {
	withAndWithoutGTIDs(t, func(t *testing.T, server *stack.MySQL) {
		f := newFixture(t, server)
		starts := map[string]position.Checkpoint{"the file before": f.now()}
		f.exec("FLUSH BINARY LOGS")
		near := f.now()
		undated, top := near, near
		undated.Position.FileCreated, top.Position.Offset = 0, 4
		starts["the transaction"], starts["an undated position"], starts["the top of the file"] = near, undated, top

		f.exec("SET original_commit_timestamp = 1772379000123456; UPDATE transfers SET status = 'PREPARATION' WHERE id = 1")
		var gtid string
		must(t, f.db.QueryRowContext(t.Context(), "SELECT GTID_SUBTRACT(@@gtid_executed, ?)", near.Position.GTIDs).Scan(&gtid))

		want, err := f.records(near, transfer.KindBinlog)
		must(t, err)
		equal(t, "records", len(want), 1)
		equal(t, "committed_at", want[0].CommittedAt, time.UnixMicro(1772379000123456))
		equal(t, "source", want[0].Source, transfer.Source{
			Kind: transfer.KindBinlog, Table: f.table.String(),
			File: near.Position.File, Offset: near.Position.Offset, GTID: gtid, Server: near.Position.Server, FileCreated: near.Position.FileCreated,
		})
		for name, start := range starts {
			got, err := f.records(start, transfer.KindBinlog)
			must(t, err)
			equal(t, "records from "+name, got, want)
		}
	})
}
