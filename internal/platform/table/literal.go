package table

import (
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/binlane/binlane/cdc/column"
)

// Value returns the SQL constant that stores a value's text form in a column. The session must be in UTC.
// It fails for a value that even a strict server would round, pad or cut without an error.
func Value(c *column.Column, text string) (string, error) {
	switch c.Kind() {
	case column.KindInteger, column.KindDecimal, column.KindBit, column.KindUUID, column.KindAddress:
		return c.Literal(text)
	case column.KindFloat, column.KindYear:
		return number(c, text)
	case column.KindBinary:
		if _, err := hex.DecodeString(text); err != nil {
			return "", fmt.Errorf("column %s is binary, and the value is not", c.Name)
		}
		if c.Type == "binary" && len(text) != 2*c.Length {
			return "", fmt.Errorf("column %s has %d bytes, and the value has not", c.Name, c.Length)
		}
		return "_binary X'" + text + "'", nil
	case column.KindTimestamp, column.KindDateTime, column.KindDate, column.KindTime:
		return moment(c, text)
	case column.KindText:
		if c.Type == "varchar" && len(text) > c.Length && utf8.RuneCountInString(text) > c.Length { // the server would drop spaces
			return "", fmt.Errorf("the value is too long for column %s", c.Name)
		}
	case column.KindEnum, column.KindSet:
		if _, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64); err == nil && !slices.Contains(c.Labels, text) { // the server would count labels
			return "", noLabel(c)
		}
	}
	return Text(text), nil
}

func noLabel(c *column.Column) error { return fmt.Errorf("column %s has none of that label", c.Name) }

func moment(c *column.Column, text string) (string, error) {
	text, err := Moment(c, text)
	if err != nil {
		return "", err
	}
	return Text(text), nil
}

// Moment gives a time its shortest spelling in UTC, so that a key stays the same when its column gains digits. It is text, not SQL.
func Moment(c *column.Column, text string) (string, error) {
	if strings.Contains(text, "T") {
		if at, err := time.Parse(time.RFC3339, text); err == nil {
			text = at.UTC().Format("2006-01-02 15:04:05.999999")
		}
	}
	text, fraction, _ := strings.Cut(text, ".")
	fraction = strings.TrimRight(fraction, "0")
	if fraction == "" {
		text = strings.TrimSuffix(text, " 00:00:00")
	} else {
		text += "." + fraction
	}
	if len(fraction) > c.Scale || c.Kind() == column.KindDate && strings.Contains(text, ":") {
		return "", fmt.Errorf("the value is more precise than column %s", c.Name)
	}
	return text, nil
}

// number widens a FLOAT first. Its shortest digits, read as a double, may round to a neighbour or lie past the type's range.
func number(c *column.Column, text string) (string, error) {
	bits := 64
	if c.Type == "float" {
		bits = 32
	}
	value, err := strconv.ParseFloat(text, bits)
	given, _ := strconv.ParseFloat(text, 64)
	kept, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', -1, bits), 64)
	switch {
	case err != nil || math.IsInf(value, 0) || math.IsNaN(value):
		return "", fmt.Errorf("column %s is a %s, and the value is no such number", c.Name, c.Type)
	case given != kept && given != value:
		return "", fmt.Errorf("the value is more precise than column %s", c.Name)
	case c.Kind() == column.KindYear:
		return strconv.FormatFloat(value, 'f', -1, 64), nil
	}
	return strconv.FormatFloat(value, 'e', -1, 64), nil
}

// Text returns UTF-8 text as an SQL constant that no mode reads differently.
func Text(text string) string { return "_utf8mb4 X'" + hex.EncodeToString([]byte(text)) + "'" }

// Key returns the SQL constant to compare a key's column with, in the order of its index.
func Key(c *column.Column, text string) (string, error) {
	switch c.Kind() {
	case column.KindText:
		return textKey(c, text)
	case column.KindSet: // which is refused
		return c.Literal(text)
	case column.KindEnum:
		// Compared with text, a label would go by the alphabet.
		if i := slices.Index(c.Labels, text); i >= 0 || text == "" {
			return strconv.Itoa(i + 1), nil
		}
		return "", noLabel(c)
	case column.KindTime:
		literal, err := moment(c, text)
		return "CAST(" + literal + " AS TIME(6))", err
	}
	return Value(c, text)
}

// Names returns the names of columns, as SQL.
func Names(layout *column.Layout, columns []int) string {
	return strings.Join(quoted(layout, columns), ", ")
}

func quoted(layout *column.Layout, columns []int) []string {
	names := make([]string, len(columns))
	for n, i := range columns {
		names[n] = column.QuoteName(layout.Columns[i].Name)
	}
	return names
}
