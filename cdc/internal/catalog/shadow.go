package catalog

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/binlane/binlane/cdc/internal/statement"
)

// mostShadows is the limit for each followed table.
const mostShadows = 4

// shadow is a table that may take a followed table's place without bringing new rows: a migration's
// copy, or the followed table itself under another name.
type shadow struct {
	statement.Name
	Table *Table `json:"table,omitempty"`
	// Moved has the columns that do not hold what the followed table's column of that name holds.
	Moved origins `json:"moved,omitempty"`
	// Retired is true if the table had the followed name once.
	Retired bool `json:"retired,omitempty"`
}

func (s shadow) equal(other shadow) bool {
	return s.Name == other.Name && s.Table.equal(other.Table) && maps.Equal(s.Moved, other.Moved) && s.Retired == other.Retired
}

// shadow returns the index of the shadow with the name, or -1.
func (f *followed) shadow(name statement.Name, server *statement.Server) int {
	return slices.IndexFunc(f.Shadows, func(s shadow) bool { return server.Same(s.Name, name) })
}

// release forgets a shadow, and returns it.
func (f *followed) release(name statement.Name, server *statement.Server) (shadow, bool) {
	i := f.shadow(name, server)
	if i < 0 {
		return shadow{}, false
	}
	s := f.Shadows[i]
	f.Shadows = slices.Concat(f.Shadows[:i], f.Shadows[i+1:])
	return s, true
}

// keep adds a shadow. To make room it forgets the oldest of those least likely to be swapped in.
func (f *followed) keep(s shadow, server *statement.Server) {
	f.release(s.Name, server)
	if len(f.Shadows) >= mostShadows {
		spare := slices.IndexFunc(f.Shadows, func(old shadow) bool {
			if old.Retired {
				return !f.Missing
			}
			return !f.toolMade(old.Name, server)
		})
		f.release(f.Shadows[max(spare, 0)].Name, server)
	}
	f.Shadows = append(slices.Clip(f.Shadows), s)
}

// resembles reports whether a table that is created with the name is a shadow.
func (f *followed) resembles(name statement.Name, server *statement.Server) bool {
	if f.toolMade(name, server) {
		return true
	}
	// These are a migration's own notes, and never a copy.
	notes := strings.HasSuffix(name.Name, "_ghc") || strings.HasSuffix(name.Name, "_ghk")
	return !notes && f.inSchema(name.Schema, server) && strings.Contains(server.Fold(name.Name), server.Fold(f.Name.Name))
}

func (f *followed) inSchema(schema string, server *statement.Server) bool {
	return server.Fold(schema) == server.Fold(f.Schema)
}

var ghostSuffix = regexp.MustCompile(`_(gho|del|[0-9]{14}_del)$`)

// toolMade reports whether gh-ost or pt-online-schema-change would give the name to its copy of the
// table, or to the original afterwards.
func (f *followed) toolMade(name statement.Name, server *statement.Server) bool {
	if !strings.HasPrefix(name.Name, "_") || !f.inSchema(name.Schema, server) {
		return false
	}
	const longest = 64
	ours, theirs := server.Fold(f.Name.Name), server.Fold(name.Name)
	full := len(theirs) == longest || utf8.RuneCountInString(theirs) == longest
	fits := func(got, whole string) bool { return got == whole || full && strings.HasPrefix(whole, got) }

	// gh-ost shortens the table's name to make room for its suffix.
	if suffix := ghostSuffix.FindString(theirs); suffix != "" && fits(strings.TrimSuffix(theirs, suffix), "_"+ours) {
		return true
	}
	// The other adds underscores until the name is free, and cuts off the end.
	const mostUnderscores = 11
	for range mostUnderscores {
		ours = "_" + ours
		if fits(theirs, ours+"_new") || fits(theirs, ours+"_old") {
			return true
		}
	}
	return false
}

// succeed returns the shadow as it is once it has the followed name, and its columns that hold other
// data than the last table's of their names.
func (f *followed) succeed(s shadow) (*Table, []string) {
	if s.Table == nil {
		return nil, nil
	}
	var last *Table
	for _, old := range f.Shadows {
		if old.Retired {
			last = old.Table
		}
	}
	if last == nil || s.Retired {
		return s.Table, s.Moved.fresh(last, s.Table)
	}
	// A copy that was not made by LIKE lacks the names that the original's columns had.
	table := *s.Table
	table.Former = s.Moved.former(last, table.Layout, s.Table.Former)
	return &table, s.Moved.fresh(last, s.Table)
}
