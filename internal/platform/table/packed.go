package table

import (
	"database/sql"
	"encoding/binary"
	"iter"
	"slices"
)

// chunkBytes is the memory that is taken at once for packed rows.
const chunkBytes = 64 << 10

// Packed is a query's row in one piece. Two rows of one query are equal only if the server sent the same of them.
type Packed []byte

// Page is some rows of a scan, in its order.
type Page struct {
	Rows []Packed
	// Bytes is how many the server sent of them.
	Bytes int
	// Next is the cursor up to which the page has every row, or nil if that is the scan's end.
	Next []string

	unpacked Selected
}

// hold ends after MostPageBytes.
func hold(rows iter.Seq2[*Selected, error], expected int) (*Page, error) {
	p := &Page{Rows: make([]Packed, 0, expected)}
	var chunk, packed []byte
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		if len(p.Rows) == 0 {
			p.unpacked = Selected{layout: row.layout, results: row.results, Raw: make([]sql.RawBytes, len(row.Raw)), Types: make([][]byte, len(row.Types))}
		}
		packed = row.pack(packed[:0])
		if len(packed) > cap(chunk) {
			chunk = make([]byte, 0, max(len(packed), chunkBytes))
		}
		chunk = append(chunk, packed...)
		p.Rows, chunk = append(p.Rows, slices.Clip(chunk)), chunk[len(chunk):]
		p.Bytes += row.Bytes()
		if p.Bytes >= MostPageBytes {
			break
		}
	}
	return p, nil
}

func (s *Selected) pack(dst []byte) []byte {
	for _, raw := range s.Raw {
		dst = packValue(dst, raw)
	}
	for _, types := range s.Types {
		dst = packValue(dst, types)
	}
	return packValue(dst, s.Computed)
}

// Unpack takes one of the page's rows. The result is valid until the next call.
func (p *Page) Unpack(row Packed) *Selected {
	s := &p.unpacked
	for i := range s.Raw {
		s.Raw[i], row = unpackValue(row)
	}
	for i := range s.Types {
		s.Types[i], row = unpackValue(row)
	}
	s.Computed, _ = unpackValue(row)
	return s
}

// packValue begins with 0 for NULL, and otherwise with the length plus 1.
func packValue(dst, value []byte) []byte {
	if value == nil {
		return append(dst, 0)
	}
	return append(binary.AppendUvarint(dst, uint64(len(value))+1), value...)
}

func unpackValue(packed []byte) (value, rest []byte) {
	size, start := binary.Uvarint(packed)
	if size == 0 {
		return nil, packed[start:]
	}
	end := start + int(size) - 1
	return packed[start:end:end], packed[end:]
}
