package column

import (
	"errors"
	"math"
)

// Image says how a row image is encoded.
type Image struct {
	// Present is the rows event's bitmap of the columns that the image holds.
	Present []byte
	// PartialJSON is true for the after-image of a PARTIAL_UPDATE_ROWS_EVENT.
	PartialJSON bool
}

// Decoder reads the row images of one table. It is safe for concurrent use.
type Decoder struct {
	layout    *Layout
	fields    []field
	strides   []stride
	documents int // the number of JSON columns
}

// stride is the part of a field's storage that it takes to step over a value.
type stride struct {
	size, prefix uint8
	limit        uint32
}

// field is all that is needed to read one column's values. The hash of a long unique key has only its storage.
type field struct {
	storage
	column     *Column
	kind       Kind
	style      jsonStyle
	charset    charset
	unreadable error // from Check
	// verbatim is set for text whose ASCII is stored as it is.
	verbatim bool
}

// NewDecoder returns a decoder for the rows that follow a table map, or an error if the layout differs
// from anything that the map tells. It keeps l, and none of m's slices.
//
// Success does not prove that l is the layout that the rows were written under: unless
// binlog_row_metadata is FULL, a map does not show that labels, or columns of one type, changed places.
// No map of MariaDB tells a UUID from an INET6 or a BINARY(16), or the scale of an old temporal type.
func NewDecoder(l *Layout, m TableMap) (*Decoder, error) {
	logged, err := m.decode()
	if err != nil {
		return nil, err
	}
	if err := logged.verify(l); err != nil {
		return nil, err
	}
	d := &Decoder{layout: l, fields: make([]field, len(logged.columns))}
	for i := range d.fields {
		f := &d.fields[i]
		f.storage = logged.columns[i].storage
		if f.log == logJSON {
			d.documents++
		}
		d.strides = append(d.strides, stride{uint8(f.size), uint8(f.prefix), uint32(min(f.storedLimit(), math.MaxUint32))})
		if i < len(l.Columns) {
			c := &l.Columns[i]
			f.column, f.kind, f.style, f.charset, f.unreadable = c, c.Kind(), c.jsonStyle(), charsets[c.Charset], c.Check()
			_, unicode := f.charset.(*utf8Charset)
			f.verbatim = f.kind == KindText && unicode && !f.compressed
		}
	}
	return d, nil
}

var (
	errShortImage = errors.New("the row image is cut short; the event is damaged, or belongs to another table map")
	errEmptyImage = errors.New("the row image holds no columns; the writer must use binlog_row_image=FULL")
)

// partialJSONOption is the only value option that MySQL defines.
const partialJSONOption = 1

// Read finds the values of the image at the start of data, and returns what follows it, which is
// always shorter than data. It reuses row's storage, and row points into data until the next Read.
// After an error, row has no values.
func (d *Decoder) Read(row *Row, data []byte, image Image) (rest []byte, err error) {
	if cap(row.cells) < len(d.fields) {
		row.cells = make([]cell, len(d.fields))
	}
	row.decoder, row.data, row.cells = d, data, row.cells[:len(d.layout.Columns)]
	end, err := d.walk(row.cells[:len(d.fields)], data, image)
	if err != nil {
		clear(row.cells)
		return nil, err
	}
	return data[end:], nil
}

// walk fills cells and returns the image's size.
func (d *Decoder) walk(cells []cell, data []byte, image Image) (int, error) {
	if len(image.Present) < bitmapSize(len(d.fields)) {
		return 0, errShortImage
	}
	var diffs []byte
	rest := data
	if image.PartialJSON {
		var err error
		if diffs, rest, err = d.cutDiffBitmap(data); err != nil {
			return 0, err
		}
	}
	present := countBits(image.Present, len(d.fields))
	if present == 0 {
		return 0, errEmptyImage
	}
	if len(rest) < bitmapSize(present) {
		return 0, errShortImage
	}
	nulls, at := rest, len(data)-len(rest)+bitmapSize(present)

	// nulls has a bit for each present column.
	nullBit, whole := 0, present == len(cells)
	for i, s := range d.strides[:len(cells)] {
		if !whole && !bitIsSet(image.Present, i) {
			cells[i] = cell{state: absent}
			continue
		}
		nullBit++
		if bitIsSet(nulls, nullBit-1) {
			cells[i] = cell{state: null}
			continue
		}
		size := uint64(s.size)
		if s.prefix > 0 {
			if len(data)-at < int(s.prefix) {
				return 0, errShortImage
			}
			size = uint64(data[at])
			if s.prefix > 1 {
				size = littleEndian(data[at : at+int(s.prefix)])
			}
			at += int(s.prefix)
			if size > uint64(s.limit) {
				return 0, d.fields[i].column.errorf("%w", errMalformed)
			}
		}
		if size > uint64(len(data)-at) {
			return 0, errShortImage
		}
		cells[i] = cell{start: at, end: at + int(size), state: stored}
		at += int(size)
	}
	if diffs != nil {
		d.hideDiffs(cells, diffs)
	}
	return at, nil
}

// hideDiffs takes the values that are diffs for absent. diffs has a bit for each JSON column, present or not.
func (d *Decoder) hideDiffs(cells []cell, diffs []byte) {
	bit := 0
	for i := range d.fields {
		if d.fields[i].log != logJSON {
			continue
		}
		if bitIsSet(diffs, bit) && cells[i].state == stored {
			cells[i].state = absent
		}
		bit++
	}
}

// cutDiffBitmap removes the value options from the start of a partial update's after-image, and the
// bitmap of the JSON columns that hold a diff, if there is one.
func (d *Decoder) cutDiffBitmap(data []byte) (diffs, rest []byte, err error) {
	options, rest, ok := cutPacked(data)
	size := bitmapSize(d.documents)
	switch {
	case ok && options == 0:
		return nil, rest, nil
	case ok && options != partialJSONOption:
		return nil, nil, errors.New("the row image uses an unknown value option; the writer must use an empty binlog_row_value_options")
	case !ok || len(rest) < size:
		return nil, nil, errShortImage
	}
	return rest[:size], rest[size:], nil
}
