package transfer

import (
	"slices"

	"github.com/binlane/binlane/cdc"
)

// recordMaker makes the records of one transaction after another, in one Record.
type recordMaker struct {
	record      Record
	origin, ids []byte
}

func (m *recordMaker) begin(tx *cdc.Transaction, table cdc.Table, kind Kind) {
	m.origin = appendOrigin(m.origin[:0], tx)
	m.record = Record{CommittedAt: tx.CommittedAt, Source: Source{
		Kind: kind, Table: table.String(), File: tx.Start.File, Offset: tx.Start.Offset, GTID: tx.GTID,
		Server: tx.Start.Server, FileCreated: tx.Start.FileCreated,
	}}
}

// next returns a record that points into from, to and fields.
func (m *recordMaker) next(id, user, from, to, fields []byte) *Record {
	m.ids = appendEventID(m.ids[:0], m.origin, id)
	idAt, userAt := len(m.ids), len(m.ids)+len(id)
	m.ids = append(append(m.ids, id...), user...)
	r, ids := &m.record, string(m.ids) // one allocation for the three
	r.EventID, r.TransferID, r.UserID = ids[:idAt], ids[idAt:userAt], ids[userAt:]
	r.From, r.To, r.Fields = orNil(from), orNil(to), orNil(fields)
	return r
}

func orNil(value []byte) []byte {
	if len(value) == 0 {
		return nil
	}
	return slices.Clip(value)
}
