package export

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/binlane/binlane/transfer"
)

// Format is a batch's kind of file.
type Format string

// The formats. docs/reference/export.md describes each.
const (
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
	Delimited Format = "delimited"
	Pairs     Format = "pairs"
)

// Formats are all.
var Formats = []Format{JSONLines, CSV, Delimited, Pairs}

// Flags are those of binlane export, as they were typed.
type Flags struct {
	Format, Delimiter string
	Columns           []string
	NoHeader          bool
}

// Layout says what a batch looks like.
type Layout struct {
	format    Format
	delimiter string
	header    bool
	names     []string
	columns   []column
}

// NewLayout takes the names of a call's fields. Its error names the flag to correct.
func NewLayout(f Flags, fields []string, results Results) (_ *Layout, err error) {
	l := &Layout{format: Format(strings.ToLower(f.Format)), header: !f.NoHeader}
	switch {
	case !slices.Contains(Formats, l.format):
		return nil, fmt.Errorf("--format is %q: use jsonl, csv, delimited or pairs", f.Format)
	case f.NoHeader && l.format != CSV && l.format != Delimited:
		return nil, fmt.Errorf("--format %s has no header: leave out --no-header", l.format)
	}
	if l.delimiter, err = delimiterOf(l.format, f.Delimiter); err != nil {
		return nil, err
	}
	if l.names, l.columns, err = choose(f.Columns, fields, results); err != nil {
		return nil, fmt.Errorf("--columns: %w", err)
	}
	return l, nil
}

// TellsApart fails if lines of different states would look alike.
func (l *Layout) TellsApart(states []transfer.State) error {
	states = slices.Compact(slices.Sorted(slices.Values(states)))
	if len(states) < 2 || slices.ContainsFunc(l.columns, func(c column) bool { return c.isState }) {
		return nil
	}
	return fmt.Errorf("--columns lacks state, so a %s transfer would look like a %s one: add that column, or give one --state, such as succeeded",
		states[0], states[len(states)-1])
}

func delimiterOf(format Format, typed string) (string, error) {
	usual := map[Format]string{Delimited: "|", Pairs: "&"}[format]
	switch r, size := utf8.DecodeRuneInString(typed); {
	case typed == "":
		return usual, nil
	case usual == "":
		return "", fmt.Errorf("--format %s takes no --delimiter: use --format delimited", format)
	case strings.EqualFold(typed, "tab"), typed == `\t`:
		return "\t", nil
	case size != len(typed), r == utf8.RuneError, unicode.IsLetter(r), unicode.IsDigit(r), strings.ContainsRune("%=\"+-@.\r\n", r):
		return "", fmt.Errorf(`--delimiter is %q: give "tab", or one character that is no letter, digit, line break or any of %%="+-.@`, typed)
	}
	return typed, nil
}
