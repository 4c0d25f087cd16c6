package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
)

// errStale means that the feed's table was altered since a transaction's shape was made.
var errStale = errors.New("the feed's table was altered meanwhile")

// plan says where the fields of a record's row go. The lists of fields differ after the source was altered.
type plan struct {
	names  []string
	writes []write
	// key has the places of the fields that make the copy's key.
	key []int
	// derived has the columns whose values the source's server made up too: by an expression, or when they were added.
	derived []int
}

// write is one field that goes to one column.
type write struct {
	// place is the field's in the row, and column is an index in the copy.
	place, column int
	// from is the field's column in the feed's table, or the copy's if that table no longer has it.
	from *column.Column
}

// place returns that of the field that goes to a column, or -1.
func (p *plan) place(column int) int {
	for _, w := range p.writes {
		if w.column == column {
			return w.place
		}
	}
	return -1
}

func (tx *copyTx) planOf(ctx context.Context, names []string) (*plan, error) {
	list := strings.Join(names, "\x00")
	if known, found := tx.plans.Load(list); found {
		return known.(*plan), nil
	}
	// The record may be from after the last look at the source.
	origin, unknown := tx.copy.origin.Read(ctx)
	switch {
	case unknown != nil:
	case origin != tx.origin:
		return nil, errStale
	case origin.behind:
		unknown = errFeedBehind
	}
	p, err := tx.newPlan(slices.Clone(names), unknown)
	if err == nil {
		tx.plans.Store(list, p)
	}
	return p, err
}

// newPlan returns unknown, if that is set, rather than decide about a field that has no column.
func (s *copyShape) newPlan(names []string, unknown error) (*plan, error) {
	p := &plan{names: names}
	fields := s.origin.fieldsOf(names)
	for n, f := range fields {
		if f == nil {
			continue
		}
		columns := f.allIn(s.Layout)
		if columns == nil {
			return nil, cmp.Or(unknown, fmt.Errorf("it has no column %s, which the feed's records have: add it, or rename the column that has its values", f.Name))
		}
		for _, i := range columns {
			p.writes = append(p.writes, write{n, i, &f.Column})
		}
	}
	// A field that the feed no longer has is written for as long as the copy has a column for it alone.
	for n, f := range fields {
		switch i, found := s.Find(names[n]); {
		case f != nil:
		case found && p.place(i) < 0:
			p.writes = append(p.writes, write{n, i, &s.Columns[i]})
		case unknown != nil:
			return nil, unknown
		}
	}
	if s.origin.behind && len(p.writes) < len(s.Columns) {
		return nil, errFeedBehind // another column may prove to have a field's former name
	}
	for _, i := range s.key {
		n := p.place(i)
		if n < 0 {
			return nil, cmp.Or(unknown, fmt.Errorf("column %s of its key is not in the feed's earlier records: give the feed and its topic new names", s.Columns[i].Name))
		}
		p.key = append(p.key, n)
	}
	for n := range s.origin.Fields {
		i, found := s.origin.Fields[n].In(s.Layout)
		if found && (slices.Contains(s.generated, i) || p.place(i) < 0 && unknown == nil) {
			p.derived = append(p.derived, i)
		}
	}
	p.writes = slices.DeleteFunc(p.writes, func(w write) bool { return slices.Contains(s.generated, w.column) })
	if len(p.writes) == 0 {
		return nil, errors.New("all of the records' fields are generated columns in it: add the others to the feed's columns")
	}
	return p, nil
}
