package main

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/payout/operator"
	"github.com/binlane/binlane/internal/report/display"
)

const (
	allFields = "*"
	// longestCell is in characters. JSON has each value whole.
	longestCell = 80
)

// fieldsFlag is --fields, alone or with names.
type fieldsFlag struct{ names []string }

func newFieldsFlag(cmd *cobra.Command) *fieldsFlag {
	f := &fieldsFlag{}
	cmd.Flags().StringSliceVar(&f.names, "fields", nil, "also print each entry's fields, or only those with these `names`")
	cmd.Flags().Lookup("fields").NoOptDefVal = allFields
	// A flag whose value is optional takes it only after "=", so after a space the names come as an argument.
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && slices.Equal(f.names, []string{allFields}) {
			f.names = strings.Split(args[0], ",")
			return nil
		}
		return cobra.NoArgs(cmd, args)
	}
	return f
}

// choose returns the names to print, as the configuration spells them.
func (f *fieldsFlag) choose(known []string) (chosen []string, err error) {
	if slices.Contains(f.names, allFields) {
		return known, nil
	}
	for _, typed := range f.names {
		i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, strings.TrimSpace(typed)) })
		if i < 0 {
			return nil, app.Usagef("--fields: there is no field %q: use some of %s", typed, strings.Join(known, ", "))
		}
		if !slices.Contains(chosen, known[i]) {
			chosen = append(chosen, known[i])
		}
	}
	return chosen, nil
}

// listedFields are left out of an entry's JSON unless they were asked for, and could be read.
type listedFields struct {
	Fields     map[string]json.RawMessage `json:"fields,omitempty"`
	FieldsFrom operator.Origin            `json:"fields_from,omitempty"`

	names []string
}

func describeFields(f operator.Fields, names []string) (listedFields, error) {
	listed := listedFields{Fields: map[string]json.RawMessage{}, FieldsFrom: f.From, names: names}
	if f.Object == nil {
		return listed, nil
	}
	var all map[string]json.RawMessage
	err := json.Unmarshal(f.Object, &all)
	for _, name := range names {
		if value, found := all[name]; found {
			listed.Fields[name] = display.JSON(value)
		}
	}
	return listed, err
}

// heads returns the heads of the fields' columns, each followed by a tab.
func (f listedFields) heads() (line string) {
	for _, name := range f.names {
		line += display.Word(name) + "\t"
	}
	return line
}

// cells is heads for the values.
func (f listedFields) cells() (line string) {
	for _, name := range f.names {
		line += fieldCell(f.Fields[name]) + "\t"
	}
	return line
}

func fieldCell(value json.RawMessage) string {
	text := string(value)
	switch {
	case value == nil:
		return "-"
	case text == "null":
		return "NULL"
	case value[0] == '"':
		_ = json.Unmarshal(value, &text) // it was read as JSON before
	}
	if runes := []rune(text); len(runes) > longestCell {
		text = string(runes[:longestCell]) + "…"
	}
	return display.Word(text)
}
