package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/operator"
	"github.com/binlane/binlane/internal/platform/timespec"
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
type filterFlags struct{ operator.Filter }

func newFilterFlags(cmd *cobra.Command, allowed []transfer.State) *filterFlags {
	f := &filterFlags{}
	cmd.Flags().Var(stateList{&f.States, allowed}, "state", "only the entries in these `states`, of "+joinStates(allowed))
	cmd.Flags().Var((*oneValue)(&f.User), "user", "only the entries with this user `id`")
	cmd.Flags().Var((*oneValue)(&f.Destination), "destination", "only the entries with this `value` of source.columns.destination")
	cmd.Flags().BoolVar(&f.Suspect, "suspect", false, "only the entries that may have been sent before binlane recover, and are not decided")
	return f
}

func (f *filterFlags) given() bool {
	return len(f.States) > 0 || f.User != "" || f.Destination != "" || f.Suspect
}

func dryRunFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("dry-run", false, "say what would happen, and change nothing")
}

const longestNote = 2000

// signatureFlags are --by and --note.
func signatureFlags(cmd *cobra.Command) *ledger.Signature {
	s := &ledger.Signature{By: currentUser()}
	by := ""
	cmd.Flags().Func("by", "`who` decides (default $USER, or the account's name)", func(text string) error {
		if err := (*oneValue)(&by).Set(text); err != nil {
			return err
		}
		return setShort(&s.By, text)
	})
	cmd.Flags().Func("note", "`why`", func(text string) error { return setShort(&s.Note, text) })
	return s
}

func setShort(target *string, text string) error {
	if len(text) > longestNote {
		return app.Usagef("--by and --note take at most %d bytes each: shorten them", longestNote)
	}
	*target = text
	return nil
}

// currentUser falls back on the number, since a container's user may have no name.
func currentUser() string {
	name := "uid " + strconv.Itoa(os.Getuid())
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	return cmp.Or(os.Getenv("USER"), name)
}

// moment is a flag that takes a time. A duration counts back from now, unless direction is timespec.Ahead.
type moment struct {
	oneValue
	direction timespec.Direction
	timespec.Instant
}

// momentForms ends the help of a moment that counts back.
const momentForms = "a date or a time, in UTC unless it has a zone, or how long ago, like 24h or 7d"

func (m *moment) Type() string { return "time" }

func (m *moment) Set(text string) (err error) {
	if err = m.oneValue.Set(text); err == nil {
		m.Instant, err = timespec.Parse(text, time.Now(), m.direction)
	}
	return err
}

// periodFlags are --since and --until.
type periodFlags struct{ since, until moment }

// newPeriodFlags takes what the period chooses, as in "only the entries made".
func newPeriodFlags(cmd *cobra.Command, what string) *periodFlags {
	f := &periodFlags{}
	cmd.Flags().Var(&f.since, "since", what+" at or after this `time`: "+momentForms)
	cmd.Flags().Var(&f.until, "until", what+" before this `time`")
	return f
}

// period includes since and excludes until. Both are in UTC, or zero if not given.
func (f *periodFlags) period() (since, until time.Time, err error) {
	since, until = f.since.At, f.until.At
	if !until.IsZero() && !since.Before(until) {
		return since, until, app.Usagef("--since %s is not before --until %s: the period holds no time", since.Format(time.RFC3339), until.Format(time.RFC3339))
	}
	return since, until, nil
}
