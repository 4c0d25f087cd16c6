package table

import (
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc/column"
)

// Value returns the SQL constant that stores a value's text form in a column. The session must be in UTC.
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
		return "_binary X'" + text + "'", nil
	case column.KindTimestamp, column.KindDateTime:
		if at, err := time.Parse(time.RFC3339, text); err == nil {
			text = at.UTC().Format("2006-01-02 15:04:05.999999")
		}
	}
	return Text(text), nil
}

// number widens a FLOAT first. Its shortest digits, read as a double, may round to a neighbour or lie past the type's range.
func number(c *column.Column, text string) (string, error) {
	bits := 64
	if c.Type == "float" {
		bits = 32
	}
	value, err := strconv.ParseFloat(text, bits)
	switch {
	case err != nil || math.IsInf(value, 0) || math.IsNaN(value):
		return "", fmt.Errorf("column %s is a %s, and the value is no such number", c.Name, c.Type)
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
	case column.KindText, column.KindSet: // the second is refused
		return c.Literal(text)
	case column.KindEnum:
		// Compared with text, a label would go by the alphabet.
		if i := slices.Index(c.Labels, text); i >= 0 || text == "" {
			return strconv.Itoa(i + 1), nil
		}
		return "", fmt.Errorf("column %s has none of that label", c.Name)
	case column.KindTime:
		return "CAST(" + Text(text) + " AS TIME(6))", nil
	}
	return Value(c, text)
}

// Names returns the names of columns, as SQL.
func Names(layout *column.Layout, columns []int) string {
	names := make([]string, len(columns))
	for n, i := range columns {
		names[n] = column.QuoteName(layout.Columns[i].Name)
	}
	return strings.Join(names, ", ")
}
