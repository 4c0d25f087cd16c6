// Package display makes text from a row or a server safe to show.
//
// Its invariant: no result can steer a terminal, or break a line or a column.
package display

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Word returns a value that reads as one word, in quotes if it would not otherwise.
func Word(text string) string {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r == ' ' || !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// Line returns a sentence with a question mark for each character that is not visible.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		if !strconv.IsGraphic(r) {
			return '?'
		}
		return r
	}, text)
}

// JSON returns a compact JSON value with an escape for each character that is not visible. It means the same.
func JSON(value []byte) (escaped []byte) {
	for _, r := range string(value) {
		if strconv.IsPrint(r) {
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}
