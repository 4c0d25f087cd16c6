package relay

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/transfer"
)

// spellings watches for DDL after which the table no longer writes ids, users or the
// trigger as the ledger and the configuration do. No record follows such a change,
// so the row check would take a waiting transfer for gone, or for another user's.
type spellings struct {
	rule *transfer.Rule
	// last is the table's latest layout. It stands for the table between the two steps of a swap.
	last *column.Layout
}

// admit returns a *cdc.Gap for such an alteration.
func (s *spellings) admit(a cdc.Alteration) error {
	r := s.rule
	if a.Before = cmp.Or(a.Before, s.last); a.Emptied && a.After == nil {
		a.Before = nil
	}
	s.last = cmp.Or(a.After, a.Before)
	gap := func(cause cdc.Cause, name, why string) error {
		return &cdc.Gap{Cause: cause, Tables: []cdc.Table{r.Table}, At: a.At, Detail: fmt.Sprintf("column %s of %s %s", name, r.Table, why)}
	}
	switch {
	case respelled(a, r.ID, keepsText):
		return gap(causeIDs, r.ID, "was replaced or retyped, so the ledger may not know its rows by their new ids; "+
			"run binlane exclude for each row in the trigger status that was sent under another id, or a sweep pays it again")
	case respelled(a, r.User, keepsUser):
		return gap(cdc.CauseLayout, r.User, "was replaced or retyped, so waiting transfers may have new users")
	}
	if lost, err := s.losesTrigger(a); !lost {
		return err
	}
	return gap(cdc.CauseLayout, r.Status, "is no longer an ENUM, so its labels have no numbers; give source.trigger as the label")
}

func (s *spellings) losesTrigger(a cdc.Alteration) (bool, error) {
	was, is := find(a.Before, s.rule.Status), find(a.After, s.rule.Status)
	if was == nil || is == nil || was.Kind() != column.KindEnum || is.Kind() != column.KindText {
		return false, nil
	}
	for _, label := range was.Labels {
		triggers, err := s.rule.IsTrigger(was, []byte(label))
		if triggers {
			triggers, err = s.rule.IsTrigger(is, []byte(label))
			return !triggers && err == nil, err
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

// respelled reports whether the named column may have other values than before.
func respelled(a cdc.Alteration, name string, keeps func(was, is *column.Column) bool) bool {
	if slices.ContainsFunc(a.Replaced, func(replaced string) bool { return strings.EqualFold(replaced, name) }) {
		return true
	}
	if a.Before == nil || a.After == nil || find(a.Before, name) == nil && find(a.After, name) == nil {
		return false
	}
	before, after := candidates(a.Before, a.After, name), candidates(a.After, a.Before, name)
	return len(before) > 0 && !slices.ContainsFunc(before, func(was *column.Column) bool {
		return slices.ContainsFunc(after, func(is *column.Column) bool { return keeps(was, is) })
	})
}

// candidates returns the named column, or else those that may be it under another name.
func candidates(layout, other *column.Layout, name string) (columns []*column.Column) {
	if c := find(layout, name); c != nil {
		return []*column.Column{c}
	}
	for i := range layout.Columns {
		if c := &layout.Columns[i]; find(other, c.Name) == nil {
			columns = append(columns, c)
		}
	}
	return columns
}

func find(layout *column.Layout, name string) *column.Column {
	if layout == nil {
		return nil
	}
	if i, found := layout.Find(name); found {
		return &layout.Columns[i]
	}
	return nil
}

// keepsText reports whether a value has the same text form after its column was retyped.
func keepsText(was, is *column.Column) bool {
	switch from, to := was.Kind(), is.Kind(); {
	case to == column.KindText:
		return from != column.KindBinary && from != column.KindBit
	case isNumber(is):
		return isNumber(was) && was.Scale == is.Scale
	case to == column.KindBinary:
		return from == to && (is.Type != "binary" || was.Type == is.Type && was.Length == is.Length) // BINARY pads
	case to == column.KindEnum:
		return from == to || from == column.KindText
	default:
		return from == to && was.Type == is.Type
	}
}

// keepsUser also passes text that became a number, since the row check knows that 007 is 7.
func keepsUser(was, is *column.Column) bool {
	return keepsText(was, is) || was.Kind() == column.KindText && is.Kind() == column.KindInteger
}

func isNumber(c *column.Column) bool {
	return c.Kind() == column.KindInteger || c.Kind() == column.KindDecimal || c.Kind() == column.KindBit
}
