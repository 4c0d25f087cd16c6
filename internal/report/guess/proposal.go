package guess

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Proposal is all the guesses about a table.
type Proposal struct {
	Columns
	Statuses
}

// Propose guesses what the user has not chosen. seen returns the values that a status column holds.
func Propose(table *dbserver.Survey, given Choices, seen func(status *column.Column) ([]string, error)) (Proposal, error) {
	p := Proposal{Columns: ColumnsOf(table, given)}
	status := table.Column(p.Status.Value)
	if status == nil {
		p.Trigger.Value, p.Booked.Value = given.Trigger, given.Booked
		if p.Status.Sureness == Given {
			p.Trigger.Value = "PREPARATION" // any, so that the draft gets as far as naming the columns that there are
		}
		return p, nil
	}
	var values []string
	var err error
	if status.Kind() != column.KindEnum {
		values, err = seen(status)
	}
	p.Statuses = StatusesOf(status, values, given)
	return p, err
}

// Bind adds to c what the user has chosen for a section that is not complete, so that it is checked too.
func (p Proposal) Bind(c *source.Config) {
	if p.Due.Sureness == Given {
		c.Due, c.Zone = p.Due.Value, time.UTC
	}
	for status, one := range map[source.Status]Guess{
		source.StatusBooked: p.Booked, source.StatusClaimed: p.Claimed, source.StatusSucceeded: p.Succeeded, source.StatusRejected: p.Rejected,
	} {
		if one.Sureness == Given {
			c.Statuses[status] = []string{one.Value}
		}
	}
}

// Key is the guess for one key of the configuration.
type Key struct {
	Name string `json:"key"`
	// Values has one element, except for the fields, and none if it is unknown.
	Values   []string `json:"values"`
	Sureness Sureness `json:"sureness"`
	Why      string   `json:"why,omitempty"`
	// Flag is the one of binlane init that sets it.
	Flag string `json:"flag"`
}

// Keys leaves out those that the table does not need.
func (p Proposal) Keys(given Choices) []Key {
	key := func(name, flag string, g Guess) Key {
		k := Key{Name: name, Values: []string{}, Sureness: g.Sureness, Why: g.Why, Flag: flag}
		if g.Value != "" {
			k.Values = []string{g.Value}
		}
		return k
	}
	plain := Key{Name: "source.plain_columns", Values: p.Plain, Flag: "--plain-columns"}
	if len(p.Plain) > len(given.Plain) {
		plain.Sureness, plain.Why = Likely, "named like the version of something else"
	} else if len(p.Plain) > 0 {
		plain.Sureness = Given
	}
	if given.WithoutClaim {
		p.Claimed = Guess{}
	}
	return slices.DeleteFunc([]Key{
		key("source.columns.id", "--id-column", p.ID),
		key("source.columns.user", "--user-column", p.User),
		key("source.columns.status", "--status-column", p.Status),
		key("source.columns.version", "--version-column", p.Version),
		key("source.trigger", "--trigger", p.Trigger),
		key("source.where", "--where", p.Where),
		plain,
		{Name: "source.fields", Values: p.Fields.Names, Sureness: p.Fields.Sureness, Why: p.Fields.Why, Flag: "--fields"},
		key("writeback.claimed", "--claimed", p.Claimed),
		key("writeback.succeeded", "--succeeded", p.Succeeded),
		key("writeback.rejected", "--rejected", p.Rejected),
		key("schedule.due", "--due-column", p.Due),
		key("schedule.from", "--booked", p.Booked),
	}, func(k Key) bool { return k.Sureness == "" })
}

// Lacking returns the keys that must have a value, and have none.
func (p Proposal) Lacking(given Choices) []Key {
	return slices.DeleteFunc(p.Keys(given), func(k Key) bool {
		required := strings.HasPrefix(k.Name, "source.") || given.Schedules && strings.HasPrefix(k.Name, "schedule.")
		return !required || k.Sureness != Unknown
	})
}

var unfitForPipelineName = regexp.MustCompile(`[^a-z0-9_]+`)

// PipelineName makes one of a table's name.
func PipelineName(table string) string {
	return cmp.Or(strings.Trim(unfitForPipelineName.ReplaceAllString(strings.ToLower(table), "-"), "-_"), "transfers")
}
