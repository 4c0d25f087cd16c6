package guess

import (
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Feed is the guesses about a table whose changes are to be published. One without a Sureness is left out of the file.
type Feed struct {
	Topic, Columns, Key, Snapshot, OnGap Guess
	// Secret are the columns that are left out since they may hold secrets.
	Secret []string
}

// ProposeFeed guesses what the user has not chosen. Of the choices for transfers, it takes ID and Fields.
func ProposeFeed(survey *dbserver.Survey, given RouteChoices, columns Choices) (f Feed) {
	t := tableOf(survey)
	f.Topic = Guess{Value: given.Topic, Sureness: Given}
	if given.Topic == "" {
		f.Topic = Guess{Value: plainName(survey.Schema, "feed") + "." + RouteName(survey.Table), Sureness: Likely, Why: "named after the table"}
	}
	var key []string
	for _, i := range survey.RowKey().Columns() {
		key = append(key, survey.Layout.Columns[i].Name)
	}
	switch {
	case given.Existing != "":
		f.Snapshot = Guess{Value: map[string]string{"publish": "true", "skip": "false"}[given.Existing], Sureness: Given}
	case key == nil:
		f.Snapshot = Guess{Value: "false", Sureness: Sure, Why: "a snapshot needs a primary key, or a unique one that is NOT NULL"}
	default:
		f.Snapshot = Guess{Value: "true", Sureness: Likely, Why: "so that consumers get the rows that are there already"}
	}
	if columns.ID != "" {
		f.Key = listed(columns.ID, t.Column(columns.ID) != nil)
	} else if key == nil {
		f.Key = Guess{Sureness: Unknown, Why: "the table has no primary key, nor a unique one that is NOT NULL, so name the columns that tell its rows apart"}
	}
	f.chooseColumns(t, append(key, f.Key.Values()...), columns.Fields)
	return f
}

// chooseColumns lists none unless one is left out, so that the feed takes up the columns that are added later.
func (f *Feed) chooseColumns(t table, key, given []string) {
	var chosen, unreadable []string
	among := func(names []string, name string) bool {
		return slices.ContainsFunc(names, func(one string) bool { return strings.EqualFold(one, name) })
	}
	for _, c := range t.Layout.Columns {
		switch {
		case among(given, c.Name):
		case among(key, c.Name):
			chosen = append(chosen, c.Name)
		case secret(c.Name):
			f.Secret = append(f.Secret, c.Name)
		case given != nil:
		case c.Check() != nil || among(t.Unlogged, c.Name):
			unreadable = append(unreadable, c.Name)
		default:
			chosen = append(chosen, c.Name)
		}
	}
	chosen = append(chosen, given...)
	switch left := slices.Concat(f.Secret, unreadable); {
	case len(chosen) == 0:
	case given != nil:
		f.Columns = several(chosen, Given, "")
	case left != nil:
		f.Columns = several(chosen, Likely, "all but those that may hold secrets, or that the binlog cannot give: "+strings.Join(left, ", "))
	}
}

// Cascades leaves it to the user whether a snapshot will do for the deletes that a foreign key makes.
func (f *Feed) Cascades(key *dbserver.ForeignKey) {
	f.OnGap = Guess{Sureness: Unknown, Why: "foreign key " + key.Name + " removes rows unlogged: with sweep a snapshot follows, which mends a copy but makes no d record; " +
		"or else take the cascade out, as binlane check shows"}
}

// Keys leaves out those that the table does not need.
func (f Feed) Keys() []Key {
	return needed([]Key{
		f.Topic.key("feeds[].topic", "--topic"), f.Columns.key("feeds[].columns", "--fields"), f.Key.key("feeds[].key", "--id-column"),
		f.Snapshot.key("feeds[].snapshot", "--existing"), f.OnGap.key("feeds[].on_gap", ""),
	})
}

// Lacking returns the keys without which there can be no file.
func (f Feed) Lacking() []Key {
	return slices.DeleteFunc(f.Keys(), func(k Key) bool { return k.Sureness != Unknown || k.Flag == "" })
}
