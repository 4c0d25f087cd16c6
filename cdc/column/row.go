package column

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
)

// Row is one row image, as [Decoder.Read] found it. Its values are decoded only when asked for, by
// their index in the layout. The zero Row is ready for Read, and has no values.
type Row struct {
	decoder *Decoder
	data    []byte
	cells   []cell
	// types is room for those of a document's scalars.
	types []byte
}

// cell places a value, without its length prefix, in the row's data.
type cell struct {
	start, end int
	state      cellState
}

type cellState uint8

const (
	absent cellState = iota
	null
	stored
)

// Layout returns the layout that the row was read with, or nil before the first Read.
func (r *Row) Layout() *Layout {
	if r.decoder == nil {
		return nil
	}
	return r.decoder.layout
}

// Has reports whether the image tells column i's value, which may be NULL. It is false if the image
// leaves the column out, or holds only a JSON diff for it. Under PARTIAL_JSON an update logs an empty
// diff for a document that it did not change.
func (r *Row) Has(i int) bool { return r.state(i) != absent }

// IsNull reports whether the image has NULL for column i. An absent value is not NULL.
func (r *Row) IsNull(i int) bool { return r.state(i) == null }

// Size returns how many bytes the image holds of column i's value, so that a large one can be refused before it is decoded.
func (r *Row) Size(i int) int {
	if r.state(i) != stored {
		return 0
	}
	return r.cells[i].end - r.cells[i].start
}

func (r *Row) state(i int) cellState {
	if i < 0 || i >= len(r.cells) {
		return absent
	}
	return r.cells[i].state
}

// AppendText appends column i's value as unquoted UTF-8 text. It fails if the value is NULL or absent.
func (r *Row) AppendText(dst []byte, i int) ([]byte, error) {
	if r.state(i) != stored {
		return dst, r.noValue(i)
	}
	return r.append(dst, i, bare)
}

// AppendJSON appends column i's value as JSON, with null for NULL. It fails if the value is absent.
func (r *Row) AppendJSON(dst []byte, i int) ([]byte, error) {
	switch r.state(i) {
	case stored:
		return r.append(dst, i, r.decoder.fields[i].style)
	case null:
		return append(dst, "null"...), nil
	default:
		return dst, r.noValue(i)
	}
}

func (r *Row) noValue(i int) error {
	if i < 0 || i >= len(r.cells) {
		return fmt.Errorf("the row has %d columns, and none at index %d", len(r.cells), i)
	}
	if r.IsNull(i) {
		return r.decoder.fields[i].column.errorf("%w", errNull)
	}
	return r.decoder.fields[i].column.errorf("%w", errAbsent)
}

func (r *Row) append(dst []byte, i int, style jsonStyle) ([]byte, error) {
	f := &r.decoder.fields[i]
	if f.unreadable != nil {
		return dst, f.unreadable
	}
	opened, src := style.quote(dst), r.data[r.cells[i].start:r.cells[i].end]
	if f.verbatim && isPlain(src) && (f.log != logString || !bytes.HasSuffix(src, []byte(" "))) {
		return style.quote(append(opened, src...)), nil
	}
	out, err := f.appendText(opened, src)
	if err != nil {
		return dst, f.column.errorf("%w", err)
	}
	return style.close(out, len(opened)), nil
}

// appendText appends a stored value, whose length the Decoder has checked.
func (f *field) appendText(dst, src []byte) ([]byte, error) {
	if f.compressed {
		var ok bool
		if src, ok = f.expand(src); !ok {
			return dst, errMalformed
		}
	}
	switch f.kind {
	case KindInteger:
		if f.column.Unsigned {
			return strconv.AppendUint(dst, littleEndian(src), 10), nil
		}
		return strconv.AppendInt(dst, signed(src), 10), nil
	case KindDecimal:
		return appendPackedDecimal(dst, src, f.length, f.scale)
	case KindFloat:
		if f.log == logFloat {
			return appendFloat(dst, float64(math.Float32frombits(uint32(littleEndian(src)))), 32)
		}
		return appendFloat(dst, math.Float64frombits(littleEndian(src)), 64)
	case KindBit:
		n := bigEndian(src)
		if n>>f.length != 0 {
			return dst, errMalformed
		}
		return strconv.AppendUint(dst, n, 10), nil
	case KindYear:
		if src[0] == 0 {
			return append(dst, '0'), nil
		}
		return appendDigits(dst, 1900+uint64(src[0]), 4), nil
	case KindText:
		return appendDecoded(dst, src, f.charset, f.log == logString)
	case KindEnum:
		return appendEnum(dst, littleEndian(src), f.column.Labels)
	case KindSet:
		return appendSet(dst, littleEndian(src), f.column.Labels)
	case KindBinary:
		dst = hex.AppendEncode(dst, src)
		if f.log == logString {
			// The binlog drops BINARY's trailing zero bytes.
			dst = appendDigits(dst, 0, 2*(int(f.limit)-len(src)))
		}
		return dst, nil
	case KindUUID, KindAddress:
		return appendIdentifier(dst, src, dataTypes[f.column.Type]), nil
	case KindJSON:
		return new(documentPrinter).print(dst, src)
	default:
		return appendTemporal(dst, src, f.log, f.scale)
	}
}

func (f *field) expand(src []byte) ([]byte, bool) {
	return expand(src, min(uint64(f.limit), 1<<(8*f.prefix)-1))
}

func appendEnum(dst []byte, number uint64, labels []string) ([]byte, error) {
	if number > uint64(len(labels)) {
		return dst, errMalformed
	}
	if number == 0 {
		return dst, nil
	}
	return append(dst, labels[number-1]...), nil
}

func appendSet(dst []byte, members uint64, labels []string) ([]byte, error) {
	if members>>len(labels) != 0 {
		return dst, errMalformed
	}
	start := len(dst)
	for i, label := range labels {
		if members>>i&1 == 0 {
			continue
		}
		// Like the server, this writes no comma after a first label that is empty.
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst = append(dst, label...)
	}
	return dst, nil
}
