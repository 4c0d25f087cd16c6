package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/binlane/binlane/internal/config"
)

// completeValues has a shell offer what each flag and argument takes. Left alone, it offers files for all.
func completeValues(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	completeFlags(root)
}

func completeFlags(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if complete := completionOf(flag); complete != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete) // fails only for a flag that has one
		}
	})
	for _, sub := range cmd.Commands() {
		completeFlags(sub)
	}
}

func completionOf(flag *pflag.Flag) cobra.CompletionFunc {
	oneOf := func(values ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
	}
	if list, ok := flag.Value.(stateList); ok {
		return list.complete
	}
	switch kind, _ := pflag.UnquoteUsage(flag); {
	case flag.Name == "config":
		return cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt)
	case flag.Name == "route":
		return completeRoutes(followerNames)
	case flag.Name == "log-level":
		return oneOf("debug", "info", "warn", "error")
	case flag.Name == "kind":
		return oneOf("transfers", "outbox", "feed")
	case flag.Name == "existing":
		return oneOf("publish", "skip")
	case flag.Name == "as":
		return oneOf("succeeded", "rejected", "not_executed")
	case kind == "format":
		return oneOf("jsonl", "csv", "delimited", "pairs")
	case kind == "position":
		return oneOf("earliest", "now")
	case kind == "file":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	}
	return nil
}

// nameList returns some of the routes' names.
type nameList func(*config.Config) []string

// completeRouteArgument is completeRoutes for a command's one argument.
func completeRouteArgument(lists ...nameList) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completeRoutes(lists...)(cmd, args, typed)
	}
}

// completeRoutes offers names from the configuration, if that can be read.
func completeRoutes(lists ...nameList) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if c, err := config.Load(cmd.Flag("config").Value.String()); err == nil {
			for _, list := range lists {
				names = append(names, list(c)...)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// followerNames are those of the outboxes and the feeds.
func followerNames(c *config.Config) (names []string) {
	for _, o := range c.Outboxes {
		names = append(names, o.Name)
	}
	for _, f := range c.Feeds {
		names = append(names, f.Name)
	}
	return names
}

func targetNames(c *config.Config) (names []string) {
	for _, t := range c.Targets {
		names = append(names, t.FullName())
	}
	return names
}

// complete offers each state as the last of the list.
func (l stateList) complete(_ *cobra.Command, _ []string, typed string) (lists []string, _ cobra.ShellCompDirective) {
	for _, state := range l.allowed {
		lists = append(lists, typed[:strings.LastIndex(typed, ",")+1]+string(state))
	}
	return lists, cobra.ShellCompDirectiveNoFileComp
}
