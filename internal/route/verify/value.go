package verify

import (
	"encoding/binary"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route/feed"
)

// digestBytes is what a digest has of each compared field.
const digestBytes = 8

// spell gives one text to all that the copy's column stores as one value, so that it may be wider than the source's.
func (f field) spell(text string) string {
	switch f.to.Kind() {
	case column.KindInteger, column.KindDecimal, column.KindFloat:
		if strings.Contains(text, ".") && !strings.Contains(text, "e") {
			return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
		}
	case column.KindTimestamp, column.KindDateTime, column.KindDate, column.KindTime:
		if shortest, err := table.Moment(f.to, text); err == nil {
			return shortest
		}
	case column.KindSet:
		return strings.Join(slices.Sorted(strings.SplitSeq(text, ",")), ",")
	case column.KindJSON:
		// Text that became a document has lost its spacing, and the order of its members.
		if f.from.Kind() != column.KindJSON && gjson.Valid(text) {
			return string(appendSorted(nil, gjson.Parse(strings.TrimSpace(text))))
		}
	default:
	}
	return text
}

// appendSorted gives one text to all spellings of a document. A whole number stays apart from a fraction with its value.
func appendSorted(dst []byte, document gjson.Result) []byte {
	switch text := document.Raw; {
	case document.IsObject():
		dst = append(dst, '{')
		for name, member := range table.SortedMembers(document) {
			dst = append(appendSorted(strconv.AppendQuote(dst, name), member), ',')
		}
		return append(dst, '}')
	case document.IsArray():
		dst = append(dst, '[')
		for _, member := range document.ForEach {
			dst = append(appendSorted(dst, member), ',')
		}
		return append(dst, ']')
	case document.Type == gjson.String:
		return strconv.AppendQuote(dst, document.Str)
	case document.Type == gjson.Number && strings.ContainsAny(text, "eE"):
		whole, fraction, _ := strings.Cut(strconv.FormatFloat(document.Num, 'f', -1, 64), ".")
		return append(dst, whole+"."+fraction...)
	case strings.Contains(text, "."):
		return append(dst, strings.TrimRight(text, "0")...)
	default:
		return append(dst, text...)
	}
}

// appendID names a row by the copy's key. Whole numbers sort by their values.
func (p *pair) appendID(id []byte, key []string) []byte {
	for n, text := range key {
		text = p.key[n].spell(text)
		id = append(binary.AppendUvarint(id, uint64(len(text))), text...)
	}
	return id
}

// keyOf returns the texts in an id.
func keyOf(id []byte) (key []string) {
	for len(id) > 0 {
		length, n := binary.Uvarint(id)
		key, id = append(key, string(id[n:n+int(length)])), id[n+int(length):]
	}
	return key
}

// recordID returns false if a record's row lacks a field of the key.
func (p *pair) recordID(row feed.Row) ([]byte, bool) {
	key := make([]string, len(p.key))
	for n, f := range p.key {
		written := f.in(row)
		if !written.Exists() {
			return nil, false
		}
		key[n] = table.KeyText(f.from, table.JSONText(written.Raw), row.Exact[f.name])
	}
	return p.appendID(nil, key), true
}

func (f field) in(row feed.Row) gjson.Result { return row.Fields.Get(gjson.Escape(f.name)) }

func (p *pair) digestSize() int { return digestBytes * len(p.compared) }

// digest is equal for equal rows, whatever the two servers' versions, zones and character sets.
func (s *side) digest(row *table.Selected) []byte {
	digest := make([]byte, 0, s.digestSize())
	var written []byte
	for n, i := range s.comparedAt {
		var exact *column.Exact
		var err error
		written, exact, err = row.AppendExactJSON(written[:0], i)
		v := value{unreadable: s}
		if err == nil {
			v = s.compared[n].value(&s.layout.Columns[i], string(written), exact)
		}
		digest = s.appendDigest(digest, v)
	}
	return digest
}

// recordDigest is digest for a record's row. It returns false if that lacks a field.
func (p *pair) recordDigest(row feed.Row) ([]byte, bool) {
	digest := make([]byte, 0, p.digestSize())
	for _, f := range p.compared {
		written := f.in(row)
		if !written.Exists() {
			return nil, false
		}
		digest = p.appendDigest(digest, f.value(f.from, written.Raw, row.Exact[f.name]))
	}
	return digest, true
}

func (p *pair) appendDigest(digest []byte, v value) []byte {
	return binary.LittleEndian.AppendUint64(digest, maphash.Comparable(p.seed, v))
}

// value is one of a row's, in the form in which it is compared.
type value struct {
	null             bool
	text, hex, types string
	// unreadable keeps a value that a side could not give from equalling any of the other's.
	unreadable *side
}

// value takes one as a record has it, from either of the field's columns.
func (f field) value(c *column.Column, written string, exact *column.Exact) value {
	if written == "null" && exact == nil {
		return value{null: true}
	}
	if c.Kind() != column.KindJSON {
		written = table.JSONText(written)
	}
	v := value{text: f.spell(written)}
	if exact != nil {
		v.hex = exact.Hex
	}
	if exact != nil && f.from.Kind() == f.to.Kind() {
		v.types = exact.Types
	}
	return v
}
