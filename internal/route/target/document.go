package target

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/cdc/column"
)

var errScalar = errors.New("the record is damaged: a value in its document does not have the form of its type")

// numeral matches a number of JSON, which is also one of SQL.
var numeral = regexp.MustCompile(`^-?(\d+)(?:\.(\d+))?([eE][-+]?\d+)?$`)

// documentWriter spells a document as SQL. A server's parser knows only JSON's own types, and rounds long numbers,
// so it is given only the parts that it reads as they were. The rest is put together by functions.
type documentWriter struct {
	*rowWriter
	// types has those of the scalars that are still to come, or is empty for the implied ones.
	types string
}

// document parses the text of a column that is not JSON, as MariaDB's is not.
func (w *rowWriter) document(from, c *column.Column, v value) error {
	text, d := v.json, documentWriter{rowWriter: w}
	if from.Kind() == column.KindText {
		text = v.text()
	}
	if v.exact != nil {
		d.types = v.exact.Types
	}
	if v.exact != nil && v.exact.Hex != "" {
		stored, err := hex.DecodeString(v.exact.Hex)
		if err != nil || !strings.HasPrefix(v.exact.Charset, "utf8") {
			return fmt.Errorf("column %s is JSON, and the value has bytes that are not valid in its character set", c.Name)
		}
		text = string(stored)
	}
	if !gjson.Valid(text) {
		return fmt.Errorf("column %s is JSON, and the value is not", c.Name)
	}
	before, after, whole := "", "", gjson.Parse(strings.TrimSpace(text))
	if whole.Type != gjson.JSON { // a cast would parse some scalars, and refuse others
		before, after = "JSON_EXTRACT(JSON_ARRAY(", "), '$[0]')"
	}
	w.add(before)
	if err := d.value(whole); err != nil {
		return fmt.Errorf("column %s: %w", c.Name, err)
	}
	w.add(after)
	return nil
}

func (w *rowWriter) add(parts ...string) {
	for _, part := range parts {
		w.sql = append(w.sql, part...)
	}
}

// next returns the type of the scalar that comes next.
func (d *documentWriter) next(scalar gjson.Result) column.ScalarType {
	if d.types == "" {
		return column.ImpliedType(scalar.Raw)
	}
	is := column.ScalarType(d.types[0])
	d.types = d.types[1:]
	return is
}

// parses reports whether the server reads a value's text as it was. If so, it has passed its scalars.
func (d *documentWriter) parses(value gjson.Result) bool {
	if value.Type == gjson.JSON {
		for _, member := range value.ForEach {
			if !d.parses(member) {
				return false
			}
		}
		return true
	}
	switch is := d.next(value); is {
	case column.ScalarDecimal:
		return false
	case column.ScalarDouble: // up to 15 digits, it divides two numbers that a double holds exactly
		return len(value.Raw) <= 16 && strings.Contains(value.Raw, ".") && !strings.ContainsAny(value.Raw, "eE")
	default:
		return is == column.ImpliedType(value.Raw)
	}
}

func (d *documentWriter) value(value gjson.Result) error {
	types := d.types
	if value.Type != gjson.Number && d.parses(value) {
		d.parsed(value)
		return nil
	}
	d.types = types
	if value.Type != gjson.JSON {
		return d.scalar(value)
	}
	before := "JSON_ARRAY("
	if value.IsObject() {
		before = "JSON_OBJECT("
	}
	for name, member := range value.ForEach { // of which there is one at least, or it would parse
		d.add(before)
		before = ","
		if value.IsObject() {
			d.sql = append(appendText(d.sql, name.Str), ',')
		}
		if err := d.value(member); err != nil {
			return err
		}
	}
	d.add(")")
	return nil
}

// parsed writes a value that the server reads as it was. It need not read a string that has no escape.
func (d *documentWriter) parsed(value gjson.Result) {
	if value.Type == gjson.String && !strings.Contains(value.Raw, `\`) && utf8.ValidString(value.Raw) {
		d.sql = appendText(d.sql, value.Str)
		return
	}
	d.add("CAST(")
	d.sql = appendText(d.sql, value.Raw)
	d.add(" AS JSON)")
}

func (d *documentWriter) scalar(value gjson.Result) error {
	is := d.next(value)
	if value.Type == gjson.Number {
		return d.number(is, value.Raw)
	}
	cast := func(text, as string) {
		d.add("CAST(")
		d.sql = appendText(d.sql, text)
		d.add(" AS ", as, ")")
	}
	switch is {
	case column.ScalarDate:
		cast(value.Str, "DATE")
	case column.ScalarDateTime:
		cast(value.Str, "DATETIME(6)")
	case column.ScalarTime:
		cast(d.unfold(value.Str), "TIME(6)")
	case column.ScalarTimestamp:
		d.typed("TIMESTAMP(6)", string(appendText(nil, value.Str)))
	case column.ScalarOpaque:
		return d.opaque(value.Str)
	default:
		return errScalar
	}
	return nil
}

func (d *documentWriter) number(is column.ScalarType, text string) error {
	const wordDigits, mostWords, mostCastDigits = 9, 9, 65
	words := func(digits string) int { return (len(digits) + wordDigits - 1) / wordDigits }
	parts := numeral.FindStringSubmatch(text)
	if parts == nil {
		return errScalar
	}
	switch whole, fraction, exponent := parts[1], parts[2], parts[3]; {
	case is == column.ScalarDouble && exponent == "":
		d.add(text, "e0")
	case is == column.ScalarUnsigned:
		d.add("CAST(", text, " AS UNSIGNED)")
	case is == column.ScalarDecimal && words(whole)+words(fraction) > mostWords:
		return errors.New("its document has a number with more digits than a DECIMAL")
	case is == column.ScalarDecimal && fraction == "" && len(whole) <= mostCastDigits:
		d.add("CAST(", text, " AS DECIMAL(", strconv.Itoa(len(whole)), "))")
	default:
		d.add(text)
	}
	return nil
}

// unfold returns the least time that the server makes this one of. Another could be past the longest TIME.
func (d *documentWriter) unfold(text string) string {
	unsigned := strings.TrimPrefix(text, "-")
	digits, rest, _ := strings.Cut(unsigned, ":")
	hours, _ := strconv.Atoi(digits)
	if !d.foldsHours || hours < 32 {
		return text
	}
	folds := (hours - 8) / 24 // which leaves up to 31 hours
	return fmt.Sprintf("%s%d:%s", text[:len(text)-len(unsigned)], hours+8*folds, rest)
}

// opaque takes the text that a server prints for a value of an SQL type that JSON lacks.
func (d *documentWriter) opaque(text string) error {
	number, encoded, _ := strings.Cut(strings.TrimPrefix(text, "base64:type"), ":")
	sqlType, unnumbered := strconv.Atoi(number)
	data, unreadable := base64.StdEncoding.DecodeString(encoded)
	if unnumbered != nil || unreadable != nil {
		return errScalar
	}
	if !d.opaqueOf(sqlType, data) {
		return fmt.Errorf("its document has a value of the SQL type %d, which this server cannot put in one; make the column a LONGTEXT, which keeps the document's text", sqlType)
	}
	return nil
}
