// Package guess proposes a configuration for a table, for binlane init. It does no I/O.
//
// Invariants:
//   - Each guess says how sure it is, and why. Between equals there is no guess.
//   - A transfer's field is chosen because its name is known to be part of a payment, never because it
//     is not known to be a secret.
//   - A status that is a number or a code is never guessed: it is taken only if the column's comment gives its meaning.
package guess

import (
	"cmp"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Sureness is how far a guess can be trusted.
type Sureness string

// The degrees. Unknown has no value.
const (
	Given   Sureness = "given"
	Sure    Sureness = "sure"
	Likely  Sureness = "likely"
	Unsure  Sureness = "unsure"
	Unknown Sureness = "unknown"
)

// Guess is a column's name or a status.
type Guess struct {
	Value string
	// More are the other columns of an id, or the other triggers.
	More     []string
	Sureness Sureness
	Why      string
}

// Values returns Value, unless it is "", and More.
func (g Guess) Values() []string {
	if g.Value == "" {
		return []string{}
	}
	return append([]string{g.Value}, g.More...)
}

func several(values []string, sureness Sureness, why string) Guess {
	return Guess{Value: values[0], More: values[1:], Sureness: sureness, Why: why}
}

// listed takes what the user gave with commas between, unless it is known to be one name.
func listed(given string, one bool) Guess {
	values := strings.Split(given, ",")
	if one || len(values) == 1 {
		return Guess{Value: given, Sureness: Given}
	}
	for i, value := range values {
		values[i] = strings.TrimSpace(value)
	}
	return several(values, Given, "")
}

// Choices are what the user has said. "" leaves one to be guessed, and so does nil for Fields. ID and Trigger may be lists with commas.
type Choices struct {
	ID, User, Status, Due        string
	Version, DueFormat           string
	Where                        source.Where
	Trigger, Booked              string
	Claimed, Succeeded, Rejected string
	Fields, Plain                []string
	// WithoutClaim means that no status is spare for the mark, and Schedules that binlane is to move the booked rows.
	WithoutClaim, Schedules bool
}

// Columns are the guesses that need only the table's definition.
type Columns struct {
	ID, User, Status, Due Guess
	Fields                Fields
	Guards
	Results []Result
}

// rank is how well a candidate fits. The best wins.
type rank int

const (
	unfit rank = iota
	weak
	fair
	good
	usual // binlane's default, or as clear
)

// best picks from candidates. what describes the one that is sought, and none says that there is no such.
func best(given string, candidates []string, rate func(string) rank, what, none string) Guess {
	if given != "" {
		return Guess{Value: given, Sureness: Given}
	}
	ranked := slices.DeleteFunc(slices.Clone(candidates), func(candidate string) bool { return rate(candidate) == unfit })
	slices.SortStableFunc(ranked, func(a, b string) int { return cmp.Compare(rate(b), rate(a)) })
	if len(ranked) == 0 {
		return Guess{Sureness: Unknown, Why: none}
	}
	top, rivals := rate(ranked[0]), ranked[1:]
	if len(rivals) > 0 && rate(rivals[0]) == top {
		return Guess{Sureness: Unknown, Why: "it could be any of " + strings.Join(ranked, ", ")}
	}
	g := Guess{Value: ranked[0], Sureness: map[rank]Sureness{weak: Unsure, fair: Likely, good: Likely, usual: Sure}[top], Why: what}
	if len(rivals) > 0 {
		g.Why += "; it could also be " + strings.Join(rivals, " or ")
		if rate(rivals[0]) > weak {
			g.Sureness = map[rank]Sureness{fair: Unsure, good: Unsure, usual: Likely}[top]
		}
	}
	return g
}

// table is a survey, with the words of its own name, which its columns often repeat.
type table struct {
	*dbserver.Survey
	words vocabulary
}

func tableOf(survey *dbserver.Survey) table {
	t := table{Survey: survey}
	for _, word := range nameOf(survey.Table) {
		t.words = append(t.words, word, strings.TrimSuffix(word, "s"))
	}
	return t
}

// ColumnsOf guesses what the user has not chosen.
func ColumnsOf(survey *dbserver.Survey, given Choices) (c Columns) {
	t := tableOf(survey)
	all := strings.Join(t.names(nil), ", ")
	c.ID = t.id(given)
	// A part of an id may well be the user, or a value that the call needs.
	id := c.ID.Value
	if len(c.ID.More) > 0 {
		id = ""
	}
	c.Status = best(given.Status, t.names(keyKinds, append(c.ID.Values(), given.User)...), t.rateStatus, "by its name and type", "none of these is named like a status: "+all)
	c.User = best(given.User, t.names(keyKinds, id, c.Status.Value), t.rateUser, "by its name and keys", "none of these is named like the paying user: "+all)
	c.Due = best(given.Due, t.names(nil), t.rateDue, "by its name and type", "no column is named like a due time")
	c.Guards = t.guards(given, append(c.ID.Values(), c.User.Value, c.Status.Value)...)
	taken := slices.Concat(c.ID.Values(), given.Fields, []string{c.User.Value, c.Status.Value, c.Due.Value, c.Version.Value})
	c.Results = t.results(slices.DeleteFunc(t.names(nil, taken...), given.Where.Names))
	c.Fields = t.fields(given.Fields, t.names(nil, id, c.User.Value, c.Status.Value), t.uuids(id), c.Results)
	return c
}

var (
	keyKinds  = []column.Kind{column.KindInteger, column.KindDecimal, column.KindText, column.KindBinary, column.KindEnum, column.KindBit}
	timeKinds = []column.Kind{column.KindDateTime, column.KindTimestamp, column.KindDate}
)

// names returns the columns that are of the kinds, if there are any, and are not taken.
func (t table) names(kinds []column.Kind, taken ...string) (names []string) {
	for _, c := range t.Layout.Columns {
		if (kinds == nil || slices.Contains(kinds, c.Kind())) && !slices.ContainsFunc(taken, func(name string) bool { return strings.EqualFold(name, c.Name) }) {
			names = append(names, c.Name)
		}
	}
	return names
}
