package config

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/binlane/binlane/internal/payout/source"
)

// computedNamePattern leaves the length out, since a counted repeat of all letters takes megabytes to compile.
var computedNamePattern = regexp.MustCompile(`^[\pL\pN_$-]+$`)

func readComputed(v value, fields []string) (computed []source.Computed) {
	taken := slices.Clone(fields)
	for _, e := range v.entries() {
		if !computedNamePattern.MatchString(e.name) || utf8.RuneCountInString(e.name) > 64 {
			e.failf(`this is not a valid name; use at most 64 letters, digits, "_", "$" and "-", and put SQL that has a comma in quotes`)
		}
		if slices.ContainsFunc(taken, func(name string) bool { return strings.EqualFold(name, e.name) }) {
			e.failf("source.fields or another computed value has this name; give the value a name of its own")
		}
		taken = append(taken, e.name)
		value, err := source.ParseComputed(e.name, e.sql(`SQL such as "CAST(t.amount * 100 AS SIGNED)"`))
		if err != nil {
			e.failf("%s", err)
		}
		computed = append(computed, value)
	}
	return computed
}

// CallFields names what a call has as fields: source.fields, and then source.computed.
func (s *Source) CallFields() []string {
	names := slices.Clone(s.Fields)
	for _, value := range s.Computed {
		names = append(names, value.Name)
	}
	return names
}
