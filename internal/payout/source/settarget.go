package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/payout/template"
)

// target is an Assignment that is bound to the table.
type target struct {
	Assignment
	column *column.Column
	traits columnTraits
	// changes are the column, and the generated ones that depend on it.
	changes []*column.Column
	// unusable says why an ALTER has put an end to writing it.
	unusable error
}

// writtenStatuses are those that binlane writes.
var writtenStatuses = []Status{StatusTrigger, StatusClaimed, StatusSucceeded, StatusRejected}

// bindSet fails only if it cannot read the table. A column that cannot be written is left out, so that an ALTER stops no status.
func (t *Table) bindSet(ctx context.Context, s *shape, layout *column.Layout) error {
	if len(t.config.Set.all()) == 0 {
		return nil
	}
	traits, err := t.readTraits(ctx)
	if err != nil {
		return err
	}
	s.targets = map[Status][]target{}
	for _, status := range writtenStatuses {
		for _, a := range t.config.Set.With(status) {
			bound, err := t.bindTarget(s, layout, traits, a)
			if err != nil {
				bound = target{Assignment: a, unusable: err}
			}
			s.targets[status] = append(s.targets[status], bound)
		}
	}
	return nil
}

// unusableTargets are what a start refuses.
func (s *shape) unusableTargets() (misfits []error) {
	for _, status := range writtenStatuses {
		for _, g := range s.targets[status] {
			if g.unusable == nil {
				continue
			}
			misfit := fmt.Errorf("writeback.set: %s: %w", g.Column, g.unusable)
			if !slices.ContainsFunc(misfits, func(known error) bool { return known.Error() == misfit.Error() }) {
				misfits = append(misfits, misfit)
			}
		}
	}
	return misfits
}

// sets reports whether writing a status can change a column through writeback.set.
func (s *shape) sets(status Status, c *column.Column) bool {
	return slices.ContainsFunc(s.targets[status], func(g target) bool { return slices.Contains(g.changes, c) })
}

func (s *shape) everSets(c *column.Column) bool {
	return slices.ContainsFunc(writtenStatuses, func(status Status) bool { return s.sets(status, c) })
}

func (t *Table) bindTarget(s *shape, layout *column.Layout, traits map[string]columnTraits, a Assignment) (target, error) {
	c, err := t.findColumn(layout, a.Column, nil)
	if err != nil {
		return target{}, err
	}
	i, _ := layout.Find(c.Name)
	switch {
	case traits[c.Name].generatedBy != "" || traits[c.Name].autoIncrement:
		return target{}, errors.New("the server generates this column: name one that can be written")
	case !writable(c):
		return target{}, fmt.Errorf("a %s cannot be written: name a column for text, bytes, JSON, a number or a time", strings.ToUpper(c.Type))
	}
	g := target{Assignment: a, column: c, traits: traits[c.Name]}
	for _, changed := range dependents(layout, traits, i) {
		g.changes = append(g.changes, &layout.Columns[changed])
		part := t.partOf(s, layout, changed)
		if part != "" && changed == i {
			return target{}, fmt.Errorf("this column is %s, which a value must not change: name another", part)
		}
		if part != "" {
			return target{}, fmt.Errorf("column %s is generated from it, and is %s, which a value must not change: name another", layout.Columns[changed].Name, part)
		}
	}
	return g, t.checkTemplate(g)
}

// dependents returns a column's index, and those of the columns that are generated from it.
func dependents(layout *column.Layout, traits map[string]columnTraits, of int) []int {
	found := []int{of}
	for next := 0; next < len(found); next++ {
		name := strings.ToLower(column.QuoteName(layout.Columns[found[next]].Name))
		for i, c := range layout.Columns {
			// The server quotes names as the session's SQL mode has it.
			if strings.Contains(strings.ReplaceAll(traits[c.Name].generatedBy, `"`, "`"), name) && !slices.Contains(found, i) {
				found = append(found, i)
			}
		}
	}
	return found
}

// partOf says what binlane itself relies on a column for, or returns "".
func (t *Table) partOf(s *shape, layout *column.Layout, i int) string {
	c := &layout.Columns[i]
	switch {
	case slices.Contains(s.id.columns, c):
		return "source.columns.id"
	case c == s.user:
		return "source.columns.user"
	case c == s.status:
		return "source.columns.status"
	case c == s.version:
		return "source.columns.version"
	case c == s.destination:
		return "source.columns.destination"
	case c == s.due:
		return "schedule.due"
	case slices.Contains(layout.Key, i):
		return "in the primary key"
	case t.config.Where.Names(c.Name):
		return "in source.where"
	}
	return ""
}

// checkTemplate refuses a value that no row could take.
func (t *Table) checkTemplate(g target) error {
	if g.Value == nil && !g.column.Nullable {
		return errors.New("the column is NOT NULL: write a value, such as \"\" or 0")
	}
	if g.Value == nil {
		return nil
	}
	_, sole := g.Value.Sole()
	switch kind := g.column.Kind(); {
	case sole || len(g.Value.Placeholders) == 0:
	case kind == column.KindJSON:
		return errors.New(`a placeholder in a JSON column must be the whole value, as in "{answer}"`)
	case g.uses(template.Now) && kind != column.KindText && kind != column.KindBinary:
		return fmt.Errorf("{now} must be the whole value of a %s", strings.ToUpper(g.column.Type))
	}
	if g.varies() {
		return nil
	}
	_, err := t.valueOf(g, template.Values{})
	if err != nil && g.uses(template.Now) {
		return fmt.Errorf("%w: use {now} for a time or for 19 characters, {now|unix_seconds} for an INT, or {now|unix_millis} for a BIGINT", err)
	}
	if err != nil {
		return fmt.Errorf("%w: write a value that fits", err)
	}
	return nil
}
