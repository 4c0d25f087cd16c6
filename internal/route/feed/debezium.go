package feed

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
)

// appendAsDebezium appends a value as Debezium does with its defaults, but for decimal.handling.mode=string.
// Without a schema, its default for a DECIMAL would leave out the scale.
func appendAsDebezium(dst []byte, c *column.Column, row table.Row, i int) ([]byte, error) {
	convert := debeziumForms[c.Kind()]
	if convert == nil || row.IsNull(i) {
		out, _, err := row.AppendExactJSON(dst, i)
		if err == nil && c.Kind() == column.KindJSON && !row.IsNull(i) {
			out = appendDocument(out[:len(dst)], out[len(dst):])
		}
		return out, err
	}
	text, err := row.AppendText(nil, i)
	if err != nil {
		return dst, err
	}
	return convert(dst, c, text), nil
}

// debeziumForms has the kinds whose form differs. Each is given a value's text, which is known to be valid.
var debeziumForms = map[column.Kind]func(dst []byte, c *column.Column, text []byte) []byte{
	column.KindInteger:   func(dst []byte, _ *column.Column, text []byte) []byte { return append(dst, text...) },
	column.KindBit:       appendBits,
	column.KindBinary:    appendBytes,
	column.KindTime:      appendDuration,
	column.KindDate:      appendMoment,
	column.KindDateTime:  appendMoment,
	column.KindTimestamp: appendMoment,
}

func appendBase64(dst, value []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), value), '"')
}

func appendBits(dst []byte, c *column.Column, text []byte) []byte {
	bits, _ := strconv.ParseUint(string(text), 10, 64)
	if c.Length == 1 {
		return strconv.AppendBool(dst, bits == 1)
	}
	return appendBase64(dst, binary.LittleEndian.AppendUint64(nil, bits)[:(c.Length+7)/8])
}

func appendBytes(dst []byte, c *column.Column, text []byte) []byte {
	const sridBytes = 4
	value, _ := hex.AppendDecode(text[:0], text)
	if strings.HasSuffix(c.Type, "binary") || strings.HasSuffix(c.Type, "blob") || c.Type == "vector" || len(value) < sridBytes {
		return appendBase64(dst, value)
	}
	srid := "null"
	if number := binary.LittleEndian.Uint32(value); number != 0 {
		srid = fmt.Sprint(number)
	}
	return fmt.Appendf(dst, `{"wkb":%s,"srid":%s,"extensions":null}`, appendBase64(nil, value[sridBytes:]), srid)
}

// appendDocument may be given text that lies just after dst.
func appendDocument(dst, text []byte) []byte {
	var compact bytes.Buffer
	_ = json.Compact(&compact, text)
	return column.AppendString(dst, compact.Bytes())
}

func appendDuration(dst []byte, _ *column.Column, text []byte) []byte {
	hours, rest, _ := strings.Cut(string(text), ":")
	length, _ := time.ParseDuration(hours + "h" + strings.Replace(rest, ":", "m", 1) + "s")
	return strconv.AppendInt(dst, length.Microseconds(), 10)
}

// appendMoment takes a date that is not in the calendar for NULL, or in a column without that for the start of 1970.
func appendMoment(dst []byte, c *column.Column, text []byte) []byte {
	layout := map[column.Kind]string{column.KindDate: time.DateOnly, column.KindDateTime: time.DateTime, column.KindTimestamp: time.RFC3339}[c.Kind()]
	at, err := time.Parse(layout, string(text))
	if err != nil && c.Nullable {
		return append(dst, "null"...)
	} else if err != nil {
		at = time.Unix(0, 0).UTC()
		text = at.AppendFormat(nil, time.RFC3339)
	}
	switch {
	case c.Kind() == column.KindTimestamp:
		return column.AppendString(dst, text)
	case c.Kind() == column.KindDate:
		return strconv.AppendInt(dst, at.Unix()/(24*60*60), 10)
	case c.Scale <= 3:
		return strconv.AppendInt(dst, at.UnixMilli(), 10)
	}
	return strconv.AppendInt(dst, at.UnixMicro(), 10)
}
