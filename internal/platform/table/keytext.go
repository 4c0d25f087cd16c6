package table

import (
	"strings"

	"github.com/binlane/binlane/cdc/column"
)

// keyEscape begins the text of a key that is not valid in its character set. It is doubled in any other that begins with it.
const keyEscape = "\uFFFF"

// KeyText returns what Key takes for a value. That is its text, unless exact has its bytes: it must stay valid, to be stored in JSON.
func KeyText(c *column.Column, text string, exact *column.Exact) string {
	switch {
	case c.Kind() != column.KindText:
	case exact != nil && exact.Hex != "":
		return keyEscape + exact.Charset + " " + exact.Hex
	case strings.HasPrefix(text, keyEscape):
		return keyEscape + text
	}
	return text
}

func textKey(c *column.Column, text string) (string, error) {
	text, escaped := strings.CutPrefix(text, keyEscape)
	if !escaped || strings.HasPrefix(text, keyEscape) {
		return c.Literal(text)
	}
	charset, hex, _ := strings.Cut(text, " ")
	return c.ExactLiteral(&column.Exact{Charset: charset, Hex: hex})
}
