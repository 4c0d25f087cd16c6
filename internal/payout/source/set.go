package source

import (
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/payout/template"
)

// Set is writeback.set: the columns that are written in the same UPDATE as the status.
type Set struct {
	// Always is in each write, so its templates have only {now}.
	Always              []Assignment
	Succeeded, Rejected []Assignment
}

// Assignment gives a column a value.
type Assignment struct {
	Column string
	// Value is nil for NULL.
	Value *template.Template
}

// With returns what is written with a status. An outcome's own value for a column takes the place of Always's.
func (s Set) With(status Status) []Assignment {
	var own []Assignment
	switch status {
	case StatusSucceeded:
		own = s.Succeeded
	case StatusRejected:
		own = s.Rejected
	}
	always := slices.DeleteFunc(slices.Clone(s.Always), func(a Assignment) bool { return assigns(own, a.Column) })
	return append(always, own...)
}

func assigns(assignments []Assignment, column string) bool {
	return slices.ContainsFunc(assignments, func(a Assignment) bool { return strings.EqualFold(a.Column, column) })
}

func (s Set) all() []Assignment { return slices.Concat(s.Always, s.Succeeded, s.Rejected) }

// Columns names each column once.
func (s Set) Columns() (names []string) {
	all := s.all()
	for i, a := range all {
		if !assigns(all[:i], a.Column) {
			names = append(names, a.Column)
		}
	}
	return names
}

// AnswerPaths returns the paths that must be kept of an answer.
func (s Set) AnswerPaths() []string {
	var templates []template.Template
	for _, a := range s.all() {
		if a.Value != nil {
			templates = append(templates, *a.Value)
		}
	}
	return template.AnswerPaths(templates...)
}

// Uses reports whether what is written with a status has one of these kinds of placeholder.
func (s Set) Uses(status Status, kinds ...template.Kind) bool {
	return slices.ContainsFunc(s.With(status), func(a Assignment) bool { return a.uses(kinds...) })
}

func (a Assignment) uses(kinds ...template.Kind) bool {
	return a.Value != nil && slices.ContainsFunc(kinds, a.Value.Uses)
}

// varies reports whether rows that are written together can get different values.
func (a Assignment) varies() bool {
	return a.uses(template.ID, template.User, template.Key, template.Field, template.Answer)
}

// Results are what placeholders stand for, by id. {id} needs none.
type Results map[string]template.Values

// Omission is a column that was left as it was when the status was written.
type Omission struct {
	Column string
	// Why holds no value.
	Why string
}

// Set returns the configuration's.
func (t *Table) Set() Set { return t.config.Set }
