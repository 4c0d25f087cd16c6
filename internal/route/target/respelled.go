package target

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
)

// MySQL leaves a row as it is if each new value compares equal to the old, and documents compare by what their numbers
// are worth. So 19.9 would never become 19.90, nor a DECIMAL a DOUBLE, unless the document is something else in between.

// unsettle changes each stored document that a change only spells differently. The rows are written next, in the same transaction.
func (tx *copyTx) unsettle(ctx context.Context, changes []*change) error {
	var documents []int
	for i := range tx.Columns {
		if tx.Columns[i].Kind() == column.KindJSON && !slices.Contains(tx.generated, i) {
			documents = append(documents, i)
		}
	}
	if documents == nil {
		return nil
	}
	written := slices.DeleteFunc(slices.Clone(changes), func(c *change) bool { return c.values == nil })
	respelled := map[int][]*change{}
	for unseen := range slices.Chunk(written, tx.MostKeys(tx.key)) {
		for len(unseen) > 0 {
			var err error
			unseen, err = tx.findRespelled(ctx, documents, unseen, respelled)
			if err != nil {
				return err
			}
		}
	}
	for _, i := range documents {
		// An object keeps its members, for the sake of constraints and generated columns.
		update := fmt.Sprintf("UPDATE %s SET %s = IF(JSON_TYPE(%[2]s) = 'OBJECT', JSON_SET(%[2]s, '$.binlane_unsettled', UUID()), JSON_ARRAY(%[2]s))", tx.Table.Quoted(), tx.name(i))
		if err := tx.execFor(ctx, update, respelled[i]); err != nil {
			return err
		}
	}
	return nil
}

// findRespelled adds a change to respelled by the first column that it only spells anew. It returns those whose rows it may have left unread.
func (tx *copyTx) findRespelled(ctx context.Context, documents []int, changes []*change, respelled map[int][]*change) ([]*change, error) {
	unseen := make(map[string]*change, len(changes))
	for _, c := range changes {
		unseen[c.spelling()] = c
	}
	var size int
	for row, err := range tx.ExactRows(ctx, slices.Concat(tx.key, documents), tx.key, tx.where(changes)) {
		stored := &change{}
		if err == nil {
			stored.key, err = row.Texts(tx.key)
		}
		if err == nil {
			err = tx.spell(stored)
		}
		if err != nil {
			return nil, err
		}
		size += row.Bytes()
		c := unseen[stored.spelling()]
		if c == nil { // its key is spelled anew, so the row changes anyway
			continue
		}
		delete(unseen, c.spelling())
		if n := slices.IndexFunc(documents, func(i int) bool { return c.respells(row, i) }); n >= 0 {
			respelled[documents[n]] = append(respelled[documents[n]], c)
		}
	}
	if size < table.MostPageBytes || len(unseen) == len(changes) {
		return nil, nil
	}
	return slices.Collect(maps.Values(unseen)), nil
}

// spelling is the same only for keys that are written alike.
func (c *change) spelling() string { return strings.Join(c.literals, ",") }

// respells reports whether the change has a document for column i that is worth what the row's is, but has other digits or types.
func (c *change) respells(row *table.Selected, i int) bool {
	n := slices.IndexFunc(c.plan.writes, func(w write) bool { return w.column == i })
	if n < 0 || row.IsNull(i) {
		return false
	}
	written, exact, err := row.AppendExactJSON(nil, i)
	old, next := value{string(written), exact}, c.values[c.plan.writes[n].place]
	if c.plan.writes[n].from.Kind() == column.KindText && !next.isNull() {
		next = value{json: next.text()}
	}
	was, is := gjson.Parse(old.json), gjson.Parse(next.json)
	if err != nil || old.types() == next.types() && (old.json == next.json || slices.Equal(numerals(was), numerals(is))) {
		return false
	}
	return reflect.DeepEqual(was.Value(), is.Value())
}

func (v value) types() string {
	if v.exact == nil {
		return ""
	}
	return v.exact.Types
}

// numerals returns a document's numbers as they are written, in an order that its members' does not affect.
func numerals(document gjson.Result) (all []string) {
	switch {
	case document.Type == gjson.Number:
		return []string{document.Raw}
	case document.IsArray():
		for _, member := range document.ForEach {
			all = append(all, numerals(member)...)
		}
	case document.IsObject():
		for _, member := range table.SortedMembers(document) {
			all = append(all, numerals(member)...)
		}
	}
	return all
}
