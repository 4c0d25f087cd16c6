package source

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
)

const (
	// mostValueBytes bounds one row's values as SQL, where a byte takes two.
	mostValueBytes = 512 << 10
	// mostUpdateBytes bounds an UPDATE of several rows. A packet has it twice, and MySQL 5.7 takes 4 MB.
	mostUpdateBytes = 1 << 20
)

var errValuesTooLarge = errors.New("the row's values would take more than 256 KB together")

// write is a status, and what writeback.set gives some rows with it.
type write struct {
	shape   *shape
	to      Status
	targets []target
	// values are by id, and then by target. They are nil without targets.
	values map[string][]value
}

// value is either SQL, or why the column is left as it is.
type value struct {
	sql     string
	omitted error
}

func (t *Table) planWrite(s *shape, to Status, ids []string, results Results) write {
	w := write{shape: s, to: to, targets: s.targets[to]}
	if len(w.targets) == 0 {
		return w
	}
	w.values = make(map[string][]value, len(ids))
	var previous []value
	for _, id := range ids {
		known := results[id]
		known.ID = id
		values := make([]value, len(w.targets))
		room := mostValueBytes
		for i, g := range w.targets {
			if previous != nil && !g.varies() {
				values[i] = previous[i]
				continue
			}
			values[i].sql, values[i].omitted = t.valueOf(g, known)
			if len(values[i].sql) > room {
				values[i] = value{omitted: errValuesTooLarge}
			}
			room -= len(values[i].sql)
		}
		w.values[id] = values
		previous = values
	}
	return w
}

// statement returns the one UPDATE for the rows, which the condition chooses. order is used unless an index asks for another.
func (w write) statement(ids []string, condition, order string) string {
	s := w.shape
	set := column.QuoteName(s.status.Name) + " = " + s.statuses[w.to][0] + s.raiseVersion()
	var assigned map[*column.Column]string
	for i, g := range w.targets {
		if expression := w.expression(ids, i); expression != "" {
			if assigned == nil {
				assigned = map[*column.Column]string{}
			}
			assigned[g.column] = expression
			set += ", " + column.QuoteName(g.column.Name) + " = " + expression
		}
	}
	if w.to != StatusTrigger && len(ids) > 1 { // the order of moves is the order of their lanes
		order = w.risingOrder(assigned, order)
	}
	return "UPDATE " + s.byID + " SET " + set + " WHERE " + condition + order
}

// expression returns a target's value for all the rows, or "" if none of them has one.
func (w write) expression(ids []string, target int) string {
	var distinct []string
	sharing := map[string][]string{}
	for _, id := range ids {
		sql := w.values[id][target].sql
		if sql != "" && sharing[sql] == nil {
			distinct = append(distinct, sql)
		}
		sharing[sql] = append(sharing[sql], id)
	}
	if len(distinct) == 0 {
		return ""
	}
	if len(sharing) == 1 {
		return distinct[0]
	}
	var choice strings.Builder
	for _, sql := range distinct {
		fmt.Fprintf(&choice, " WHEN %s THEN %s", w.shape.idIn(sharing[sql]), sql)
	}
	c := w.targets[target].column
	sql := "CASE" + choice.String() + " ELSE " + column.QuoteName(c.Name) + " END"
	if c.Kind() == column.KindJSON { // MySQL 5.7 would store it by way of text, and so change a document that is to stay
		return "CAST(" + sql + " AS JSON)"
	}
	return sql
}

// risingOrder is that of the new entries in the first index on an assigned column, so that none goes just before another. See writtenIndex.
func (w write) risingOrder(assigned map[*column.Column]string, otherwise string) string {
	for _, index := range w.shape.indexes[w.to] {
		if !slices.ContainsFunc(index.key, func(c *column.Column) bool { return assigned[c] != "" }) {
			continue
		}
		var terms []string
		for _, c := range index.key {
			if strings.HasPrefix(assigned[c], "CASE ") {
				terms = append(terms, assigned[c])
			} else if assigned[c] == "" && c != w.shape.status {
				terms = append(terms, column.QuoteName(c.Name))
			}
		}
		return " ORDER BY " + strings.Join(terms, ", ")
	}
	return otherwise
}

// given returns the targets for which a row has a value.
func (w write) given(id string) (targets []int) {
	for i, v := range w.values[id] {
		if v.sql != "" {
			targets = append(targets, i)
		}
	}
	return targets
}

// only returns the write of one row, with some of its values.
func (w write) only(id string, targets ...int) write {
	values := make([]value, len(w.targets))
	for _, i := range targets {
		values[i] = w.values[id][i]
	}
	w.values = map[string][]value{id: values}
	return w
}

// noteOmissions adds what was left out of the rows that have the status now.
func (w write) noteOmissions(f *found) {
	for id, values := range w.values {
		for i, v := range values {
			if v.omitted == nil || f.Rows[id].Status != w.to {
				continue
			}
			if f.Omitted == nil {
				f.Omitted = map[string][]Omission{}
			}
			f.Omitted[id] = append(f.Omitted[id], Omission{Column: w.targets[i].Column, Why: v.omitted.Error()})
		}
	}
}
