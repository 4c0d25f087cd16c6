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
	// DueFormat has no Sureness if the due column needs none.
	DueFormat Guess
	Computed  []Computed
}

// Evidence is what the server can tell beside the table's definition.
type Evidence struct {
	// Statuses returns the values that a column holds, and Highest its highest or "".
	Statuses func(*column.Column) ([]string, error)
	Highest  func(*column.Column) (string, error)
	// Parent returns nil if the account may not read the table.
	Parent func(dbserver.ForeignKey) (*dbserver.Survey, error)
}

// Propose guesses what the user has not chosen.
func Propose(survey *dbserver.Survey, given Choices, from Evidence) (p Proposal, err error) {
	p.Columns = ColumnsOf(survey, given)
	if err := cmp.Or(p.addFormats(tableOf(survey), given, from), p.addPayees(survey, from)); err != nil {
		return p, err
	}
	status := survey.Column(p.Status.Value)
	if status == nil {
		p.Trigger.Value, p.Booked.Value = given.Trigger, given.Booked
		return p, nil
	}
	var values []string
	if status.Kind() != column.KindEnum {
		values, err = from.Statuses(status)
	}
	p.Statuses = StatusesOf(status, survey.Declared[status.Name], values, given)
	return p, err
}

// addFormats is for the times that are held as numbers or texts.
func (p *Proposal) addFormats(t table, given Choices, from Evidence) (err error) {
	formatOf := func(c *column.Column) Guess {
		value, failure := from.Highest(c)
		err = cmp.Or(err, failure)
		return t.timeFormat(c, value)
	}
	if due := t.Column(p.Due.Value); given.DueFormat != "" {
		p.DueFormat = Guess{Value: given.DueFormat, Sureness: Given}
	} else if due != nil && !isTime(due) {
		p.DueFormat = formatOf(due)
	}
	for i, r := range p.Results {
		if c := t.Column(r.Column); r.Value != AnswerPath && !isTime(c) {
			p.Results[i].nowIn(c, formatOf(c))
		}
	}
	return err
}

func (p *Proposal) addPayees(survey *dbserver.Survey, from Evidence) error {
	taken := slices.Clone(p.Fields.Names)
	for _, key := range survey.ForeignKeys {
		if !leadsToPayee(key, p.User.Value) {
			continue
		}
		parent, err := from.Parent(key)
		if err != nil {
			return err
		}
		values := []Computed{{computedName(key, "account"), Guess{
			Sureness: Unknown, Why: "a payee may be in " + key.ParentSchema + "." + key.ParentTable + ": grant SELECT on that table, and run binlane init again",
		}}}
		if parent != nil {
			values = payee(key, parent)
		}
		for _, value := range values {
			if !slices.ContainsFunc(taken, func(name string) bool { return strings.EqualFold(name, value.Name) }) {
				p.Computed, taken = append(p.Computed, value), append(taken, value.Name)
			}
		}
	}
	return nil
}

// Bind adds to c what the user has chosen for a section that is not complete, so that it is checked too.
func (p Proposal) Bind(c *source.Config) {
	if p.Trigger.Value == "" {
		delete(c.Statuses, source.StatusTrigger)
	}
	if (p.Due.Sureness == Given || p.DueFormat.Sureness == Given) && p.DueFormat.Sureness != Unknown {
		c.Due, c.Zone = p.Due.Value, time.UTC
		c.DueFormat, _ = source.ParseDueFormat(p.DueFormat.Value) // there may be none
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
	// Values has one element, except for a list, and none if it is unknown.
	Values   []string `json:"values"`
	Sureness Sureness `json:"sureness"`
	Why      string   `json:"why,omitempty"`
	// Flag is the one of binlane init that sets it, or "".
	Flag string `json:"flag"`
}

// Keys leaves out those that the table does not need.
func (p Proposal) Keys(given Choices) []Key {
	plain := Key{Name: "source.plain_columns", Values: p.Plain, Flag: "--plain-columns"}
	if len(p.Plain) > len(given.Plain) {
		plain.Sureness, plain.Why = Likely, "named like the version of something else"
	} else if len(p.Plain) > 0 {
		plain.Sureness = Given
	}
	if given.WithoutClaim {
		p.Claimed = Guess{}
	}
	var computed, results []Key
	for _, value := range p.Computed {
		computed = append(computed, value.key("source.computed."+value.Name, ""))
	}
	for _, r := range p.Results {
		results = append(results, r.key("writeback.set."+r.When+"."+r.Column, ""))
	}
	return needed(slices.Concat([]Key{
		p.ID.key("source.columns.id", "--id-column"),
		p.User.key("source.columns.user", "--user-column"),
		p.Status.key("source.columns.status", "--status-column"),
		p.Version.key("source.columns.version", "--version-column"),
		p.Trigger.key("source.trigger", "--trigger"),
		p.Where.key("source.where", "--where"),
		plain,
		{Name: "source.fields", Values: p.Fields.Names, Sureness: p.Fields.Sureness, Why: p.Fields.Why, Flag: "--fields"},
	}, computed, []Key{
		p.Claimed.key("writeback.claimed", "--claimed"),
		p.Succeeded.key("writeback.succeeded", "--succeeded"),
		p.Rejected.key("writeback.rejected", "--rejected"),
	}, results, []Key{
		p.Due.key("schedule.due", "--due-column"),
		p.DueFormat.key("schedule.due_format", "--due-format"),
		p.Booked.key("schedule.from", "--booked"),
	}))
}

func (g Guess) key(name, flag string) Key {
	return Key{Name: name, Values: g.Values(), Sureness: g.Sureness, Why: g.Why, Flag: flag}
}

func needed(keys []Key) []Key {
	return slices.DeleteFunc(keys, func(k Key) bool { return k.Sureness == "" })
}

// Lacking returns the keys that must have a value, and have none. If that is only the trigger, the file can leave it to be filled in.
func (p Proposal) Lacking(given Choices) []Key {
	lacking := slices.DeleteFunc(p.Keys(given), func(k Key) bool {
		required := strings.HasPrefix(k.Name, "source.") || given.Schedules && strings.HasPrefix(k.Name, "schedule.")
		return !required || k.Sureness != Unknown || k.Flag == ""
	})
	if len(lacking) == 1 && p.Trigger.Sureness == Unknown {
		return nil
	}
	return lacking
}

var unfitForPipelineName = regexp.MustCompile(`[^a-z0-9_]+`)

// PipelineName makes one of a table's name.
func PipelineName(table string) string { return plainName(table, "transfers") }

func plainName(name, fallback string) string {
	return cmp.Or(strings.Trim(unfitForPipelineName.ReplaceAllString(strings.ToLower(name), "-"), "-_"), fallback)
}
