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
	was, err := r.triggerLabel(before)
	if was == "" || err != nil {
		return "", err
	}
	is, err := r.triggerLabel(after)
	if !strings.EqualFold(is, was) { // the server keeps a row's label across a change of case
		return "lost the label of the trigger status, or gave its number to another", err
	}
	return "", err
}

func isNumber(c *column.Column) bool {
	return c.Kind() == column.KindInteger || c.Kind() == column.KindDecimal || c.Kind() == column.KindBit
}

// triggerLabel returns "" if no label is the trigger status.
func (r *Rule) triggerLabel(status *column.Column) (string, error) {
	for _, label := range status.Labels {
		if triggers, err := r.IsTrigger(status, []byte(label)); triggers || err != nil {
			return label, err
		}
	}
	return "", nil
}
