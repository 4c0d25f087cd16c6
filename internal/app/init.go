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
	// Kind is "" to take the table for an outbox if it looks like one, and otherwise for one of transfers.
	Kind TableKind
	guess.Choices
	Route guess.RouteChoices
}

// TableKind is what a table is to a pipeline.
type TableKind string

// The kinds.
const (
	OfTransfers TableKind = "transfers"
	OfOutbox    TableKind = "outbox"
	OfFeed      TableKind = "feed"
)

// Draft is a first configuration, which lacks only an executor and the guesses that are unknown.
type Draft struct {
	Text  string    `json:"-"`
	Table string    `json:"table"`
	Kind  TableKind `json:"kind"`
	// Route is "" for transfers.
	Route   string      `json:"route,omitempty"`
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
	if err := table.Declare(ctx); err != nil {
		return nil, err
	}
	d := &drafting{Adoption: a, survey: table, result: Draft{Table: schema + "." + name, Kind: a.Kind}}
	d.variable, d.result.Export = config.ReferToDSN(a.DSN, dsn)
	switch {
	case a.Kind == OfFeed:
		err = d.feed(ctx)
	case a.Kind == OfOutbox, a.Kind == "" && guess.IsOutbox(table):
		d.result.Kind = OfOutbox
		err = d.outbox(ctx)
	default:
		d.result.Kind = OfTransfers
		err = d.transfers(ctx)
	}
	if err != nil {
		return nil, err
	}
	return &d.result, nil
}

// drafting is one table on its way to a result.
type drafting struct {
	Adoption
	survey *dbserver.Survey
	// variable is the one that the file takes the DSN from, or "".
	variable string
	result   Draft
}

// render adds what all kinds of draft share, and sets the result's text.
func (d *drafting) render(draft config.Draft, name string) (c *config.Config, err error) {
	draft.Name, draft.Brokers = cmp.Or(d.Name, name), d.Brokers
	draft.DSN, draft.DSNVariable, draft.TLS = d.DSN, d.variable, d.TLS
	draft.Schema, draft.Table = d.survey.Schema, d.survey.Table
	d.result.Text, c, err = draft.Render()
	return c, err
}

func (d *drafting) transfers(ctx context.Context) error {
	proposal, err := propose(ctx, d.survey, d.Choices)
	if err != nil {
		return err
	}
	if err := askFor(proposal.Lacking(d.Choices)); err != nil && d.Kind == "" {
		return fmt.Errorf("%w\nIf this is no table of transfers, give --kind outbox or --kind feed", err)
	} else if err != nil {
		return err
	}
	d.result.Guesses, d.result.Secret = proposal.Keys(d.Choices), proposal.Fields.Secret
	c, err := d.render(d.draft(d.survey, proposal), guess.PipelineName(d.survey.Table))
	if err != nil {
		return unworkable(err)
	}
	bound := tableConfig(c)
	proposal.Bind(&bound)
	misfits := source.MisfitsOf(ctx, d.survey, bound)
	return unworkable(errors.Join(slices.Concat(misfits.Columns, misfits.Statuses, []error{misfits.Key})...))
}

// unworkable returns nil for nil.
func unworkable(err error) error {
	if err == nil {
		return nil
	}
	return Usagef("nothing was written, since the configuration would not work:\n%w\nRun 'binlane init --help' for the flag that sets each key.", err)
}

// askFor returns nil if no key is lacking.
func askFor(lacking []guess.Key) error {
	if len(lacking) == 0 {
		return nil
	}
	lines := make([]string, len(lacking))
	for i, key := range lacking {
		lines[i] = fmt.Sprintf("  give %s: %s", key.Flag, display.Line(key.Why))
	}
	return Usagef("nothing was written, since some of it cannot be guessed:\n%s", strings.Join(lines, "\n"))
}

// inFlags says how to follow a fix that names a key of source.tls.
func inFlags(err error) error {
	if !strings.Contains(err.Error(), "source.tls") {
		return err
	}
	return fmt.Errorf("%w\nIn binlane init, --tls sets source.tls, and its keys are --ca-file, --cert-file, --key-file, --server-name and --verify-name", err)
}

func propose(ctx context.Context, table *dbserver.Survey, given guess.Choices) (guess.Proposal, error) {
	return guess.Propose(table, given, guess.Evidence{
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
}

func noted(g guess.Guess) config.Noted {
	return config.Noted{Value: g.Value, Note: note(g.Sureness, g.Why)}
}

func notedList(g guess.Guess) config.NotedList {
	return config.NotedList{Values: g.Values(), Note: noted(g).Note}
}

func (a Adoption) draft(table *dbserver.Survey, g guess.Proposal) config.Draft {
	member := func(name string, g guess.Guess) config.Member {
		return config.Member{Name: name, Noted: noted(g), Open: g.Sureness == guess.Unknown}
	}
	format, _ := source.ParseDueFormat(g.DueFormat.Value) // there may be none
	due := table.Column(g.Due.Value)
	d := config.Draft{
		WithoutClaim: a.WithoutClaim, Schedules: a.Schedules, Zone: a.Zone,
		ID: notedList(g.ID), User: noted(g.User), Status: noted(g.Status), Trigger: notedList(g.Trigger),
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
