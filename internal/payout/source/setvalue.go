package source

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/payout/template"
	"github.com/binlane/binlane/internal/platform/table"
)

// This file makes the SQL for the values of writeback.set. It refuses what a server would cut, round or replace, as a lax one does in silence.

func writable(c *column.Column) bool {
	if c.Kind() == column.KindBinary {
		return strings.HasSuffix(c.Type, "binary") || strings.HasSuffix(c.Type, "blob")
	}
	return !slices.Contains([]column.Kind{column.KindSet, column.KindYear}, c.Kind())
}

// valueOf returns the SQL for a target's value. Its error holds no value.
func (t *Table) valueOf(g target, v template.Values) (string, error) {
	switch {
	case g.unusable != nil:
		return "", fmt.Errorf("the table was altered: %w", g.unusable)
	case g.Value == nil:
		return "NULL", nil
	case g.uses(template.Now):
		return t.valueWithNow(g, v)
	}
	text, err := g.Value.Expand(v, template.Verbatim)
	if err != nil {
		return "", err
	}
	return t.constant(g, text)
}

var (
	truths      = map[string]string{"true": "1", "false": "0"}
	clockSyntax = regexp.MustCompile(`^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?$`)
)

// constant returns the SQL that stores exactly this text.
func (t *Table) constant(g target, text string) (literal string, err error) {
	switch c := g.column; c.Kind() {
	case column.KindInteger, column.KindBit:
		if digit, isTruth := truths[text]; isTruth {
			text = digit
		}
		literal, err = c.Literal(text)
	case column.KindBinary:
		literal, err = c.Literal(hex.EncodeToString([]byte(text)))
		if err != nil {
			err = errors.New("the value has more bytes than the column, or fewer than a BINARY")
		}
	case column.KindFloat:
		literal, err = table.Value(c, text)
		if digits := g.traits.digits; digits.Valid && err == nil { // the server would round without a warning
			_, err = (&column.Column{Name: c.Name, Type: "decimal", Length: 65, Scale: digits.V}).Literal(text)
		}
	case column.KindJSON:
		literal = "CAST(" + table.Text(text) + " AS JSON)" // or a CASE would put the values that it keeps through text too
		if !json.Valid([]byte(text)) {
			err = errors.New("the value is not JSON")
		}
	case column.KindTime:
		literal, err = table.Value(c, text)
		if !clockSyntax.MatchString(text) {
			err = errors.New("the value is not a time of the form hh:mm:ss")
		}
	case column.KindDateTime, column.KindTimestamp:
		literal, err = t.moment(c, text)
	case column.KindDate:
		literal, err = c.Literal(text)
		if literal == "0" {
			err = errors.New("the value is not a date in the calendar")
		}
	default:
		literal, err = c.Literal(text)
	}
	if err != nil {
		return "", errors.New(strings.TrimPrefix(err.Error(), "column "+column.QuoteName(g.column.Name)+": "))
	}
	return literal, nil
}

// The times that every server's TIMESTAMP holds, in every zone.
var (
	firstTimestamp = time.Date(1970, 1, 2, 0, 0, 0, 0, time.UTC)
	lastTimestamp  = time.Date(2038, 1, 18, 0, 0, 0, 0, time.UTC)
)

// moment takes a time with an offset as an instant, and any other as it is written.
func (t *Table) moment(c *column.Column, text string) (string, error) {
	text = strings.Replace(text, " ", "T", 1)
	at, err := time.Parse(time.RFC3339, text)
	instant := err == nil
	if !instant {
		at, err = time.Parse("2006-01-02T15:04:05", text)
	}
	bySession := instant && (c.Kind() == column.KindTimestamp || t.config.Zone == nil)
	fraction := strings.TrimRight(fmt.Sprintf("%09d", at.Nanosecond()), "0")
	switch {
	case err != nil:
		return "", errors.New("the value is not a time such as 2027-01-02 15:04:05 or 2027-01-02T15:04:05+09:00")
	case len(fraction) > c.Scale:
		return "", errors.New("the value has more digits of a second than the column")
	case (bySession || c.Kind() == column.KindTimestamp) && (at.Before(firstTimestamp) || at.After(lastTimestamp)):
		return "", errors.New("the value is not a time from 1970 to 2038")
	case bySession:
		return fmt.Sprintf("FROM_UNIXTIME(%d.%06d)", at.Unix(), at.Nanosecond()/1000), nil
	case instant:
		at = at.In(t.config.Zone)
	}
	local := column.Column{Name: c.Name, Type: "datetime", Scale: c.Scale}
	return local.Literal(at.Format(time.DateTime + ".999999"))
}
