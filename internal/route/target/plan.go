package target

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// errStale means that the feed's table was altered since a transaction's shape was made.
var errStale = errors.New("the feed's table was altered meanwhile")

// plan says where the fields of a record's row go. The lists of fields differ after the source was altered.
type plan struct {
	names []string
	// fields has nil for one that the feed no longer has.
	fields []*Field
	// columns has each field's index in the copy, or -1 if it is not written.
	columns []int
	// key has the places of the fields that make the copy's key.
	key []int
	// derived has the columns whose values the source's server made up too: by an expression, or when they were added.
	derived []int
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
	p := &plan{names: names, fields: s.origin.fieldsOf(names)}
	for n, f := range p.fields {
		i, found := s.Find(names[n])
		if f != nil {
			i, found = f.In(s.Layout)
		}
		switch {
		case !found && unknown != nil:
			return nil, unknown
		case !found && f != nil:
			return nil, fmt.Errorf("it has no column %s, which the feed's records have: add it", f.Name)
		}
		p.columns = append(p.columns, i) // a field that neither table has any more is left out
	}
	for _, i := range s.key {
		n := slices.Index(p.columns, i)
		if n < 0 && unknown != nil {
			return nil, unknown
		}
		if n < 0 {
			return nil, fmt.Errorf("column %s of its key is not in the feed's earlier records: give the feed and its topic new names", s.Columns[i].Name)
		}
		p.key = append(p.key, n)
	}
	for n := range s.origin.Fields {
		i, found := s.origin.Fields[n].In(s.Layout)
		if found && (slices.Contains(s.generated, i) || !slices.Contains(p.columns, i) && unknown == nil) {
			p.derived = append(p.derived, i)
		}
	}
	for n, i := range p.columns {
		if slices.Contains(s.generated, i) {
			p.columns[n] = -1
		}
	}
	if slices.Max(p.columns) < 0 {
		return nil, errors.New("all of the records' fields are generated columns in it: add the others to the feed's columns")
	}
	return p, nil
}
