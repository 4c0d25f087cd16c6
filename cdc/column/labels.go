package column

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// parseLabels reads the labels out of a COLUMN_TYPE such as enum('a','b'). It gives "?" for a binary
// label that the server shows in hex.
func parseLabels(definition string) ([]string, bool) {
	_, rest, _ := strings.Cut(definition, "(")
	var labels []string
	for {
		quoted, hex := strings.CutPrefix(rest, "x")
		label, after, ok := cutQuoted(quoted)
		if !ok || after == "" {
			return nil, false
		}
		if hex {
			label = "?"
		}
		labels = append(labels, label)
		if after[0] != ',' {
			return labels, after[0] == ')'
		}
		rest = after[1:]
	}
}

// cutQuoted removes a string in single quotes from the start of s, and undoes the server's escapes.
func cutQuoted(s string) (value, rest string, ok bool) {
	if !strings.HasPrefix(s, "'") {
		return "", "", false
	}
	var b strings.Builder
	for i := 1; i < len(s); i++ {
		switch {
		case strings.HasPrefix(s[i:], "''"):
			b.WriteByte('\'')
			i++
		case s[i] == '\'':
			return b.String(), s[i+1:], true
		case s[i] == '\\' && i+1 < len(s):
			i++
			escape := strings.IndexByte(`\0nr`, s[i])
			if escape < 0 {
				return "", "", false
			}
			b.WriteByte("\\\x00\n\r"[escape])
		default:
			b.WriteByte(s[i])
		}
	}
	return "", "", false
}

// mayBeMangled reports whether information_schema, which is in utf8mb3, may have lost part of a label.
func (c *Column) mayBeMangled(label string) bool {
	switch c.Charset {
	case "utf8mb4", "utf16", "utf16le", "utf32", "gb18030":
		return strings.Contains(label, "?")
	case "binary":
		return strings.ContainsFunc(label, func(r rune) bool { return r == '?' || r >= utf8.RuneSelf })
	}
	return false
}

func (l *loader) spellAllLabels(ctx context.Context, columns []Column) error {
	shown := slices.Clone(columns)
	for i := range columns {
		columns[i].Labels = slices.Clone(columns[i].Labels)
		if err := l.spellLabels(ctx, &columns[i]); err != nil {
			return err
		}
	}
	if !l.unlocked {
		return nil
	}
	now, err := l.columns(ctx)
	if err == nil && !slices.EqualFunc(now, shown, equalColumns) {
		return errors.New("it was altered meanwhile; try again")
	}
	return err
}

// createTemporary runs a CREATE TEMPORARY TABLE. With GTIDs, MySQL 5.7 takes one only outside a transaction.
func (l *loader) createTemporary(ctx context.Context, statement string) error {
	l.dirty = true
	_, err := l.tx.ExecContext(ctx, statement)
	if !isServerError(err, errUnsafeForGTIDs) {
		return err
	}
	l.unlocked = true
	for _, statement := range []string{"COMMIT AND NO CHAIN NO RELEASE", "SET autocommit = 1", statement} {
		if _, err := l.tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// spellLabels replaces the labels that information_schema may have mangled. MySQL shows a label whole
// only as a value, so each is stored by its number in a temporary copy of the column and read back.
func (l *loader) spellLabels(ctx context.Context, c *Column) error {
	if !slices.ContainsFunc(c.Labels, c.mayBeMangled) {
		return nil
	}
	var doubtful []int
	var values []string
	for i, label := range c.Labels {
		if !c.mayBeMangled(label) {
			continue
		}
		number := uint64(i) + 1
		if c.Kind() == KindSet {
			number = 1 << i
		}
		doubtful = append(doubtful, i)
		values = append(values, fmt.Sprintf("(%d, %d)", i, number))
	}

	scratch := QuoteName(l.schema) + ".`binlane labels`"
	err := l.createTemporary(ctx, "CREATE TEMPORARY TABLE "+scratch+" (n INT PRIMARY KEY) "+
		"SELECT 0 AS n, "+QuoteName(c.Name)+" AS label FROM "+l.name+" LIMIT 0")
	if isServerError(err, errSchemaDenied, errTableDenied, errReadOnlyServer, errReadOnlySession) {
		c.LabelsInexact = true
		return nil
	}
	if err != nil {
		return err
	}
	if _, err := l.tx.ExecContext(ctx, "INSERT INTO "+scratch+" (n, label) VALUES "+strings.Join(values, ", ")); err != nil {
		return err
	}
	stored, err := l.strings(ctx, "SELECT CAST(label AS BINARY) FROM "+scratch+" ORDER BY n")
	if err != nil {
		return err
	}
	if len(stored) != len(doubtful) {
		return c.errorf("%d of its labels were stored and %d read back", len(doubtful), len(stored))
	}
	for n, i := range doubtful {
		if label, ok := charsets[c.Charset].decode(nil, []byte(stored[n])); ok {
			c.Labels[i] = string(label)
		} else {
			c.LabelsInexact = true
		}
	}
	_, err = l.tx.ExecContext(ctx, "DROP TEMPORARY TABLE "+scratch)
	return err
}
