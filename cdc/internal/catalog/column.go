package catalog

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/statement"
)

// longestVarying is the most bytes that every server allows a VARCHAR. Outside strict mode, a longer one
// silently becomes a TEXT.
const longestVarying = 65532

// define turns a definition into a column of a table with the given default collation.
func define(name string, d *statement.Column, tableCollation string, server *statement.Server) (column.Column, bool) {
	c := column.Column{Name: name, Type: d.Type, Nullable: d.Null == statement.Null, Length: d.Length, Scale: d.Scale}
	switch c.Kind() {
	case column.KindInteger, column.KindDecimal, column.KindFloat:
		c.Unsigned, c.Zerofill = d.Unsigned, d.Zerofill
	case column.KindBinary:
		return c, size(&c, 1)
	case column.KindText, column.KindEnum, column.KindSet:
		collation, ok := resolve(cmp.Or(d.Collation, tableCollation), tableCollation, server)
		if ok && d.Binary && collation.Charset != "binary" {
			collation, ok = server.CollationNamed(collation.Charset + "_bin")
		}
		ok = ok && collate(&c, collation)
		for _, label := range d.Labels {
			text, exact := spell(label, c.Charset)
			c.Labels, ok = append(c.Labels, text), ok && exact
		}
		return c, ok
	default:
	}
	return c, true
}

// resolve finds a collation whose name may leave the character set to another collation.
func resolve(name, within string, server *statement.Server) (statement.Collation, bool) {
	if c, whole := server.CollationNamed(name); whole {
		return c, true
	}
	outer, _ := server.CollationNamed(within)
	return server.CollationNamed(outer.Charset + "_" + name)
}

// collate gives a text column its collation. The binary one makes it a column of bytes.
func collate(c *column.Column, collation statement.Collation) bool {
	c.Charset, c.Collation, c.CollationID = collation.Charset, collation.Name, collation.ID
	if c.Kind() == column.KindText && collation.Charset == "binary" {
		c.Type = strings.Replace(strings.Replace(c.Type, "char", "binary", 1), "text", "blob", 1)
		c.Charset, c.Collation, c.CollationID = "", "", 0
	}
	return size(c, collation.Width)
}

// capacities has the bytes that each size of TEXT or BLOB holds, but the last, which has no limit.
var capacities = []struct {
	prefix string
	bytes  int
}{{"tiny", 1<<8 - 1}, {"", 1<<16 - 1}, {"medium", 1<<24 - 1}}

// size turns a length in characters of the given width into bytes, or into a size of TEXT or BLOB.
func size(c *column.Column, width int) bool {
	switch c.Type {
	case "char", "varchar", "binary", "varbinary":
		c.Bytes = c.Length * width
	case "text", "blob":
		if c.Length > 0 {
			c.Type, c.Length = prefixFor(c.Length*width)+c.Type, 0
		}
	}
	return c.Bytes <= longestVarying
}

func prefixFor(bytes int) string {
	for _, capacity := range capacities {
		if bytes <= capacity.bytes {
			return capacity.prefix
		}
	}
	return "long"
}

// converted returns a column as CONVERT TO leaves it. A TEXT grows to hold as many characters as before.
func converted(c column.Column, name string, server *statement.Server) (column.Column, bool) {
	if c.Charset == "" || c.Charset == "binary" {
		return c, true
	}
	from, known := server.CollationNamed(c.Collation)
	to, ok := server.CollationNamed(name)
	if !known || !ok {
		return c, false
	}
	for _, capacity := range capacities {
		if c.Type == capacity.prefix+"text" {
			c.Type = prefixFor(max(capacity.bytes, capacity.bytes/from.Width*to.Width)) + "text"
			break
		}
	}
	// Some servers keep the bytes of labels, and some convert them.
	if len(c.Labels) > 0 && from.Charset != to.Charset {
		bothUTF8 := strings.HasPrefix(from.Charset, "utf8") && strings.HasPrefix(to.Charset, "utf8")
		changes := func(label string) bool { return !bothUTF8 && !isASCII(label) || !statement.FitsUTF8MB3(label) }
		if c.LabelsInexact || !keepsASCII(from.Charset) || !keepsASCII(to.Charset) || slices.ContainsFunc(c.Labels, changes) {
			return c, false
		}
	}
	return c, collate(&c, to)
}

// spell returns a label as a layout has it.
func spell(label statement.Label, charset string) (string, bool) {
	text := label.Text
	if label.Raw {
		decoded, ok := column.AppendUTF8(nil, []byte(text), charset)
		text = string(decoded)
		if !ok {
			return "", false
		}
	} else if !isASCII(text) || !keepsASCII(charset) {
		// The server puts '?' for a character that the column cannot hold.
		holder := column.Column{Type: "longtext", Charset: charset}
		if _, err := holder.Literal(text); err != nil {
			return "", false
		}
	}
	if charset != "binary" {
		text = strings.TrimRight(text, " ")
	}
	// MySQL 5.7 ends a label at a zero, and bytes have no spelling that all servers share.
	return text, !strings.Contains(text, "\x00") && (charset != "binary" || isASCII(text))
}

func keepsASCII(charset string) bool {
	return !slices.Contains([]string{"ucs2", "utf16", "utf16le", "utf32", "swe7"}, charset)
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
