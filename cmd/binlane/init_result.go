package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/config"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/report/guess"
)

// guesses are all that binlane init makes of a table.
type guesses struct {
	guess.Columns
	guess.Statuses
}

func note(sureness guess.Sureness, why string) string {
	if sureness == guess.Unknown {
		return "fill in: " + why
	}
	return strings.TrimSuffix(string(sureness)+": "+why, ": ")
}

func (g guesses) draft(table *dbserver.Survey) config.Draft {
	noted := func(g guess.Guess) config.Noted { return config.Noted{Value: g.Value, Note: note(g.Sureness, g.Why)} }
	due := table.Column(g.Due.Value)
	d := config.Draft{
		Schema: table.Schema, Table: table.Table, ID: noted(g.ID), User: noted(g.User), Status: noted(g.Status), Trigger: noted(g.Trigger),
		Fields: g.Fields.Names, FieldNotes: []string{note(g.Fields.Sureness, g.Fields.Why)},
		Version: noted(g.Version), Where: noted(g.Where), Plain: g.Plain,
		Due: noted(g.Due), Booked: noted(g.Booked), NeedsZone: due == nil || due.Kind() != column.KindTimestamp,
		Claimed: noted(g.Claimed), Succeeded: noted(g.Succeeded), Rejected: noted(g.Rejected),
	}
	if len(g.Fields.Others) > 0 {
		d.FieldNotes = append(d.FieldNotes, "left out: "+strings.Join(g.Fields.Others, ", "))
	}
	return d
}

// shownGuess is one key of the file.
type shownGuess struct {
	Key string `json:"key"`
	// Values has one element, except for the fields, and none if it is unknown.
	Values   []string       `json:"values"`
	Sureness guess.Sureness `json:"sureness"`
	Why      string         `json:"why,omitempty"`
	Flag     string         `json:"flag"`

	required bool
}

// shown leaves out the keys that the table does not need.
func (g guesses) shown(f *initFlags) []shownGuess {
	show := func(key, flag string, g guess.Guess) shownGuess {
		shown := shownGuess{Key: key, Values: []string{}, Sureness: g.Sureness, Why: g.Why, Flag: flag}
		shown.required = strings.HasPrefix(key, "source.") || f.schedule && strings.HasPrefix(key, "schedule.")
		if g.Value != "" {
			shown.Values = []string{g.Value}
		}
		return shown
	}
	plain := shownGuess{Key: "source.plain_columns", Values: g.Plain, Flag: "--plain-columns"}
	if len(g.Plain) > len(f.given.Plain) {
		plain.Sureness, plain.Why = guess.Likely, "named like the version of something else"
	} else if len(g.Plain) > 0 {
		plain.Sureness = guess.Given
	}
	if f.withoutClaim {
		g.Claimed = guess.Guess{}
	}
	return slices.DeleteFunc([]shownGuess{
		show("source.columns.id", "--id-column", g.ID),
		show("source.columns.user", "--user-column", g.User),
		show("source.columns.status", "--status-column", g.Status),
		show("source.columns.version", "--version-column", g.Version),
		show("source.trigger", "--trigger", g.Trigger),
		show("source.where", "--where", g.Where),
		plain,
		{Key: "source.fields", Values: g.Fields.Names, Sureness: g.Fields.Sureness, Why: g.Fields.Why, Flag: "--fields"},
		show("writeback.claimed", "--claimed", g.Claimed),
		show("writeback.succeeded", "--succeeded", g.Succeeded),
		show("writeback.rejected", "--rejected", g.Rejected),
		show("schedule.due", "--due-column", g.Due),
		show("schedule.from", "--booked", g.Booked),
	}, func(shown shownGuess) bool { return shown.Sureness == "" })
}

// dsnExport is the variable that must be set before the file can be read.
type dsnExport struct {
	Variable string `json:"variable"`
	// Value has the word PASSWORD in place of the password.
	Value string `json:"value"`
}

func (e *dsnExport) lines() []string {
	return []string{"The configuration holds no password. Give it the DSN, with the password in its place:", "  export " + e.Variable + "=" + shellQuote(e.Value)}
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

type initResult struct {
	File    string       `json:"file"`
	Table   string       `json:"table"`
	Guesses []shownGuess `json:"guesses"`
	Secret  []string     `json:"left_out_as_secret,omitempty"`
	Export  *dsnExport   `json:"export,omitempty"`

	// named means that other commands need --config to find the file.
	named     bool
	schedules bool
}

func (r initResult) lines() []string {
	lines := []string{fmt.Sprintf("wrote %s for table %s", printable(r.File), printable(r.Table)), "", "KEY\tVALUE\tTO CHANGE IT\tHOW SURE"}
	for _, g := range r.Guesses {
		value := oneLine(strings.Join(g.Values, ", "))
		if value == "" {
			value = "-"
		}
		lines = append(lines, strings.Join([]string{g.Key, value, g.Flag, oneLine(strings.TrimSuffix(string(g.Sureness)+": "+g.Why, ": "))}, "\t"))
	}
	lines = append(lines, "")
	if len(r.Secret) > 0 {
		lines = append(lines, "Left out, since they may hold secrets: "+oneLine(strings.Join(r.Secret, ", ")))
	}
	if !r.schedules {
		lines = append(lines, "The section schedule is commented out; --schedule has binlane move the booked rows.")
	}
	if r.Export != nil {
		lines = append(lines, r.Export.lines()...)
	}
	flag := ""
	if r.named {
		flag = " --config " + shellQuote(r.File)
	}
	return append(lines, "Next, and neither changes anything:", "  binlane check"+flag, "  binlane tail"+flag, "Then fill in the executor, and any status of writeback that is unknown.")
}
