package cdc

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/binlane/binlane/cdc/internal/statement"
)

// systemSchema can have no triggers. Managed services write their heartbeats there, as statements.
const systemSchema = "mysql"

// checkWrite judges a write that was logged as a statement. It is a gap if it changed a followed table, and a doubt
// unless it certainly left them all alone.
func (f *follower) checkWrite(s *statement.Statement) error {
	server, watched := f.source.server, f.tables.withParents()
	schemas, complete := s.Accessed()
	if complete && !slices.ContainsFunc(watched, func(ours statement.Name) bool {
		return slices.ContainsFunc(schemas, func(schema string) bool { return server.Fold(schema) == server.Fold(ours.Schema) })
	}) {
		return nil
	}
	targets, certain := s.Targets()
	if !complete && certain && len(targets) > 0 && !slices.ContainsFunc(targets, func(t statement.Name) bool { return t.Schema != systemSchema }) {
		return nil
	}
	r := newReach()
	r.name(s.Schema())
	for word := range s.Words() {
		r.name(word.Text)
		if !certain {
			r.write(word.Text)
		}
	}
	for _, target := range targets {
		_, ours := f.tables.find([]byte(target.Schema), []byte(target.Name))
		if ours && certain && len(targets) == 1 && !s.ThreadSpecific {
			return f.statementGap("it changed " + Table(target).String() + "; find the client that sets binlog_format to STATEMENT or MIXED")
		}
		if ours || f.tables.matters(target) {
			return f.doubtWrite("it may have changed " + Table(target).String())
		}
		r.writeOther(target)
	}
	if r.reaches(watched) {
		return f.doubtWrite("it names a table that binlane follows")
	}
	if f.programs == nil || f.programs.stale {
		var err error
		if f.programs, err = f.loadPrograms(f.programs); err != nil {
			return err
		}
	}
	switch p := f.programs; {
	case !p.visible:
		gap := f.statementGap("binlane cannot see whether a trigger, view or function led it to a table that it follows " +
			"(it could with SELECT, SHOW VIEW and TRIGGER on *.*)")
		return f.doubt(Doubt{Gap: gap, Checksum: certain && len(targets) == 1 && r.keepsChecksums()})
	case !p.extend(r, f.at):
		return f.doubtWrite("a trigger, view or table that it may have used is gone")
	case r.reaches(watched):
		return f.doubtWrite("a trigger, view or function may have led it to a table that binlane follows")
	}
	return nil
}

func (f *follower) statementGap(why string) *Gap {
	return f.gap(CauseStatement, "a write was logged as a statement, not as rows, and %s", why)
}

func (f *follower) doubtWrite(why string) error { return f.doubt(Doubt{Gap: f.statementGap(why)}) }

// reach is what a statement may use. Names are in lower case and without their
// schemas, which can only make it reach more.
type reach struct {
	named map[string]bool
	// written are the tables whose triggers may fire. Those that are true may be followed ones.
	written map[string]bool
}

func newReach() reach { return reach{named: map[string]bool{}, written: map[string]bool{}} }

func (r reach) name(word string) { r.named[strings.ToLower(word)] = true }

func (r reach) write(word string) {
	r.name(word)
	r.written[strings.ToLower(word)] = true
}

// writeOther notes a table that is known not to be followed, though it may share a name with one.
func (r reach) writeOther(table statement.Name) {
	name := strings.ToLower(table.Name)
	r.name(table.Schema)
	r.name(name)
	r.written[name] = r.written[name] || strings.ContainsRune(name, utf8.RuneError)
}

// keepsChecksums knows pt-table-checksum's statements by its table's columns. The table may have another name, but a DELETE names no chunk.
func (r reach) keepsChecksums() bool {
	return r.named["db"] && r.named["tbl"] && (r.named["chunk"] || r.named["checksums"])
}

func (r reach) reaches(tables []statement.Name) bool {
	for name, suspect := range r.written {
		if suspect && (strings.ContainsRune(name, utf8.RuneError) ||
			slices.ContainsFunc(tables, func(t statement.Name) bool { return strings.ToLower(t.Name) == name })) {
			return true
		}
	}
	return false
}
