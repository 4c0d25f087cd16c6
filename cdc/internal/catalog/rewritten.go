package catalog

import (
	"slices"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/statement"
)

// These are in the order of their sizes. A BIGINT is not among them, since its values have another form.
var (
	smallIntegers = []string{"tinyint", "smallint", "mediumint", "int"}
	largeTexts    = []string{"tinytext", "text", "mediumtext", "longtext"}
	largeBinaries = []string{"tinyblob", "blob", "mediumblob", "longblob"}
)

// rewritten names the columns of after whose values the alteration may have made or changed.
func (o origins) rewritten(before, after *column.Layout, a *statement.Alteration) (names []string) {
	for _, c := range after.Columns {
		old, had := before.Find(o.of(c.Name))
		recomputed := slices.ContainsFunc(a.Edits, func(e statement.Edit) bool { return e.Recomputes && fold(e.New) == fold(c.Name) })
		if !had || recomputed || !keepsValues(before.Columns[old], c) {
			names = append(names, c.Name)
		}
	}
	return names
}

// rekeyed reports whether the primary key has other columns, whatever their names.
func (o origins) rekeyed(before, after *column.Layout) bool {
	return !slices.EqualFunc(before.Key, after.Key, func(was, is int) bool {
		return fold(before.Columns[was].Name) == o.of(after.Columns[is].Name)
	})
}

// keepsValues reports whether each value of a column certainly has the same form under another definition.
func keepsValues(was, is column.Column) bool {
	if vague(was) || was.Nullable && !is.Nullable || was.Unsigned != is.Unsigned || was.Scale != is.Scale || was.Charset != is.Charset {
		return false
	}
	if len(is.Labels) < len(was.Labels) || !slices.Equal(is.Labels[:len(was.Labels)], was.Labels) {
		return false
	}
	if was.Type == is.Type {
		padded := was.Type == "binary" || was.Type == "bit"
		return is.Length == was.Length || is.Length > was.Length && !padded
	}
	return slices.ContainsFunc([][]string{smallIntegers, largeTexts, largeBinaries}, func(types []string) bool {
		from := slices.Index(types, was.Type)
		return from >= 0 && slices.Contains(types[from:], is.Type)
	})
}
