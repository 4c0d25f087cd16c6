package export

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// begin writes the header, if there is one, and returns what writes a transfer's line.
// A failed write stays with out, so only a line's last is looked at.
func (l *Layout) begin(out *bufio.Writer) func([]cell) error {
	var write func([]cell) error
	switch l.format {
	case JSONLines:
		return l.jsonLines(out)
	case Pairs:
		return l.delimited(out, true)
	case CSV:
		write = csvLines(out)
	default:
		write = l.delimited(out, false)
	}
	if l.header {
		header := make([]cell, len(l.names))
		for i, name := range l.names {
			header[i] = textCell(name)
		}
		_ = write(header)
	}
	return write
}

func (l *Layout) jsonLines(out *bufio.Writer) func([]cell) error {
	starts := make([]string, len(l.names))
	for i, name := range l.names {
		starts[i] = "," + quoted(name) + ":"
	}
	starts[0] = "{" + starts[0][1:]
	return func(cells []cell) error {
		for i, c := range cells {
			switch {
			case !c.present:
				c.json = "null"
			case c.json == "":
				c.json = quoted(c.text)
			}
			_, _ = out.WriteString(starts[i])
			_, _ = out.WriteString(c.json)
		}
		_, err := out.WriteString("}\n")
		return err
	}
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text) // a string cannot fail
	return string(encoded)
}

func csvLines(out *bufio.Writer) func([]cell) error {
	table, texts := csv.NewWriter(out), []string(nil) // which adds no buffer to one that is large enough
	return func(cells []cell) error {
		texts = texts[:0]
		for _, c := range cells {
			// A value's own apostrophe gets one too, so that a reader can always take the first off.
			if isFormula(c.text) || strings.HasPrefix(c.text, "'") {
				c.text = "'" + c.text
			}
			texts = append(texts, c.text)
		}
		if len(texts) == 1 && texts[0] == "" {
			_, _ = out.WriteString(`""`) // readers pass over an empty line
		}
		return table.Write(texts)
	}
}

func (l *Layout) delimited(out *bufio.Writer, named bool) func([]cell) error {
	special, starts := l.delimiter+`%"`, make([]string, len(l.names))
	if named {
		special += "=+;" // what a reader of URL queries would take for more than text
	}
	for i, name := range l.names {
		if i > 0 {
			starts[i] = l.delimiter
		}
		if named {
			starts[i] += escaped(name, special) + "="
		}
	}
	return func(cells []cell) error {
		for i, c := range cells {
			_, _ = out.WriteString(starts[i])
			_, _ = out.WriteString(escaped(c.text, special))
		}
		return out.WriteByte('\n')
	}
}

// escaped percent-encodes the special characters, all that may break a line, and a formula's first.
// Unlike quotes, that leaves a reader free to split at each delimiter.
func escaped(text, special string) string {
	unsafe := func(r rune) bool {
		return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' || strings.ContainsRune(special, r)
	}
	formula := isFormula(text)
	if !formula && !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var b strings.Builder
	for i, r := range text {
		if !unsafe(r) && (i > 0 || !formula) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf8.AppendRune(nil, r) {
			fmt.Fprintf(&b, "%%%02X", unit)
		}
	}
	return b.String()
}

var negative = regexp.MustCompile(`^-\d+(\.\d+)?([eE][-+]?\d+)?$`)

// isFormula reports whether a spreadsheet might compute the text. Some trim it first, and some take the wide signs.
func isFormula(text string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) }))
	return strings.ContainsRune("=+-@＝＋－＠", first) && !negative.MatchString(text)
}
