package guess

import (
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

var uuidWords = of("uuid guid ulid")

// id prefers one column to several, since that is how people name a transfer.
func (t table) id(given Choices) Guess {
	if given.ID != "" {
		return listed(given.ID, t.Column(given.ID) != nil)
	}
	single := best("", t.names(slices.Concat(keyKinds, []column.Kind{column.KindUUID}), given.User, given.Status), t.rateID, "a unique key of its own",
		"no primary or unique key has only NOT NULL columns, and no column is AUTO_INCREMENT, so nothing identifies a row")
	primary := t.primaryKey()
	switch counter := t.counter(); {
	case single.Sureness == Sure:
		single.Why = "the primary key"
		if uuids := t.uuids(single.Value); len(uuids) > 0 {
			single.Why += "; " + strings.Join(uuids, " or ") + " would do too"
		}
	case counter != "":
		return Guess{Value: counter, Sureness: Sure, Why: "AUTO_INCREMENT, in the primary key of a partitioned table"}
	case single.Sureness == Likely:
	case t.identifies(primary):
		return several(primary, Sure, "the primary key")
	case single.Sureness == Unknown:
		keys := slices.DeleteFunc(slices.Clone(t.Indexes), func(x dbserver.Index) bool { return !x.Unique || !t.identifies(x.Columns) })
		if len(keys) == 1 {
			return several(keys[0].Columns, Likely, "the only unique key")
		}
		if len(keys) > 1 && !strings.HasPrefix(single.Why, "it could be") {
			single.Why = "it could be the columns of any of several unique keys"
		}
	}
	return single
}

func (t table) primaryKey() (names []string) {
	for _, i := range t.Layout.Key {
		names = append(names, t.Layout.Columns[i].Name)
	}
	return names
}

// counter returns an AUTO_INCREMENT column that shares the primary key only for the sake of partitions, or "".
func (t table) counter() string {
	primary := t.primaryKey()
	i := slices.IndexFunc(primary, func(name string) bool { return t.Declared[name].AutoIncrement && t.IndexOn(name) != "" })
	if i < 0 || !t.Partitioned() {
		return ""
	}
	return primary[i]
}

// identifies reports whether a unique key's columns can be an id.
func (t table) identifies(names []string) bool {
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
		return name == "" || t.Column(name).Nullable || secret(name) || t.rateStatus(name) >= good
	})
}

// uuids returns the unique columns beside the id by which other systems are likely to know a transfer.
func (t table) uuids(id ...string) []string {
	return slices.DeleteFunc(t.names([]column.Kind{column.KindText, column.KindBinary, column.KindUUID}, id...), func(candidate string) bool {
		n, c := nameOf(candidate), t.Column(candidate)
		shaped := c.Kind() == column.KindUUID || slices.Contains([]int{16, 26, 32, 36}, c.Length)
		named := n.has(keyWords, uuidWords) && !n.has(of("key")) && n.only(keyWords, uuidWords, transferWords, t.words, of("public external ext"))
		return !t.Unique(candidate) || !named || !shaped && !n.has(uuidWords)
	})
}
