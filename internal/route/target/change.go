package target

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route/feed"
)

// longestID is the most that is stored of a row's id. A longer one is hashed.
const longestID = 200

// change is what a record asks of one row of a copy.
type change struct {
	version string
	// key has the key's values as table.Key takes them, and literals has them as SQL.
	key, literals []string
	// values has a value for each of the plan's fields. It is nil for a delete.
	values []value
	plan   *plan
	// id is the same for all spellings that the table takes for one key.
	id string
}

// value is one field of a record's row.
type value struct {
	json string
	// exact is nil if json says all.
	exact *column.Exact
}

func (v value) isNull() bool { return v.json == "null" && v.exact == nil }

func (v value) text() string { return table.JSONText(v.json) }

// rowReader makes changes of records. Most rows have the fields of the one before.
type rowReader struct {
	*copyTx
	names []string
	last  *plan
}

func (tx *copyTx) changesOf(ctx context.Context, records []*record) ([]*change, error) {
	rows := rowReader{copyTx: tx}
	changes := make([]*change, 0, len(records))
	for _, r := range records {
		images := feed.ReadRows(r.value)
		before, err := rows.read(ctx, r.Version, images.Before)
		if err != nil {
			return nil, err
		}
		after, err := rows.read(ctx, r.Version, images.After)
		if err != nil {
			return nil, err
		}
		// The copy's key need not be the source's, so an update may change it.
		if before != nil && (after == nil || !slices.Equal(before.key, after.key)) {
			before.values = nil
			changes = append(changes, before)
		}
		if after != nil {
			changes = append(changes, after)
		}
	}
	return changes, nil
}

// read returns nil for no row.
func (r *rowReader) read(ctx context.Context, version string, row feed.Row) (_ *change, err error) {
	if !row.Fields.IsObject() {
		return nil, nil
	}
	c := &change{version: version, values: make([]value, 0, len(r.names))}
	r.names = r.names[:0]
	for name, field := range row.Fields.ForEach {
		r.names = append(r.names, name.Str)
		c.values = append(c.values, value{field.Raw, row.Exact[name.Str]})
	}
	if r.last == nil || !slices.Equal(r.last.names, r.names) {
		r.last, err = r.planOf(ctx, r.names)
		if err != nil {
			return nil, err
		}
	}
	c.plan = r.last
	for n, i := range r.key {
		part := c.values[c.plan.key[n]]
		if part.isNull() {
			return nil, refusal{fmt.Errorf("column %s of its key is NULL", r.Columns[i].Name)}
		}
		c.key = append(c.key, table.KeyText(&r.Columns[i], part.text(), part.exact))
	}
	return c, r.spell(c)
}

func (s *copyShape) spell(c *change) error {
	for n, i := range s.key {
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
func (tx *copyTx) identify(ctx context.Context, changes []*change) error {
	ids := make([][]byte, len(changes))
	for n, i := range tx.key {
		parts := make([][]byte, len(changes))
		for j, c := range changes {
			parts[j] = []byte(c.literals[n])
		}
		if tx.Columns[i].Kind() == column.KindText && len(changes) > 0 {
			if err := tx.weigh(ctx, changes, n, parts); err != nil {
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

func (tx *copyTx) weigh(ctx context.Context, changes []*change, n int, weights [][]byte) error {
	expressions, targets := make([]string, len(changes)), make([]any, len(changes))
	for j, c := range changes {
		text := c.literals[n]
		if tx.pads[tx.key[n]] {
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
	// Most come in this order, which spares the sort its work. Of two with one version, the later stays behind the other.
	slices.SortStableFunc(changes, func(x, y *change) int {
		return cmp.Or(strings.Compare(x.id, y.id), strings.Compare(x.version, y.version))
	})
	last := changes[:0]
	for i, c := range changes {
		if i+1 == len(changes) || changes[i+1].id != c.id {
			last = append(last, c)
		}
	}
	return last
}
