// Package pasted reads a list with one item a line, as people copy it from a statement or a spreadsheet.
//
// Its invariant: a list is read whole or refused, and a refusal names the line.
package pasted

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	mostItems    = 100_000
	mostBytes    = 16 << 20
	longestBytes = 2048
)

// Item is what one line holds.
type Item struct {
	Text string
	// Line counts from 1, and is 0 for an item that stood on none.
	Line int
}

// Read returns the items in their order, without the repeats. The list is in UTF-8, or in UTF-16 with a byte-order mark.
func Read(list io.Reader) (items []Item, err error) {
	limited := &io.LimitedReader{R: list, N: mostBytes + 1}
	text, err := io.ReadAll(transform.NewReader(limited, textunicode.BOMOverride(textunicode.UTF8.NewDecoder())))
	if err != nil {
		return nil, err
	}
	if limited.N == 0 {
		return nil, fmt.Errorf("it is over %d MB: split it", mostBytes>>20)
	}
	seen, number := map[string]bool{}, 0
	for line := range strings.Lines(lineEnds.Replace(string(text))) {
		number++
		item := Bare(line)
		if item == "" || seen[item] {
			continue
		}
		if err := check(item); err != nil {
			return nil, fmt.Errorf("line %d %w", number, err)
		}
		if len(items) == mostItems {
			return nil, fmt.Errorf("line %d is past the limit of %d: split the list", number, mostItems)
		}
		seen[item] = true
		items = append(items, Item{item, number})
	}
	return items, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// quotes are those of a shell, of CSV, of a word processor, and of a formula that keeps a spreadsheet from rounding.
var quotes = [][2]string{{`"`, `"`}, {`'`, `'`}, {"“", "”"}, {"‘", "’"}, {`="`, `"`}}

// Bare returns an item without the spaces and invisible marks around it, and then without one pair of quotes. Spaces inside those stay.
func Bare(item string) string {
	item = strings.TrimFunc(item, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
	for _, pair := range quotes {
		rest, opened := strings.CutPrefix(item, pair[0])
		if inside, closed := strings.CutSuffix(rest, pair[1]); opened && closed {
			return strings.ReplaceAll(inside, pair[1]+pair[1], pair[1])
		}
	}
	return item
}

func check(item string) error {
	switch {
	case strings.ContainsRune(item, utf8.RuneError), strings.ContainsRune(item, 0):
		return errors.New("is not text in UTF-8: save the list as UTF-8, or as UTF-16 with a byte-order mark")
	case len(item) > longestBytes:
		return fmt.Errorf("is over %d bytes long: give one item a line", longestBytes)
	case strings.Contains(item, "\t"):
		return errors.New("has several columns: copy only one")
	case strings.ContainsFunc(item, unicode.IsControl):
		return errors.New("holds a control character: remove it")
	}
	return nil
}
