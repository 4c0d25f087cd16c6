package source

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
)

// Where is the SQL condition that a row must meet to be a transfer. The zero value takes every row.
//
// Its truth may depend only on the row's own columns. Anything else could make it true with
// no change to the row in the binlog, and the transfer would never be seen.
type Where struct {
	text string
	// words are all that may name a column.
	words []string
}

var (
	// outsideWords bring in another table, the session or the time, without parentheses.
	outsideWords = strings.Fields(`SELECT TABLE VALUES WITH FOR CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP
		UTC_DATE UTC_TIME UTC_TIMESTAMP CURRENT_USER CURRENT_ROLE`)
	// pureWords may stand before a parenthesis: operators, types, and the functions that depend on their arguments alone.
	pureWords = strings.Fields(`AND OR XOR NOT IN BETWEEN LIKE REGEXP RLIKE CASE WHEN THEN ELSE DIV MOD OF BINARY CHAR DECIMAL
		IF IFNULL ISNULL NULLIF COALESCE GREATEST LEAST CAST CONVERT ABS SIGN FLOOR CEIL CEILING ROUND TRUNCATE BIT_COUNT CRC32
		ASCII ORD HEX UNHEX LENGTH CHAR_LENGTH LOWER UPPER TRIM LTRIM RTRIM LEFT RIGHT SUBSTR SUBSTRING SUBSTRING_INDEX CONCAT CONCAT_WS
		REPLACE INSTR LOCATE STRCMP FIELD FIND_IN_SET REGEXP_LIKE DATE YEAR MONTH DAY DATEDIFF TIMESTAMPDIFF
		JSON_EXTRACT JSON_UNQUOTE JSON_VALUE JSON_CONTAINS JSON_CONTAINS_PATH JSON_LENGTH JSON_TYPE JSON_VALID`)
)

// ParseWhere refuses what is not one condition on the row's own columns. Its syntax is left to the server.
func ParseWhere(text string) (Where, error) {
	w := Where{text: strings.TrimSpace(text)}
	tokens, err := tokenize(text, "one condition, such as deleted = 0")
	if err != nil {
		return Where{}, err
	}
	previous := "" // the word or name just before, in upper case
	for _, t := range tokens {
		switch {
		case slices.Contains(outsideWords, t.keyword()):
			return Where{}, beyondTheRow(t.word)
		case t.sign == "(" && previous != "" && !slices.Contains(pureWords, previous):
			return Where{}, beyondTheRow(previous + "()")
		case t.word != "":
			w.words = append(w.words, t.word)
		}
		previous = strings.ToUpper(t.word)
	}
	return w, nil
}

func beyondTheRow(what string) error {
	return fmt.Errorf("%.64s may depend on the time or on other tables, so a row could come to meet the condition unseen; use only the row's own columns", what)
}

// String returns the condition as it was written, or "".
func (w Where) String() string { return w.text }

// Names reports whether the condition mentions a column.
func (w Where) Names(name string) bool {
	return slices.ContainsFunc(w.words, func(word string) bool { return strings.EqualFold(word, name) })
}

// sql is never NULL.
func (w Where) sql() string {
	if w.text == "" {
		return "TRUE"
	}
	return "((" + w.text + ") IS TRUE)"
}

// bindWhere has the server try the condition, and finds its columns.
func (t *Table) bindWhere(ctx context.Context, s *shape, layout *column.Layout) error {
	w := t.config.Where
	s.wanted = w.sql()
	if w.text == "" {
		return nil
	}
	for i := range layout.Columns {
		c := &layout.Columns[i]
		if !w.Names(c.Name) {
			continue
		}
		if c == s.status || c == s.version {
			return fmt.Errorf("source.where: binlane itself writes column %s, so the condition could change during a call: leave that column out", c.Name)
		}
		if err := c.Check(); err != nil {
			return fmt.Errorf("source.where: %w", err)
		}
		s.watched = append(s.watched, c.Name)
	}
	if _, err := t.db.ExecContext(ctx, "SELECT "+s.wanted+" FROM "+t.name+" WHERE "+s.wanted+" LIMIT 0"); err != nil {
		return fmt.Errorf("source.where: the server refuses the condition on %s: correct it (%w)", t, err)
	}
	if len(s.watched) == 0 {
		return fmt.Errorf("source.where: the condition names no column of %s: write one such as deleted = 0", t)
	}
	return nil
}

// Watched returns the columns that Config.Where names.
func (t *Table) Watched() []string { return t.shapes.Latest().watched }
