package transfer

import (
	"slices"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
)

// CauseIDs is the cause of a gap at DDL that may have given rows new ids. Whoever
// remembers transfers by their ids must not take those rows for new ones.
const CauseIDs cdc.Cause = "ids"

// admitSpellings returns a *cdc.Gap for DDL after which the table no longer writes ids,
// users or the trigger as before. No record follows such a change, so a row check would
// take a waiting transfer for gone, or for another user's.
func (r *Rule) admitSpellings(a cdc.Alteration) error {
	for _, name := range r.idColumns() {
		if respelled(a, name, keepsText) {
			return columnGap(a, CauseIDs, name, "was replaced or retyped, so the ledger may not know its rows by their new ids; "+
				"run binlane exclude for each row in the trigger status that was sent under another id, or a sweep pays it again")
		}
	}
	if respelled(a, r.User, keepsUser) {
		return columnGap(a, cdc.CauseLayout, r.User, "was replaced or retyped, so waiting transfers may have new users")
	}
	for _, name := range r.Watched {
		if find(a.Before, name) != nil && respelled(a, name, keepsMeaning) {
			return columnGap(a, cdc.CauseLayout, name, "was replaced or retyped, so rows may have come to meet source.where; make sure that it still holds")
		}
	}
	if lost, err := r.losesTrigger(a); !lost {
		return err
	}
	return columnGap(a, cdc.CauseLayout, r.Status, "is no longer an ENUM, so its labels have no numbers; give source.trigger as the label")
}

func (r *Rule) losesTrigger(a cdc.Alteration) (bool, error) {
	was, is := find(a.Before, r.Status), find(a.After, r.Status)
	if was == nil || is == nil || was.Kind() != column.KindEnum || is.Kind() != column.KindText {
		return false, nil
	}
	labels, err := r.triggerLabels(was)
	for _, label := range labels {
		if which, err := r.whichTrigger(is, []byte(label)); which == 0 {
			return err == nil, err
		}
	}
	return false, err
}

// respelled reports whether the named column may have other values than before.
func respelled(a cdc.Alteration, name string, keeps func(was, is *column.Column) bool) bool {
	if replaces(a, name) {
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
		return from != column.KindBinary && from != column.KindBit && from != column.KindTimestamp && !was.Zerofill
	case isNumber(is):
		return isNumber(was) && was.Scale == is.Scale
	case to == column.KindBinary:
		return from == to && (is.Type != "binary" || was.Type == is.Type && was.Length == is.Length) // BINARY pads
	case to == column.KindEnum:
		return from == to || from == column.KindText
	default:
		return from == to && was.Type == is.Type && was.Scale == is.Scale
	}
}

// keepsUser also passes text that became a number, since the row check knows that 007 is 7.
func keepsUser(was, is *column.Column) bool {
	return keepsText(was, is) || was.Kind() == column.KindText && is.Kind() == column.KindInteger
}

// keepsMeaning reports whether a retyped column still compares as it did.
func keepsMeaning(was, is *column.Column) bool {
	return isNumber(was) == isNumber(is) && (keepsText(was, is) || !isNumber(is) && was.Type == is.Type && was.Scale < is.Scale)
}
