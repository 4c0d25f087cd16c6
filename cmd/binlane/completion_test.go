package main

import (
	"strings"
	"testing"
)

func TestCompletionOffersWhatAFlagTakes(t *testing.T) { // not in parallel: building the commands sets a variable of cobra's
	const files, noFiles, byExtension = ":0\n", ":4\n", ":8\n"
	for typed, want := range map[string]string{
		"tra":                       "trace\t",
		"trace ":                    noFiles,
		"resolve 7 --as ":           "succeeded\nrejected\nnot_executed\n" + noFiles,
		"list --state in_doubt,h":   "in_doubt,held\n",
		"list --user ":              noFiles,
		"tail --from ":              "earliest\nnow\n" + noFiles,
		"position show --config ":   "yaml\nyml\n" + byExtension,
		"status --log-level ":       "warn\n",
		"init --dsn x --ca-file ./": files,
	} {
		var offered, notes strings.Builder
		root := (&cli{}).rootCommand()
		root.SetOut(&offered)
		root.SetErr(&notes)
		root.SetArgs(append([]string{"__complete"}, strings.Split(typed, " ")...))
		if err := root.Execute(); err != nil || !strings.Contains(offered.String(), want) {
			t.Errorf("%q gives %q and %v, want %q in it", typed, offered.String(), err, want)
		}
	}
}
