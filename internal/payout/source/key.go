package source

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/transfer"
)

// key is the columns whose values make a transfer's id. It turns ids into SQL, and results into ids.
type key struct {
	// columns are in the order of an id's parts, and indexed in that of the index which finds a row.
	columns, indexed []*column.Column
	// shareable means that only AUTO_INCREMENT keeps two rows from having one id.
	shareable bool
	mostBytes int
}

// constants are some ids as SQL: for each id in turn, one constant for each of a key's indexed columns.
type constants []string

// constants leaves out the ids that the columns cannot hold, which match no row.
func (k *key) constants(ids []string) constants {
	all := make(constants, 0, len(ids)*len(k.columns))
	for _, id := range ids {
		all = k.appendConstants(all, id)
	}
	return all
}

func (k *key) appendConstants(dst constants, id string) constants {
	texts := []string{id}
	if len(k.columns) > 1 {
		texts = transfer.SplitID(id, len(k.columns))
		if texts == nil || len(id) > k.mostBytes || transfer.JoinID(texts...) != id {
			return dst
		}
	}
	longer := dst
	for _, c := range k.indexed {
		literal, err := keyLiteral(c, texts[slices.Index(k.columns, c)])
		if err != nil {
			return dst
		}
		longer = append(longer, literal)
	}
	return longer
}

// keyLiteral also takes a TIMESTAMP, which is exact only in a session whose clocks never go back.
func keyLiteral(c *column.Column, text string) (string, error) {
	if c.Kind() != column.KindTimestamp {
		return c.Literal(text)
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil || at.Unix() < 1 {
		return "", errors.New("the value is not a time such as 2027-01-02T03:04:05Z")
	}
	return fmt.Sprintf("FROM_UNIXTIME(%d.%06d)", at.Unix(), at.Nanosecond()/1000), nil
}

// count returns how many ids the constants stand for.
func (k *key) count(all constants) int { return len(all) / len(k.columns) }

// among returns the SQL condition that a row has one of the ids. alias qualifies the columns, or is "".
func (k *key) among(alias string, all constants) string {
	return table.OneOf(k.names(alias), all)
}

// spelledAs is among for a row whose text is the same byte for byte, whatever its collation takes for equal.
// It returns "" if there is no difference.
func (k *key) spelledAs(all constants) string {
	if !slices.ContainsFunc(k.columns, isText) {
		return ""
	}
	exact := func(expressions []string) []string {
		expressions = slices.Clone(expressions)
		for i := range expressions {
			if isText(k.indexed[i%len(k.indexed)]) {
				expressions[i] = "CAST(" + expressions[i] + " AS BINARY)"
			}
		}
		return expressions
	}
	return table.OneOf(exact(k.names("")), exact(all))
}

func isText(c *column.Column) bool { return c.Kind() == column.KindText }

// from returns the SQL condition that a row is one id's, or comes after it in the index.
func (k *key) from(one constants) string { return k.compared(one, ">", ">=") }

// before is the opposite of from.
func (k *key) before(one constants) string { return k.compared(one, "<", "<") }

func (k *key) compared(one constants, operator, lastOperator string) string {
	names := k.names("")
	ranges := make([]string, len(names))
	for i, c := range k.indexed {
		if i == len(names)-1 {
			operator = lastOperator
		}
		ranges[i] = table.Equalities(names[:i], one) + comparison(c, operator, one[i])
	}
	return "(" + strings.Join(ranges, " OR ") + ")"
}

// comparison goes by the order of an index. An ENUM's is that of its labels' numbers, and serves only a list of them.
func comparison(c *column.Column, operator, literal string) string {
	name := column.QuoteName(c.Name)
	if c.Kind() != column.KindEnum {
		return name + " " + operator + " " + literal
	}
	labels := literalsOf(c, c.Labels)
	at := slices.Index(labels, literal)
	return table.OneOf([]string{name}, map[string]constants{"<": labels[:at], ">": labels[at+1:], ">=": labels[at:]}[operator])
}

func (k *key) names(table string) []string {
	names := make([]string, len(k.indexed))
	for i, c := range k.indexed {
		names[i] = qualified(table, c)
	}
	return names
}

func qualified(table string, c *column.Column) string {
	if table == "" {
		return column.QuoteName(c.Name)
	}
	return table + "." + column.QuoteName(c.Name)
}

// list returns the columns as SQL, in the order of the index.
func (k *key) list() string { return strings.Join(k.names(""), ", ") }

// selection returns the one expression that read takes. table qualifies the columns, or is "".
func (k *key) selection(table string) string {
	parts := make([]string, len(k.columns))
	for i, c := range k.columns {
		parts[i] = strings.ReplaceAll(c.Select(), column.QuoteName(c.Name), qualified(table, c))
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return "CAST(CONCAT_WS(',', HEX(" + strings.Join(parts, "), HEX(") + ")) AS BINARY)"
}

// read returns the id in a result of selection.
func (k *key) read(raw []byte) (string, error) {
	if len(k.columns) == 1 {
		text, err := k.columns[0].AppendQueryText(nil, raw)
		return string(text), err
	}
	parts := bytes.Split(raw, []byte(","))
	if len(parts) != len(k.columns) {
		return "", errors.New("one of its columns is NULL")
	}
	texts := make([]string, len(parts))
	for i, part := range parts {
		value, err := hex.AppendDecode([]byte{}, part)
		if err == nil {
			value, err = k.columns[i].AppendQueryText(nil, value)
		}
		if err != nil {
			return "", err
		}
		texts[i] = string(value)
	}
	return transfer.JoinID(texts...), nil
}

// unnamable reports whether a row may have the id, though no SQL constant stands for it.
func (k *key) unnamable(id string) bool {
	texts := transfer.SplitID(id, len(k.columns))
	if texts == nil || len(k.appendConstants(nil, id)) > 0 {
		return false
	}
	for i, c := range k.columns {
		// Text may have a character with two codes, and a date may lie outside the calendar.
		if _, err := keyLiteral(c, texts[i]); err != nil && !isText(c) && !isTime(c) {
			return false
		}
	}
	return true
}

func isTime(c *column.Column) bool { return slices.Contains(timeKinds, c.Kind()) }

// spelled returns an id that a person typed as a row would spell it, as far as the columns' types tell.
func (k *key) spelled(typed string) string {
	texts := transfer.SplitID(typed, len(k.columns))
	if texts == nil {
		return typed
	}
	for i, c := range k.columns {
		texts[i] = spelled(c, texts[i])
	}
	return transfer.JoinID(texts...)
}

// asStored reports whether each row that spelledAs and among find for the ids is sure to be read under one of them.
func (k *key) asStored(ids []string, all constants) bool {
	if slices.Equal(ids, []string(all)) || len(k.columns) == 1 && isText(k.columns[0]) {
		return true
	}
	isAddress := func(c *column.Column) bool { return c.Kind() == column.KindAddress }
	return !slices.ContainsFunc(k.columns, isAddress) && !slices.ContainsFunc(ids, func(id string) bool { return k.spelled(id) != id })
}
