package transfer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
)

// Admit returns a *cdc.Gap if an alteration may have put rows in the trigger status,
// which no move in the log would show, or has made that status, or a row's id or user, another.
func (r *Rule) Admit(a cdc.Alteration) error {
	if a.Table != r.Table {
		return nil
	}
	a.Before = cmp.Or(a.Before, r.lastLayout)
	if a.Emptied && a.After == nil {
		a.Before = nil
	}
	r.lastLayout = cmp.Or(a.After, a.Before)
	if err := r.admitSpellings(a); err != nil {
		return err
	}
	why, err := r.upsets(a)
	if why == "" || err != nil {
		return err
	}
	return columnGap(a, cdc.CauseLayout, r.Status, why+"; make sure that source.trigger still holds")
}

func columnGap(a cdc.Alteration, cause cdc.Cause, name, why string) error {
	return &cdc.Gap{Cause: cause, Tables: []cdc.Table{a.Table}, At: a.At, Detail: fmt.Sprintf("column %s of %s %s", name, a.Table, why)}
}

func replaces(a cdc.Alteration, name string) bool {
	return slices.ContainsFunc(a.Replaced, func(replaced string) bool { return strings.EqualFold(replaced, name) })
}

func (r *Rule) upsets(a cdc.Alteration) (why string, err error) {
	if replaces(a, r.Status) {
		return "was dropped, or replaced by another whose values are not in the log", nil
	}
	before, after := find(a.Before, r.Status), find(a.After, r.Status)
	switch {
	case before == nil || after == nil:
		return "", nil
	case isNumber(before) != isNumber(after):
		return "was changed between text and numbers", nil
	case after.Kind() != column.KindEnum || before.Kind() != column.KindEnum:
		return "", nil
	}
	was, err := r.triggerLabels(before)
	if err != nil {
		return "", err
	}
	is, err := r.triggerLabels(after)
	for which, label := range was {
		if !strings.EqualFold(is[which], label) { // the server keeps a row's label across a change of case
			return "lost the label of the trigger status, or gave its number to another", err
		}
	}
	return "", err
}

func isNumber(c *column.Column) bool {
	return c.Kind() == column.KindInteger || c.Kind() == column.KindDecimal || c.Kind() == column.KindBit
}

// triggerLabels returns the first label of each trigger status that has one.
func (r *Rule) triggerLabels(status *column.Column) (map[int]string, error) {
	labels := map[int]string{}
	for _, label := range slices.Backward(status.Labels) {
		which, err := r.whichTrigger(status, []byte(label))
		if err != nil {
			return nil, err
		}
		if which != 0 {
			labels[which] = label
		}
	}
	return labels, nil
}
