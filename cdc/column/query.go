package column

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"unicode/utf8"
)

// Select returns the expression to select for the column, whose result is only for
// [Column.AppendQueryText] and [Column.AppendQueryJSON]. It does not depend on the session's time
// zone, SQL mode or result character set. The column's name is not qualified, and there is no alias.
//
// Text, labels and digits are read as the table holds them now, even if they were altered since
// [Load]. After a column changed its [Kind], the layout must be loaded again.
func (c *Column) Select() string {
	name := QuoteName(c.Name)
	switch kind := c.Kind(); {
	case kind == KindTimestamp:
		// This returns the stored number. Any other way passes through the session's time zone.
		return asBytes("UNIX_TIMESTAMP(" + name + ")")
	case kind == KindFloat:
		// The product is a double without the column's display digits. MySQL 8 prints all digits of one
		// only in JSON, and MariaDB cannot cast to that.
		return "IF(" + name + " IS NULL, NULL, " + asBytes("CAST(JSON_ARRAY("+name+" * 1e0) AS CHAR(64) CHARACTER SET ascii)") + ")"
	case kind == KindBit:
		return asBytes(name + " + 0")
	case kind == KindYear:
		// Only MariaDB runs what is in the comment. It alone has YEAR(2), which prints without its century.
		return asBytes("/*M! YEAR*/(" + name + ")")
	case kind.hasCharset(), kind == KindBinary:
		// The server would put '?' for what it cannot convert, so it sends the stored bytes, after the
		// name of their character set. Beyond max_allowed_packet CONCAT gives NULL, and so does MariaDB's
		// CAST, which its CONCAT skips in Oracle mode. Neither must pass for a NULL or an empty value.
		tagged := "CONCAT(" + asBytes("CHARSET("+name+")") + ", X'3A', " + asBytes(name) + ")"
		return "IF(" + name + " IS NULL, NULL, IF(" + asBytes(name) + " IS NULL, X'3A', IFNULL(" + tagged + ", X'3A')))"
	default:
		return asBytes(name)
	}
}

// asBytes keeps the server from converting a result, and the driver from parsing it.
func asBytes(expression string) string { return "CAST(" + expression + " AS BINARY)" }

// AppendQueryText appends the result of [Column.Select] as unquoted UTF-8 text. It fails if raw is
// nil, which is NULL.
func (c *Column) AppendQueryText(dst, raw []byte) ([]byte, error) {
	if raw == nil {
		return dst, c.errorf("%w", errNull)
	}
	return c.appendQuery(dst, raw, bare)
}

// AppendQueryJSON appends the result of [Column.Select] as JSON, with null if raw is nil.
func (c *Column) AppendQueryJSON(dst, raw []byte) ([]byte, error) {
	if raw == nil {
		return append(dst, "null"...), nil
	}
	return c.appendQuery(dst, raw, c.jsonStyle())
}

func (c *Column) appendQuery(dst, raw []byte, style jsonStyle) ([]byte, error) {
	if err := c.Check(); err != nil {
		return dst, err
	}
	return c.appendStyled(dst, raw, dataTypes[c.Type], style)
}

func (c *Column) appendStyled(dst, raw []byte, t dataType, style jsonStyle) ([]byte, error) {
	opened := style.quote(dst)
	out, err := appendResult(opened, raw, t)
	if err != nil {
		return dst, c.errorf("%w", err)
	}
	return style.close(out, len(opened)), nil
}

func appendResult(dst, raw []byte, t dataType) ([]byte, error) {
	switch t.kind {
	case KindInteger, KindDecimal, KindBit, KindYear:
		n, ok := parseNumeral(raw)
		if !ok || t.kind != KindDecimal && len(n.fraction) > 0 {
			return dst, errMalformed
		}
		if t.kind == KindYear && string(n.whole) == "1900" {
			return append(dst, '0'), nil // what the zero year is to YEAR(2)
		}
		return n.append(dst), nil
	case KindFloat:
		return appendFloatResult(dst, raw, 8*t.width)
	case KindText, KindEnum, KindSet:
		return appendTextResult(dst, raw, t.log == logString)
	case KindBinary:
		_, value, err := cutTag(raw)
		return hex.AppendEncode(dst, value), err
	case KindUUID, KindAddress:
		if len(raw) != t.width {
			return dst, errMalformed
		}
		return appendIdentifier(dst, raw, t), nil
	case KindTimestamp:
		whole, fraction, _ := bytes.Cut(raw, []byte("."))
		seconds, err := strconv.ParseUint(string(whole), 10, 32)
		micro, ok := parseMicro(fraction)
		if err != nil || !ok {
			return dst, errMalformed
		}
		return appendTimestamp(dst, uint32(seconds), micro, len(fraction))
	case KindJSON:
		return appendDocumentResult(dst, raw)
	default:
		m, scale, ok := parseMoment(raw, t.kind)
		if !ok {
			return dst, errMalformed
		}
		return appendMoment(dst, m, t.kind, scale)
	}
}

// appendFloatResult takes the digits of a double, since the server widens a FLOAT without loss.
func appendFloatResult(dst, raw []byte, size int) ([]byte, error) {
	f, err := strconv.ParseFloat(string(bytes.Trim(raw, "[]")), 64)
	if err != nil || size == 32 && float64(float32(f)) != f {
		return dst, errMalformed
	}
	return appendFloat(dst, f, size)
}

// appendDocumentResult evens out how servers print a document. MySQL 5.7 may print a whole double like an
// integer, which only the scalar's type can undo.
func appendDocumentResult(dst, raw []byte) ([]byte, error) {
	if !utf8.Valid(raw) {
		return dst, errMalformed
	}
	return appendPrinted(dst, raw, trimZeroFraction)
}

// appendPrinted appends a document as a server printed it, and lets finish change each scalar, which is dst[start:].
func appendPrinted(dst, raw []byte, finish func(dst []byte, start int) []byte) ([]byte, error) {
	if len(raw) == 0 {
		return dst, errOversized // what CAST makes of a document beyond max_allowed_packet
	}
	whole := len(dst)
	for token, isScalar := range tokens(raw) {
		start := len(dst)
		for _, b := range token {
			if b < ' ' && token[0] == '"' { // MySQL 5.7 may leave it unescaped
				dst = append(dst, escapes[b]...)
			} else {
				dst = append(dst, b)
			}
		}
		if isScalar {
			dst = finish(dst, start)
		}
	}
	if !json.Valid(dst[whole:]) {
		return dst, errMalformed
	}
	return dst, nil
}

// cutTag splits a string's result into the name of its character set and its bytes.
func cutTag(raw []byte) (tag, value []byte, err error) {
	tag, value, ok := bytes.Cut(raw, []byte(":"))
	switch {
	case !ok:
		return nil, nil, errMalformed
	case len(tag) == 0:
		return nil, nil, errOversized
	}
	return tag, value, nil
}

func appendTextResult(dst, raw []byte, padded bool) ([]byte, error) {
	name, text, err := cutTag(raw)
	if err != nil {
		return dst, err
	}
	from := charsets[string(name)]
	if from == nil {
		return dst, errMalformed
	}
	return appendDecoded(dst, text, from, padded)
}
