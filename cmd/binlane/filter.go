package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/payout/operator"
	"github.com/binlane/binlane/transfer"
)

// oneValue is a flag that may not be empty: an unset shell variable must not choose everything.
type oneValue string

func (v *oneValue) String() string { return string(*v) }
func (v *oneValue) Type() string   { return "string" }

func (v *oneValue) Set(text string) error {
	switch {
	case text == "":
		return errors.New("it is empty: give a value, or leave the flag out")
	case *v != "":
		return errors.New("it is given twice: run the command once for each value")
	}
	*v = oneValue(text)
	return nil
}

// stateList is a flag that takes some of the allowed states, with commas between them.
type stateList struct {
	chosen  *[]transfer.State
	allowed []transfer.State
}

func (l stateList) String() string { return joinStates(*l.chosen) }
func (l stateList) Type() string   { return "states" }

func (l stateList) Set(text string) error {
	for written := range strings.SplitSeq(text, ",") {
		state := transfer.State(strings.TrimSpace(written))
		if !slices.Contains(l.allowed, state) {
			return fmt.Errorf("this command cannot take %q: use one of %s", state, joinStates(l.allowed))
		}
		*l.chosen = append(*l.chosen, state)
	}
	return nil
}

func joinStates(states []transfer.State) string {
	names := make([]string, len(states))
	for i, state := range states {
		names[i] = string(state)
	}
	return strings.Join(names, ", ")
}

// filterFlags are --state, --user, --destination and --suspect.
type filterFlags struct{ typed operator.Filter }

func newFilterFlags(cmd *cobra.Command, allowed []transfer.State) *filterFlags {
	f := &filterFlags{}
	cmd.Flags().Var(stateList{&f.typed.States, allowed}, "state", "only the entries in these `states`, of "+joinStates(allowed))
	cmd.Flags().Var((*oneValue)(&f.typed.User), "user", "only the entries with this user `id`")
	cmd.Flags().Var((*oneValue)(&f.typed.Destination), "destination", "only the entries with this `value` of source.columns.destination")
	cmd.Flags().BoolVar(&f.typed.Suspect, "suspect", false, "only the entries that may have been sent before binlane recover, and are not decided")
	return f
}

func (f *filterFlags) given() bool {
	return len(f.typed.States) > 0 || f.typed.User != "" || f.typed.Destination != "" || f.typed.Suspect
}

// filter needs the table, to spell the destination as its rows do.
func (f *filterFlags) filter(p *pipeline) (filter operator.Filter, err error) {
	if filter = f.typed; filter.Destination == "" {
		return filter, nil
	}
	if filter.Destination, err = p.table.Destination(filter.Destination); err != nil {
		return filter, usagef("--destination: %w", err)
	}
	return filter, nil
}

func (p *pipeline) desk() *operator.Desk {
	return &operator.Desk{Table: p.table, Ledger: p.ledger, Rules: new(p.rules())}
}
