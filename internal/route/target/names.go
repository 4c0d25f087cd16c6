package target

import (
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
)

// A record, the feed's table and the copy may each have another name for one column, since they are altered at different times.

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(one string) bool { return strings.EqualFold(one, name) })
}

// In returns the column of a copy that the field is written to.
func (f *Field) In(layout *column.Layout) (int, bool) {
	for _, name := range append([]string{f.Name}, f.aliases...) {
		if i, found := layout.Find(name); found {
			return i, true
		}
	}
	return -1, false
}

// allIn also returns the columns that have a former name of the field's. Either may be the one that stays: the copy
// may have been given the new name as another column, or have yet to drop an old column and rename the field's to that name.
func (f *Field) allIn(layout *column.Layout) (columns []int) {
	if i, found := f.In(layout); found {
		columns = append(columns, i)
	}
	for _, name := range f.aliases {
		if i, found := layout.Find(name); found && hasName(f.former, name) && !slices.Contains(columns, i) {
			columns = append(columns, i)
		}
	}
	return columns
}

// fieldsOf returns the present field that each of a record's stands for, or nil for one that has none.
// A record cannot tell columns apart that have exchanged their names, so the feed has a snapshot follow that.
func (o *Origin) fieldsOf(names []string) []*Field {
	fields := make([]*Field, len(names))
	for n, name := range names {
		if i := slices.IndexFunc(o.Fields, func(f Field) bool { return strings.EqualFold(f.Name, name) }); i >= 0 {
			fields[n] = &o.Fields[i]
		}
	}
	// A field that the record lacks takes the one with a name that it had. That may leave another to do the same.
	// One that the record has under a former name too has replaced the column whose name it has now.
	moved := make([]bool, len(names))
	for again := true; again; {
		again = false
		for i := range o.Fields {
			f := &o.Fields[i]
			for n, name := range names {
				at := slices.Index(fields, f)
				lacked := at < 0 && !moved[n] && (hasName(f.former, name) || hasName(f.aliases, name))
				replaces := at >= 0 && !moved[at] && fields[n] == nil && hasName(f.former, name)
				if replaces {
					fields[at] = nil
				}
				if lacked || replaces {
					fields[n], moved[n], again = f, true, true
				}
			}
		}
	}
	return fields
}
