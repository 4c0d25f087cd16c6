package source

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"maps"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Row is one transfer, with its values in the forms of package column.
type Row struct {
	ID string
	// User is empty if it is NULL, unreadable or too long.
	User   string
	Status Status
	// Unwanted means that the row fails source.where.
	Unwanted bool
	// StatusJSON is the status column's value.
	StatusJSON []byte
	// Due is zero without a schedule, and for a value that is no time, such as NULL or a zero date.
	Due time.Time
	// Destination is "" only if no such column is configured. Otherwise it is one text of at most
	// 255 bytes for a value's spellings, and "NULL" for a value that is NULL, empty or unreadable.
	Destination string
	// Fields is a JSON object, or nil if Problem says why there is none.
	Fields  []byte
	Problem error
}

// role has the server say which Status a row is in, by its own comparison.
func (s *shape) role() string {
	var role strings.Builder
	role.WriteString("CASE")
	for status := StatusTrigger; status <= StatusRejected; status++ {
		if _, configured := s.statuses[status]; configured {
			fmt.Fprintf(&role, " WHEN %s THEN %d", s.has(status), status)
		}
	}
	role.WriteString(" ELSE 0 END")
	return role.String()
}

func (s *shape) selectRow() string {
	optional := func(c *column.Column) string {
		if c == nil {
			return "NULL"
		}
		return c.Select()
	}
	expressions := []string{s.role(), s.wanted + " IS FALSE", "(" + s.undeleted + ") IS FALSE", s.id.selection(""), s.user.Select(), s.status.Select(), optional(s.due), optional(s.destination)}
	for _, c := range s.fields {
		expressions = append(expressions, c.Select())
	}
	return strings.Join(expressions, ", ")
}

// query chooses rows.
type query struct {
	hint, table, condition string
	// onlyWanted leaves out the rows that fail source.where.
	onlyWanted bool
	// tail is the order, the limit or the lock.
	tail string
}

func (s *shape) withIDs(ids []string) query { return query{table: s.byID, condition: s.idIn(ids)} }

func (q query) among() string { return q.table + " WHERE " + q.condition }

// from returns the SQL after FROM.
func (q query) from(s *shape) string {
	if q.onlyWanted && len(s.watched) > 0 {
		// The server could otherwise try the condition on rows that are not among the chosen.
		return q.among() + " AND IF(" + q.condition + ", " + s.wanted + ", FALSE)" + q.tail
	}
	return q.among() + q.tail
}

// rows yields each chosen row once. An error comes last.
func (t *Table) rows(ctx context.Context, session dbserver.Querier, s *shape, q query) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		yielded := map[string]int{} // several rows may have one id
		err := s.despiteFailures(ctx, session, q.among(), func(s *shape) error {
			earlier := maps.Clone(yielded)
			result, err := session.QueryContext(ctx, "SELECT "+q.hint+s.selection+" FROM "+q.from(s))
			if err != nil {
				return err
			}
			defer result.Close()
			for result.Next() {
				row, err := t.scanRow(result, s)
				if err != nil {
					return err
				}
				if earlier[row.ID] > 0 {
					earlier[row.ID]--
					continue
				}
				if !yield(row, nil) {
					return nil
				}
				if len(s.watched) > 0 { // no other read is run again
					yielded[row.ID]++
				}
			}
			return result.Err()
		})
		if err != nil {
			yield(Row{}, err)
		}
	}
}

func (t *Table) scanRow(result *sql.Rows, s *shape) (Row, error) {
	var (
		row                                Row
		id, user, status, due, destination []byte
		looksDeleted                       bool
	)
	fields := make([][]byte, len(s.fields))
	targets := []any{&row.Status, &row.Unwanted, &looksDeleted, &id, &user, &status, &due, &destination}
	for i := range fields {
		targets = append(targets, &fields[i])
	}
	if err := result.Scan(targets...); err != nil {
		return Row{}, err
	}
	text, err := s.id.read(id)
	if err != nil {
		return Row{}, fmt.Errorf("the id of a row of %s cannot be read: %w", t, err)
	}
	row.ID = text
	if text, err := s.user.AppendQueryText(nil, user); err == nil && len(text) <= t.config.MaxIDBytes {
		row.User = string(text)
	}
	row.StatusJSON, _ = s.status.AppendQueryJSON(nil, status) // a status that cannot be read is none of ours
	row.Due = t.dueTime(s, due)
	row.Destination = s.destinationOf(destination)
	row.Fields, row.Problem = t.fieldsJSON(s, fields)
	if looksDeleted {
		row.Fields, row.Problem = nil, errLooksDeleted
	}
	if s.whereFails[row.ID] {
		row.Fields, row.Problem = nil, errWhereFails
	}
	return row, nil
}

func (t *Table) fieldsJSON(s *shape, values [][]byte) (object []byte, err error) {
	object = append(object, '{')
	for i, c := range s.fields {
		if i > 0 {
			object = append(object, ',')
		}
		object = append(column.AppendString(object, []byte(t.config.Fields[i])), ':')
		object, err = c.AppendQueryJSON(object, values[i])
		if err != nil {
			return nil, err
		}
	}
	object = append(object, '}')
	if len(object) > t.config.MaxFieldsBytes {
		return nil, fmt.Errorf("its source.fields take more than %d KB", t.config.MaxFieldsBytes>>10)
	}
	return object, nil
}

// idIn returns the SQL condition for the ids. One that the column cannot hold
// matches no row.
func (s *shape) idIn(ids []string) string { return s.id.among("", s.id.constants(ids)) }

func literalsOf(c *column.Column, values []string) []string {
	literals := make([]string, 0, len(values))
	for _, value := range values {
		if literal, err := c.Literal(value); err == nil {
			literals = append(literals, literal)
		}
	}
	return literals
}

// order is the order of sweeps and of the scheduler's moves.
func (s *shape) order() string {
	return " ORDER BY " + strings.Join(quotedNames(s.ordering()), ", ")
}

// ordering returns the columns of that order. The due time may be a part of the id.
func (s *shape) ordering() []*column.Column {
	if s.due == nil {
		return s.id.indexed
	}
	return joined([]*column.Column{s.due}, s.id.indexed)
}
