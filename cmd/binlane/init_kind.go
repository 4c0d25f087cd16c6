package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/report/guess"
)

var kindNouns = map[app.TableKind]string{app.OfTransfers: "table", app.OfOutbox: "the outbox", app.OfFeed: "a feed of"}

// flagsOfKind has init's flags that are only for some kinds of table.
var flagsOfKind = map[app.TableKind][]string{
	app.OfTransfers: strings.Fields("id-column fields user-column status-column trigger version-column where plain-columns " +
		"claimed without-claim succeeded rejected schedule time-zone due-column due-format booked"),
	app.OfOutbox: {"topic", "existing", "outbox-columns"},
	app.OfFeed:   {"topic", "existing", "id-column", "fields"},
}

// chooseKind leaves the kind to the table unless the flags tell it.
func (f *initFlags) chooseKind(flags *pflag.FlagSet) error {
	for role := range f.Route.OutboxColumns {
		if !slices.Contains(guess.OutboxRoles, role) {
			return app.Usagef("--outbox-columns has %.40q: give any of %s, and set the rest in the file", role, strings.Join(guess.OutboxRoles, ", "))
		}
	}
	switch {
	case f.Route.Existing != "" && f.Route.Existing != "publish" && f.Route.Existing != "skip":
		return app.Usagef("--existing is %.40q: give publish or skip", f.Route.Existing)
	case f.Kind != "" && kindNouns[f.Kind] == "":
		return app.Usagef("--kind is %.40q: give transfers, outbox or feed", f.Kind)
	case f.Kind != "":
	case f.Route.OutboxColumns != nil:
		f.Kind = app.OfOutbox
	case slices.ContainsFunc(flagsOfKind[app.OfTransfers], flags.Changed) && !slices.ContainsFunc(flagsOfKind[app.OfOutbox], flags.Changed):
		f.Kind = app.OfTransfers
	default:
		return nil
	}
	return refuseForeignFlags(flags, f.Kind)
}

func refuseForeignFlags(flags *pflag.FlagSet, kind app.TableKind) error {
	for _, other := range slices.Sorted(maps.Keys(flagsOfKind)) {
		for _, name := range flagsOfKind[other] {
			if flags.Changed(name) && !slices.Contains(flagsOfKind[kind], name) {
				return app.Usagef("--%s is not for the kind %s: remove it, or give another --kind", name, kind)
			}
		}
	}
	return nil
}

// routeSteps takes the flag that other commands need to find the file.
func (r initResult) routeSteps(flag string) (lines []string) {
	for _, g := range r.Guesses {
		if g.Sureness == guess.Unknown {
			lines = append(lines, "First decide "+g.Name+", which the file offers in a comment. binlane check fails until then.")
		}
	}
	return append(lines, "Next, and neither changes anything:", "  binlane check"+flag, "  binlane tail --route "+r.Route+flag, "Then start binlane run"+flag+".")
}
