package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/config"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/report/display"
	"github.com/binlane/binlane/internal/report/guess"
)

// Adoption is what a user has said about a table that has no configuration yet.
type Adoption struct {
	// DSN is as it was typed, and Origin names the flag or the variable that held it.
	DSN, Origin string
	Table       string
	// TLS is nil without any.
	TLS *connect.TLS
	// Name and Zone may be "".
	Name, Zone string
	Brokers    []string
	guess.Choices
}

// Draft is a first configuration, which lacks only the executor.
type Draft struct {
	Text    string      `json:"-"`
	Table   string      `json:"table"`
	Guesses []guess.Key `json:"guesses"`
	Secret  []string    `json:"left_out_as_secret,omitempty"`
	// Export is nil if the configuration can be read as it is.
	Export *config.DSNExport `json:"export,omitempty"`
}

// Init reads a table, and drafts a configuration that a start would accept. It writes nothing.
func Init(ctx context.Context, a Adoption) (*Draft, error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	dsn, schema, name, err := config.ParseSource(a.Origin, a.DSN, a.Table, a.TLS)
	if err != nil {
		return nil, UsageError{inFlags(err)}
	}
	db, err := connect.Source(dsn)
	if err != nil {
		return nil, Usagef("%s: %w", a.Origin, err)
	}
	defer db.Close()
	server, err := dbserver.Inspect(ctx, db)
	if err != nil {
		return nil, inFlags(connect.ExplainMySQL(a.Origin, dsn, err))
	}
	table, err := server.Survey(ctx, schema, name)
	if err != nil {
		return nil, fmt.Errorf("--table: %w", err)
	}
	proposal, err := propose(ctx, table, a.Choices)
	if err != nil {
		return nil, err
	}

	result := &Draft{Table: schema + "." + name, Guesses: proposal.Keys(a.Choices), Secret: proposal.Fields.Secret}
	draft := a.draft(table, proposal)
	draft.Name = cmp.Or(a.Name, guess.PipelineName(name))
	draft.DSNVariable, result.Export = config.ReferToDSN(a.DSN, dsn)
	var c *config.Config
	result.Text, c, err = draft.Render()
	if err == nil {
		bound := tableConfig(c)
		proposal.Bind(&bound)
		misfits := source.MisfitsOf(ctx, table, bound)
		err = errors.Join(slices.Concat(misfits.Columns, misfits.Statuses, []error{misfits.Key})...)
	}
	if err != nil {
		return nil, Usagef("nothing was written, since the configuration would not work:\n%w\nRun 'binlane init --help' for the flag that sets each key.", err)
	}
	return result, nil
}

// inFlags says how to follow a fix that names a key of source.tls.
func inFlags(err error) error {
	if !strings.Contains(err.Error(), "source.tls") {
		return err
	}
	return fmt.Errorf("%w\nIn binlane init, --tls sets source.tls, and its keys are --ca-file, --cert-file, --key-file, --server-name and --verify-name", err)
}

// propose fails unless there is a value for each key that must have one.
func propose(ctx context.Context, table *dbserver.Survey, given guess.Choices) (guess.Proposal, error) {
	if err := table.Declare(ctx); err != nil {
		return guess.Proposal{}, err
	}
	proposal, err := guess.Propose(table, given, guess.Evidence{
		Statuses: func(c *column.Column) ([]string, error) { return table.Statuses(ctx, c) },
		Highest:  func(c *column.Column) (string, error) { return table.Highest(ctx, c) },
		Parent: func(key dbserver.ForeignKey) (*dbserver.Survey, error) {
			parent, err := table.Server.Survey(ctx, key.ParentSchema, key.ParentTable)
			if errors.Is(err, column.ErrNoTable) || mysqlerr.Is(err, mysqlerr.TableDenied) {
				return nil, nil
			}
			return parent, err
		},
	})
	if err != nil {
		return proposal, err
	}
	var lacking []string
	for _, key := range proposal.Lacking(given) {
		lacking = append(lacking, fmt.Sprintf("  give %s: %s", key.Flag, display.Line(key.Why)))
	}
	if len(lacking) > 0 {
		return proposal, Usagef("nothing was written, since some of it cannot be guessed:\n%s", strings.Join(lacking, "\n"))
	}
	return proposal, nil
}

func (a Adoption) draft(table *dbserver.Survey, g guess.Proposal) config.Draft {
	noted := func(g guess.Guess) config.Noted { return config.Noted{Value: g.Value, Note: note(g.Sureness, g.Why)} }
	list := func(g guess.Guess) config.NotedList { return config.NotedList{Values: g.Values(), Note: noted(g).Note} }
	member := func(name string, g guess.Guess) config.Member {
		return config.Member{Name: name, Noted: noted(g), Open: g.Sureness == guess.Unknown}
	}
	format, _ := source.ParseDueFormat(g.DueFormat.Value) // there may be none
	due := table.Column(g.Due.Value)
	d := config.Draft{
		DSN: a.DSN, TLS: a.TLS, Brokers: a.Brokers, WithoutClaim: a.WithoutClaim, Schedules: a.Schedules, Zone: a.Zone,
		Schema: table.Schema, Table: table.Table, ID: list(g.ID), User: noted(g.User), Status: noted(g.Status), Trigger: list(g.Trigger),
		Fields: g.Fields.Names, FieldNotes: []string{note(g.Fields.Sureness, g.Fields.Why)},
		Version: noted(g.Version), Where: noted(g.Where), Plain: g.Plain,
		Due: noted(g.Due), Booked: noted(g.Booked), DueFormat: noted(g.DueFormat),
		NeedsZone: (due == nil || due.Kind() != column.KindTimestamp) && format.NeedsZone(),
		Claimed:   noted(g.Claimed), Succeeded: noted(g.Succeeded), Rejected: noted(g.Rejected), Set: map[string][]config.Member{},
	}
	for _, value := range g.Computed {
		d.Computed = append(d.Computed, member(value.Name, value.Guess))
	}
	for _, r := range g.Results {
		d.Set[r.When] = append(d.Set[r.When], member(r.Column, r.Guess))
	}
	if len(g.Fields.Others) > 0 {
		d.FieldNotes = append(d.FieldNotes, "left out: "+strings.Join(g.Fields.Others, ", "))
	}
	return d
}

func note(sureness guess.Sureness, why string) string {
	if sureness == guess.Unknown {
		return "fill in: " + why
	}
	return strings.TrimSuffix(string(sureness)+": "+why, ": ")
}
