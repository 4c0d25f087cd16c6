package dbserver

import (
	"regexp"
	"slices"

	"github.com/binlane/binlane/cdc/column"
)

var generatedPattern = regexp.MustCompile(`(?m)^  (` + shownName + `) .*? GENERATED ALWAYS AS (.*)`)

// Inputs has the columns that each generated column is computed from. All are places in the layout.
type Inputs map[int][]int

// ParseInputs takes a table's definition as SHOW CREATE TABLE gives it.
func ParseInputs(definition string, layout *column.Layout) Inputs {
	inputs := Inputs{}
	for _, match := range generatedPattern.FindAllStringSubmatch(definition, -1) {
		generated, known := layout.Find(ParseNames(match[1])[0])
		for _, name := range ParseNames(match[2]) {
			if i, found := layout.Find(name); found && known {
				inputs[generated] = append(inputs[generated], i)
			}
		}
	}
	return inputs
}

// Of returns all that some columns are computed from, through any number of others.
func (in Inputs) Of(columns []int) (all []int) {
	for due := slices.Clone(columns); len(due) > 0; due = due[1:] {
		for _, i := range in[due[0]] {
			if !slices.Contains(all, i) {
				all, due = append(all, i), append(due, i)
			}
		}
	}
	return all
}
