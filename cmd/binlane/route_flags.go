package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/binlane/binlane/internal/app"
)

// routeFlag is --route. Its value is "" for the transfers.
func routeFlag(flags *pflag.FlagSet) *string {
	var route string
	flags.Var((*oneValue)(&route), "route", "the `name` of an outbox or a feed, in place of the transfers")
	return &route
}

// sweepCommandOf returns the command that clears a gap of a route, or with "" of the transfers.
func sweepCommandOf(route string) string {
	if route == "" {
		return "binlane sweep"
	}
	return "binlane route sweep " + route
}

// rangeFlags choose the records of tail and replay. Each command adds its own --from and --to.
type rangeFlags struct {
	app.Range
	route     *string
	user, key string
}

// newRangeFlags takes what the command does with a record.
func newRangeFlags(cmd *cobra.Command, verb string) *rangeFlags {
	f := &rangeFlags{route: routeFlag(cmd.Flags())}
	cmd.Flags().StringVar(&f.user, "user", "", verb+" only the records with this user `id`")
	cmd.Flags().Var((*oneValue)(&f.key), "key", "with --route, "+verb+" only the records with this `key`")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		switch {
		case *f.route != "" && cmd.Flags().Changed("user"):
			return app.Usagef("a route's records have no user: choose them with --key")
		case *f.route == "" && f.key != "":
			return app.Usagef("--key is for a route's records: add --route, or choose transfers with --user")
		}
		return nil
	}
	return f
}

func (f *rangeFlags) within() app.RouteRange {
	return app.RouteRange{Range: f.Range, Route: *f.route, Key: f.key}
}
