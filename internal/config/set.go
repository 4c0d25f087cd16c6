package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/payout/template"
)

var sqlTimePattern = regexp.MustCompile(`(?i)^(now\(\d?\)|current_timestamp(\(\d?\))?)$`)

// readSet needs the section's statuses.
func readSet(v value, w *Writeback, fields []string) source.Set {
	s := v.section(setKeys)
	always := template.Scope{Kinds: []template.Kind{template.Now}}
	outcome := always.With(template.Answer, template.ID, template.User, template.Key, template.Field)
	outcome.Fields = fields
	with := func(name, status string) []source.Assignment {
		assignments := readAssignments(s.get(name), outcome)
		if len(assignments) > 0 && status == "" {
			s.get(name).failf("these columns are written with the status, and there is none; set writeback.%s", name)
		}
		return assignments
	}
	return source.Set{Always: readAssignments(s.get("always"), always), Succeeded: with("succeeded", w.Succeeded), Rejected: with("rejected", w.Rejected)}
}

func readAssignments(v value, scope template.Scope) (assignments []source.Assignment) {
	for _, e := range v.entries() {
		a := source.Assignment{Column: unquoteName(e.name)}
		switch {
		case !columnPattern.MatchString(e.name):
			e.failf("this is not a valid name; write one column's name, of at most 64 characters")
		case slices.ContainsFunc(assignments, func(other source.Assignment) bool { return strings.EqualFold(other.Column, a.Column) }):
			e.failf("the column is already set, in another spelling; keep one of the two")
		case e.blank() && e.node.Value == "":
			e.failf(`has no value; write null for NULL, or a template in quotes, such as "{now}", with a space after the colon`)
		case !e.blank():
			a.Value = e.columnValue(scope)
		}
		assignments = append(assignments, a)
	}
	return assignments
}

// columnValue takes what the environment gives as plain text.
func (v value) columnValue(scope template.Scope) *template.Template {
	text, _ := v.expand(`text with placeholders, such as "{now}"`, template.Escape)
	if sqlTimePattern.MatchString(text) {
		v.failf(`a value is text and never SQL; write "{now}" for the server's time`)
	}
	parsed, err := template.Parse(text, scope)
	if err != nil {
		v.failf("%s", err)
	}
	return &parsed
}
