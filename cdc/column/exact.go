package column

import (
	"bytes"
	"encoding/hex"
	"errors"
	"unicode/utf8"
)

// Exact is what a value's JSON leaves out. With both, the value can be stored again as it was.
// Its JSON encoding is part of a feed's records: a tag is never renamed or reused.
type Exact struct {
	// Types has the [ScalarType] of each of a document's scalars, in the order of its text. It is
	// empty if each has its [ImpliedType], unless the document is null, which it thus tells from NULL.
	Types string `json:"types,omitempty"`
	// Hex has the bytes of text that is not valid in Charset, or of a document's text that is not. The JSON has U+FFFD for each bad run.
	Hex     string `json:"hex,omitempty"`
	Charset string `json:"charset,omitempty"`
}

const replacement = string(utf8.RuneError)

// AppendExactJSON is like [Row.AppendJSON], but keeps all of a document's digits, as MySQL 8 prints them,
// and takes text that is not valid. The Exact is nil if the JSON says all.
func (r *Row) AppendExactJSON(dst []byte, i int) ([]byte, *Exact, error) {
	if r.state(i) != stored {
		dst, err := r.AppendJSON(dst, i)
		return dst, nil, err
	}
	f, src := &r.decoder.fields[i], r.data[r.cells[i].start:r.cells[i].end]
	if f.kind == KindJSON {
		p := documentPrinter{exact: true, types: r.types[:0]}
		out, err := p.print(dst, src)
		if err != nil {
			return dst, nil, f.column.errorf("%w", err)
		}
		r.types = p.types
		return exactDocument(out, len(dst), p.types)
	}
	out, err := r.append(dst, i, f.style)
	if err == nil || !errors.Is(err, errCharacter) {
		return out, nil, err
	}
	if f.compressed {
		src, _ = f.expand(src) // as it just did
	}
	return f.column.exactText(dst, src, f.column.Charset)
}

// AppendExactQueryJSON is [Row.AppendExactJSON] for the result of [Column.Select]. That does not show the
// types of a document's scalars, so types has each [ScalarType] in the order of its text, or is nil for those implied.
func (c *Column) AppendExactQueryJSON(dst, raw, types []byte) ([]byte, *Exact, error) {
	if raw != nil && c.Kind() == KindJSON {
		rest := types
		out, err := appendPrinted(dst, raw, func(dst []byte, start int) []byte {
			if len(rest) > 0 && ImpliedType(string(dst[start:])).isWhole() {
				dst = ScalarType(rest[0]).complete(dst, start)
			}
			rest = rest[min(1, len(rest)):]
			return dst
		})
		if err != nil {
			return dst, nil, c.errorf("%w", err)
		}
		return exactDocument(out, len(dst), types)
	}
	out, err := c.AppendQueryJSON(dst, raw)
	if err == nil || !errors.Is(err, errCharacter) || c.Kind() != KindText {
		return out, nil, err
	}
	charset, src, _ := cutTag(raw) // as it just did
	return c.exactText(dst, src, string(charset))
}

func (t ScalarType) isWhole() bool { return t == ScalarInteger || t == ScalarUnsigned }

// exactDocument finishes the document that is dst[start:].
func exactDocument(dst []byte, start int, types []byte) ([]byte, *Exact, error) {
	var exact Exact
	text := dst[start:]
	if string(text) == "null" {
		exact.Types = string(ScalarNull)
	} else if !implies(text, types) {
		exact.Types = string(types)
	}
	if !utf8.Valid(text) {
		exact.Hex, exact.Charset = hex.EncodeToString(text), "utf8mb4"
		dst = append(dst[:start], bytes.ToValidUTF8(text, []byte(replacement))...)
	}
	if exact == (Exact{}) {
		return dst, nil, nil
	}
	return dst, new(exact), nil
}

func implies(text, types []byte) bool {
	for token, isScalar := range tokens(text) {
		if !isScalar || len(types) == 0 {
			continue
		}
		// These two are printed only in forms that imply them.
		if is := ScalarType(types[0]); is != ScalarString && is != ScalarDouble && is != ImpliedType(string(token)) {
			return false
		}
		types = types[1:]
	}
	return true
}

// exactText appends the JSON of text that is not valid in its character set.
func (c *Column) exactText(dst, src []byte, charset string) ([]byte, *Exact, error) {
	from := charsets[charset]
	space, _ := from.encode(nil, ' ')
	for c.Type == "char" && bytes.HasSuffix(src, space) {
		src = src[:len(src)-len(space)]
	}
	var text []byte
	for rest, wasValid := src, true; len(rest) > 0; {
		size := firstCharacter(rest, from)
		if size > 0 {
			text, _ = from.decode(text, rest[:size])
		} else if wasValid {
			text = append(text, replacement...)
		}
		wasValid = size > 0
		rest = rest[min(max(size, len(space)), len(rest)):] // no character is shorter than a space
	}
	return AppendString(dst, text), &Exact{Hex: hex.EncodeToString(src), Charset: charset}, nil
}

// firstCharacter returns the size of the character that begins src, or 0 if none does.
func firstCharacter(src []byte, from charset) int {
	var room [utf8.UTFMax]byte
	for size := 1; size <= min(from.widest(), len(src)); size++ {
		if _, ok := from.decode(room[:0], src[:size]); ok {
			return size
		}
	}
	return 0
}

// QueryExact returns a text column's stored bytes, valid or not, given the result of [Column.Select].
func (c *Column) QueryExact(raw []byte) (*Exact, error) {
	_, stored, err := cutTag(raw)
	if err != nil {
		return nil, c.errorf("%w", err)
	}
	return &Exact{Hex: hex.EncodeToString(stored), Charset: c.Charset}, nil
}

// ExactLiteral is [Column.Literal] for text that is not valid. It fails unless the column has that
// character set, or is utf8mb4 and the text utf8mb3. The server may still refuse the bytes.
func (c *Column) ExactLiteral(e *Exact) (string, error) {
	if err := c.Check(); err != nil {
		return "", err
	}
	from, to := Column{Charset: e.Charset}, *c
	from.modernize()
	to.modernize()
	stored, err := hex.DecodeString(e.Hex)
	if err != nil || c.Kind() != KindText || from.Charset != to.Charset && (from.Charset != "utf8mb3" || to.Charset != "utf8mb4") {
		return "", c.errorf("the value has bytes that are not valid in its character set, and only a text column in the same one can hold them")
	}
	return c.stringLiteral(stored), nil
}
