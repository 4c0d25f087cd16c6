package target

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
)

// longestID is the most that is stored of a row's id. A longer one is hashed.
const longestID = 200

// change is what a record asks of one row of a copy.
type change struct {
	version string
	// key has the primary key's values as text, and literals has them as SQL.
	key, literals []string
	// row is the zero Result for a delete.
	row gjson.Result
	// id is the same for all spellings that the table takes for one key.
	id string
}

func (s *copyShape) changesOf(records []*record) (changes []*change, err error) {
	for _, r := range records {
		var before, after *change
		if row := gjson.GetBytes(r.value, "before"); row.IsObject() {
			before, err = s.changeOf(r.Version, row)
		}
		if row := gjson.GetBytes(r.value, "after"); row.IsObject() && err == nil {
			after, err = s.changeOf(r.Version, row)
		}
		if err != nil {
			return nil, err
		}
		// The copy's key need not be the source's, so an update may change it.
		if before != nil && (after == nil || !slices.Equal(before.key, after.key)) {
			before.row = gjson.Result{}
			changes = append(changes, before)
		}
		if after != nil {
			changes = append(changes, after)
		}
	}
	return changes, nil
}

func (s *copyShape) changeOf(version string, row gjson.Result) (*change, error) {
	c := &change{version: version, row: row}
	for _, i := range s.Key {
		var value gjson.Result
		for name, field := range row.ForEach {
			if strings.EqualFold(name.Str, s.Columns[i].Name) {
				value = field
				break
			}
		}
		if !value.Exists() {
			return nil, fmt.Errorf("column %s of its primary key is not in the feed's records: add it to the feed's columns, or correct rename", s.Columns[i].Name)
		}
		if value.Type == gjson.Null {
			return nil, refusal{fmt.Errorf("column %s of its primary key is NULL", s.Columns[i].Name)}
		}
		c.key = append(c.key, textOf(value))
	}
	return c, s.spell(c)
}

func textOf(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Raw
}

func (s *copyShape) spell(c *change) error {
	for n, i := range s.Key {
		literal, err := table.Key(&s.Columns[i], c.key[n])
		if err != nil {
			return refusal{err}
		}
		c.literals = append(c.literals, literal)
	}
	return nil
}

// identify gives each change its id. Text goes by what the server sorts it by: otherwise the
// delete of "a" could come after the insert of "A" that followed it, and remove that row.
func (s *copyShape) identify(ctx context.Context, tx *table.Tx, changes []*change) error {
	ids := make([][]byte, len(changes))
	for n, i := range s.Key {
		parts := make([][]byte, len(changes))
		for j, c := range changes {
			parts[j] = []byte(c.literals[n])
		}
		if s.Columns[i].Kind() == column.KindText && len(changes) > 0 {
			if err := s.weigh(ctx, tx, changes, n, parts); err != nil {
				return err
			}
		}
		for j, part := range parts {
			ids[j] = append(binary.AppendUvarint(ids[j], uint64(len(part))), part...)
		}
	}
	for j, c := range changes {
		c.id = string(ids[j])
		if len(c.id) > longestID {
			digest := sha256.Sum256(ids[j])
			c.id = string(digest[:])
		}
	}
	return nil
}

func (s *copyShape) weigh(ctx context.Context, tx *table.Tx, changes []*change, n int, weights [][]byte) error {
	expressions, targets := make([]string, len(changes)), make([]any, len(changes))
	for j, c := range changes {
		text := c.literals[n]
		if s.pads[s.Key[n]] {
			text = "RTRIM(" + text + ")"
		}
		expressions[j] = "WEIGHT_STRING(" + text + ") AS w"
		targets[j] = &weights[j]
	}
	return table.WithoutValues(tx.QueryRowContext(ctx, "SELECT "+strings.Join(expressions, ",")).Scan(targets...))
}

// latest returns each row's last change, in the order of their ids, in which two writers cannot deadlock.
func latest(changes []*change) []*change {
	changes = slices.Clone(changes)
	slices.Reverse(changes) // of two with one version, the later counts
	slices.SortStableFunc(changes, func(x, y *change) int { return cmp.Or(cmp.Compare(x.id, y.id), cmp.Compare(y.version, x.version)) })
	return slices.CompactFunc(changes, func(x, y *change) bool { return x.id == y.id })
}
