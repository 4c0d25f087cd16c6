// Package statement reads the SQL in a binlog's query events: what kind of statement it is, which
// tables it names, and what it does to their definitions.
//
// # Invariants
//
//   - The server has accepted the SQL, so it is read but not validated.
//   - What is not understood is said to be so: an unrecognised statement is a [Write], and an
//     unrecognised clause makes an [Alteration] opaque.
//   - Time is linear in a statement's length, and no input causes a panic.
//   - No error contains any of a statement's text.
package statement

import "bytes"

// Kind is what a statement means to a reader of the binlog.
type Kind uint8

// The kinds of statement.
const (
	Other      Kind = iota // changes no table's rows or layout
	Begin                  // also XA START
	Commit                 // of a transaction that is not XA
	Rollback               // likewise
	Savepoint              // sets one
	RollbackTo             // returns to one
	XACommit               // of a prepared transaction
	XARollback             // likewise
	Write                  // may change any table, through a view, trigger or function
	Definition             // creates, alters, renames, truncates or drops tables, indexes or schemas
	Program                // creates, alters or drops a trigger, view, routine, package or sequence
)

// Name names a table.
type Name struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
}

// Statement is a query event. It points into the event's bytes.
type Statement struct {
	Kind Kind
	// Name is a savepoint's name or an XA transaction's id, as the log spells it.
	Name string
	// Failed is true if the statement was logged with an error, and so may have done part of its work.
	Failed bool
	// ThreadSpecific is for the caller to set, from LOG_EVENT_THREAD_SPECIFIC_F in the event's header.
	// Nothing else tells that a name may stand for a temporary table, which hides the real one.
	ThreadSpecific bool

	text, schema []byte
	session      session
}

// classify finds the statement's kind and name.
func (s *Statement) classify() {
	p := s.parser()
	switch p.keyword() {
	case "BEGIN", "START":
		s.Kind = Begin
	case "COMMIT":
		s.Kind = Commit
	case "ROLLBACK":
		s.Kind = Rollback
		if p.skip("TO") {
			s.Kind, s.Name = RollbackTo, p.savepoint()
		}
	case "SAVEPOINT":
		s.Kind, s.Name = Savepoint, p.savepoint()
	case "XA":
		// The server spells an id the same way in every statement.
		s.Name = string(bytes.TrimSpace(p.rest))
		s.Kind = xaKinds[p.keyword()]
	case "CREATE":
		s.Kind = p.creation()
	case "ALTER", "DROP", "RENAME":
		s.Kind = objectKinds[p.object()]
	case "TRUNCATE":
		s.Kind = Definition
	case "ANALYZE":
		// MariaDB's ANALYZE UPDATE runs the update.
		if !p.at("TABLE", "TABLES", "LOCAL", "NO_WRITE_TO_BINLOG") {
			s.Kind = Write
		}
	case "OPTIMIZE", "REPAIR", "FLUSH", "GRANT", "REVOKE", "SET", "INSTALL", "UNINSTALL", "RELEASE", "":
	default:
		s.Kind = Write
	}
}

var xaKinds = map[string]Kind{"START": Begin, "COMMIT": XACommit, "ROLLBACK": XARollback}

var objectKinds = map[string]Kind{
	"TABLE": Definition, "TABLES": Definition, "INDEX": Definition, "DATABASE": Definition, "SCHEMA": Definition,
	"TRIGGER": Program, "VIEW": Program, "FUNCTION": Program, "PROCEDURE": Program, "PACKAGE": Program, "SEQUENCE": Program,
}

// savepoint reads a name that the server wrote, in UTF-8 whatever the client's character set.
func (p *parser) savepoint() string {
	p.rest, p.charset = p.from, ""
	p.advance()
	return string(p.unquote(p.token))
}

func (p *parser) creation() Kind {
	object := p.object()
	if object != "TABLE" {
		return objectKinds[object]
	}
	p.suspectCreation()
	if p.selects() {
		return Write
	}
	return Definition
}

// object reads up to the word that says what a CREATE, ALTER, DROP or RENAME is about, and returns it.
func (p *parser) object() string {
	for {
		switch word := p.keyword(); word {
		case "OR":
			p.replace = p.skip("REPLACE")
		case "TEMPORARY":
			p.temporary = true
		case "IGNORE":
			p.ignore = true
		case "ONLINE", "UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR", "AGGREGATE", "JSON", "RELATIONAL", "DUALITY":
		case "ALGORITHM", "SQL":
			p.advance()
			p.advance()
		case "DEFINER":
			p.definer()
		default:
			return word
		}
	}
}

func (p *parser) definer() {
	p.skip("=")
	p.advance()
	p.skip("(", ")")
	if !p.skip("@") {
		return
	}
	// A host without quotes may have dots.
	p.advance()
	for p.skip(".") || p.token.kind == tokenNumber {
		p.advance()
	}
}

// selects reports whether the rest of a CREATE TABLE has a query that fills the table.
func (p parser) selects() bool {
	for p.token.kind != tokenEnd {
		if p.at("SELECT", "TABLE") {
			return true
		}
		if !p.skip("VALUES") {
			p.advance()
		} else if !p.at("IN", "LESS") { // those are a partition's
			return true
		}
	}
	return false
}
