package cdc_test

import (
	"encoding/binary"
	"fmt"
	"slices"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/wire"
)

// The statuses of syntheticLayout, by their numbers.
const delayed, prepared, done = 1, 2, 3

// syntheticLayout is that of every table in a syntheticLog.
var syntheticLayout = &column.Layout{Key: []int{0}, Columns: []column.Column{
	{Name: "id", Type: "bigint"},
	{Name: "user_id", Type: "bigint"},
	{Name: "status", Type: "enum", Charset: "utf8mb4", Labels: []string{"DELAY", "PREPARATION", "DONE"}},
	{Name: "amount", Type: "decimal", Length: 18, Scale: 2},
	{Name: "bank_code", Type: "varchar", Length: 8, Bytes: 32, Charset: "utf8mb4"},
	{Name: "account_no", Type: "varchar", Length: 32, Bytes: 128, Charset: "utf8mb4"},
	{Name: "memo", Type: "varchar", Length: 50, Bytes: 200, Charset: "utf8mb4"},
	{Name: "due_at", Type: "datetime"},
	{Name: "created_at", Type: "datetime"},
}}

// syntheticDescription is syntheticLayout in a table map: the types, their metadata, and that none is nullable.
var syntheticDescription = []byte{
	9, protocol.MYSQL_TYPE_LONGLONG, protocol.MYSQL_TYPE_LONGLONG, protocol.MYSQL_TYPE_STRING, protocol.MYSQL_TYPE_NEWDECIMAL,
	protocol.MYSQL_TYPE_VARCHAR, protocol.MYSQL_TYPE_VARCHAR, protocol.MYSQL_TYPE_VARCHAR, protocol.MYSQL_TYPE_DATETIME2, protocol.MYSQL_TYPE_DATETIME2,
	12, protocol.MYSQL_TYPE_ENUM, 1, 18, 2, 32, 0, 128, 0, 200, 0, 0, 0,
	0, 0,
}

// syntheticLog holds events as MySQL 8 logs them without GTIDs, for what has to run without a server.
type syntheticLog []wire.Event

// update adds a transaction that takes the rows of a table in the schema bank from DELAY to a status.
func (l *syntheticLog) update(table string, status byte, ids ...int) {
	const rowsInEvent, schema = 50, "\x04bank\x00"
	tableID := []byte{77, 0, 0, 0, 0, 0, 0, 0}
	opening := append(make([]byte, 1+16+8), replication.LogicalTimestampTypeCode)
	opening = binary.LittleEndian.AppendUint64(append(opening, make([]byte, 16)...), 1772379000123456+uint64(len(*l)))
	l.add(replication.ANONYMOUS_GTID_EVENT, opening)
	l.add(replication.QUERY_EVENT, append(make([]byte, 14), "BEGIN"...))
	l.add(replication.TABLE_MAP_EVENT, slices.Concat(tableID, []byte(schema), []byte{byte(len(table))}, []byte(table+"\x00"), syntheticDescription))
	for some := range slices.Chunk(ids, rowsInEvent) {
		body := slices.Concat(tableID, []byte{2, 0, 9, 0xff, 0xff, 0xff, 0xff})
		for _, id := range some {
			body = appendImage(appendImage(body, id, delayed), id, status)
		}
		l.add(replication.UPDATE_ROWS_EVENTv2, body)
	}
	l.add(replication.XID_EVENT, make([]byte, 8))
}

func (l *syntheticLog) add(kind replication.EventType, body []byte) {
	event := wire.Event{EventHeader: replication.EventHeader{EventType: kind, Timestamp: 1772379000}}
	event.Body.Set(body)
	*l = append(*l, event)
}

func appendImage(dst []byte, id int, status byte) []byte {
	const moment = "\x99\xb9\x42\xf7\x80" // 2026-03-01 15:30:00
	dst = binary.LittleEndian.AppendUint64(append(dst, 0, 0), uint64(id))
	dst = append(binary.LittleEndian.AppendUint64(dst, uint64(id%3200)), status)
	dst = append(binary.BigEndian.AppendUint32(append(dst, 0x80, 0, 0, 0), 10500), 0)
	for _, text := range []string{"088", fmt.Sprintf("3333%09d", id), "rent for the month of March"} {
		dst = append(append(dst, byte(len(text))), text...)
	}
	return append(dst, moment+moment...)
}
