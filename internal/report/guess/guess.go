// Package guess proposes a configuration for a table, for binlane init. It does no I/O.
//
// Invariants:
//   - Each guess says how sure it is, and why. Between equals there is no guess.
//   - A field is chosen because its name is known to be part of a payment, never because it
//     is not known to be a secret.
//   - A status that is a number or a code is never guessed: only the application knows its meaning.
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
	Value    string
	Sureness Sureness
	Why      string
}

// Choices are what the user has said. "" leaves one to be guessed, and so does nil for Fields.
type Choices struct {
	ID, User, Status, Due        string
	Version                      string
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

// ColumnsOf guesses what the user has not chosen.
func ColumnsOf(survey *dbserver.Survey, given Choices) (c Columns) {
	t := table{Survey: survey}
	for _, word := range nameOf(survey.Table) {
		t.words = append(t.words, word, strings.TrimSuffix(word, "s"))
	}
	all := strings.Join(t.names(nil), ", ")
	c.ID = best(given.ID, t.names(keyKinds, given.User, given.Status), t.rateID, "a unique key of its own",
		"no NOT NULL column has a primary or unique key of its own, which binlane needs")
	if c.ID.Sureness == Sure {
		c.ID.Why = "the primary key"
	}
	c.Status = best(given.Status, t.names(keyKinds, c.ID.Value, given.User), t.rateStatus, "by its name and type", "none of these is named like a status: "+all)
	c.User = best(given.User, t.names(keyKinds, c.ID.Value, c.Status.Value), t.rateUser, "by its name and keys", "none of these is named like the paying user: "+all)
	c.Due = best(given.Due, t.names(timeKinds), t.rateDue, "by its name and type", "no DATETIME, TIMESTAMP or DATE is named like a due time")
	c.Fields = t.fields(given.Fields, t.names(nil, c.ID.Value, c.User.Value, c.Status.Value))
	c.Guards = t.guards(given, c.ID.Value, c.User.Value, c.Status.Value)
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
