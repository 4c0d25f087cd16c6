package feed

import "github.com/binlane/binlane/cdc/column"

// Usage is what a feed takes from its table.
type Usage struct {
	Fields []Field
	// Read has the columns of the fields, of the key and of when_changed.
	Read []*column.Column
}

// Field is one member of a record's row.
type Field struct {
	Name   string
	Column *column.Column
}

// Usage fails unless the layout fits the feed.
func (c Config) Usage(layout *column.Layout) (u Usage, err error) {
	s, err := (&feed{Config: c}).bind(layout, nil)
	if err != nil {
		return u, err
	}
	for n, i := range s.fields.columns {
		u.Fields = append(u.Fields, Field{s.fields.names[n], &layout.Columns[i]})
	}
	for _, i := range s.needed {
		u.Read = append(u.Read, &layout.Columns[i])
	}
	return u, nil
}
