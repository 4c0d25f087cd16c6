package feed

import (
	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/position"
)

// Restater makes as much of a record as a copy reads, from a row that a query gave.
type Restater struct{ fields object }

// Add makes a column of the rows a field of the records.
func (r *Restater) Add(column int, name string) { r.fields.add(column, name) }

// Put returns the value of a record that writes the row, or nil if the row can have none.
func (r *Restater) Put(row table.Row) []byte {
	after, err := r.read(row)
	if err != nil {
		return nil
	}
	return restate(&noRow, after)
}

// Delete is Put for a record that deletes it.
func (r *Restater) Delete(row table.Row) []byte {
	before, err := r.read(row)
	if err != nil {
		return nil
	}
	return restate(before, &noRow)
}

func (r *Restater) read(row table.Row) (m *image, err error) {
	if err := table.Within(mostRowMegabytes, row, r.fields.columns); err != nil {
		return nil, err
	}
	m = &image{}
	m.fields, m.exact, err = r.fields.appendExactly(nil, nil, row)
	return m, err
}

func restate(before, after *image) []byte {
	value := append([]byte(`{"before":`), before.fields...)
	value = append(append(value, `,"after":`...), after.fields...)
	return append(appendExactMember(value, before, after), '}')
}

// VersionAt returns the version of a row as it is at a place in the present epoch's log.
// Each change from there on has a greater one, and so has each later snapshot.
func VersionAt(note route.Note, at position.Position) string {
	return string(appendStep([]byte(versionAt(note.Epoch, at)), stepRead(note.Sweep.Number)))
}

// IsChangeAfter reports whether a record is no snapshot's, and has a greater version.
func IsChangeAfter(value []byte, version string) bool {
	return Op(gjson.GetBytes(value, "op").Str) != OpRead && gjson.GetBytes(value, "version").Str > version
}
