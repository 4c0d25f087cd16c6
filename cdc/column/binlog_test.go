package column

import (
	"bytes"
	"context"
	"log/slog"
	"net/netip"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// event is a rows event with its table map.
type event struct {
	Map TableMap
	// Images has one entry for an insert or a delete, and two, which alternate in Data, for an update.
	Images []Image
	Data   []byte
}

var readers atomic.Uint32

// logged runs statements, and returns the rows events that they wrote for the schema.
func (d *database) logged(t *testing.T, statements string) []event {
	t.Helper()
	start := d.position(t)
	d.run(t, statements)
	end := d.position(t)

	address := netip.MustParseAddrPort(d.server.Addr())
	syncer := replication.NewBinlogSyncer(replication.BinlogSyncerConfig{
		ServerID: 100 + readers.Add(1), Host: address.Addr().String(), Port: address.Port(), User: "root", Flavor: choose(d.mariaDB(), mysql.MariaDBFlavor, mysql.MySQLFlavor),
		RawModeEnabled: true, DisableRetrySync: true, Logger: slog.New(slog.DiscardHandler),
	})
	defer syncer.Close()
	stream, err := syncer.StartSync(start)
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()

	// A statement's table map directly precedes its rows, since no test writes two tables at once.
	var types, optional, data []byte
	parser := replication.NewBinlogParser()
	parser.SetFlavor(choose(d.mariaDB(), mysql.MariaDBFlavor, mysql.MySQLFlavor))
	parser.SetTableMapOptionalMetaDecodeFunc(func(rest []byte) error {
		optional = bytes.Clone(rest)
		return nil
	})
	parser.SetRowsEventDecodeFunc(func(e *replication.RowsEvent, body []byte) error {
		size, err := e.DecodeHeader(body)
		data = body[size:]
		return err
	})
	var events []event
	for at := start.Pos; at < end.Pos; {
		raw, err := stream.GetEvent(ctx)
		must(t, err)
		at = raw.Header.LogPos
		if raw.Header.EventType == replication.TABLE_MAP_EVENT {
			types = disguiseTypes(raw.RawData)
		}
		parsed, err := parser.Parse(raw.RawData)
		must(t, err)
		rows, ok := parsed.Event.(*replication.RowsEvent)
		if !ok || string(rows.Table.Schema) != d.schema {
			continue
		}
		images := []Image{{Present: rows.ColumnBitmap1}}
		if rows.ColumnBitmap2 != nil {
			images = append(images, Image{rows.ColumnBitmap2, raw.Header.EventType == replication.PARTIAL_UPDATE_ROWS_EVENT})
		}
		table := TableMap{types, rows.Table.ColumnMeta, rows.Table.NullBitmap, optional, d.mariaDB()}
		events = append(events, event{table, images, data})
	}
	if len(events) == 0 {
		t.Fatalf("%.300s logged no rows", statements)
	}
	return events
}

// disguiseTypes returns a table map's types, and replaces those in the event whose metadata go-mysql
// does not know.
func disguiseTypes(event []byte) []byte {
	rest := event[replication.EventHeaderSize+8:]
	for range 2 {
		rest = rest[1+int(rest[0])+1:] // the schema's name, and the table's
	}
	types, _, _ := cutPackedBytes(rest)
	logged := bytes.Clone(types)
	for i, t := range types {
		if plain, ok := map[logType]logType{logCompressedBlob: logBlob, logCompressedVarchar: logVarchar}[logType(t)]; ok {
			types[i] = byte(plain)
		}
	}
	return logged
}

func (d *database) position(t *testing.T) mysql.Position {
	t.Helper()
	status := d.query(t, choose(d.is("8.4", "9"), "SHOW BINARY LOG STATUS", "SHOW MASTER STATUS"))[0]
	offset, err := strconv.ParseUint(string(status[1]), 10, 32)
	must(t, err)
	return mysql.Position{Name: string(status[0]), Pos: uint32(offset)}
}

// readRows returns every image of the events.
func readRows(t *testing.T, layout *Layout, events []event) []*Row {
	t.Helper()
	var rows []*Row
	for _, e := range events {
		decoder, err := NewDecoder(layout, e.Map)
		must(t, err)
		for data := e.Data; len(data) > 0; {
			for _, image := range e.Images {
				row := &Row{}
				data, err = decoder.Read(row, data, image)
				must(t, err)
				rows = append(rows, row)
			}
		}
	}
	return rows
}
