package cdc

import (
	"bytes"
	"strings"
)

type statementKind int

const (
	statementOther statementKind = iota // changes no table's rows or layout in a way that matters
	statementBegin
	statementCommit
	statementRollback
	statementSavepoint
	statementRollbackTo
	statementXACommit
	statementXARollback
	statementWrite      // may change any table, through a view, trigger or function
	statementDefinition // creates, alters, renames, truncates or drops tables
)

// statement is as much as the reader needs to know of logged SQL.
type statement struct {
	kind statementKind
	// name is a savepoint's name or an XA transaction's id.
	name string
	// tables are those that a definition changes. An empty Name is a whole schema.
	tables []Table
}

// classify reads SQL that the server has accepted, with schema as its default
// database. What it does not recognise counts as a write.
func classify(sql []byte, schema string, mode sqlMode) statement {
	if string(sql) == "BEGIN" {
		return statement{kind: statementBegin}
	}
	words := &lexer{rest: sql, mode: mode}
	switch words.next().keyword() {
	case "BEGIN", "START":
		return statement{kind: statementBegin}
	case "COMMIT":
		return statement{kind: statementCommit}
	case "ROLLBACK":
		if !words.skip("TO") {
			return statement{kind: statementRollback}
		}
		return statement{kind: statementRollbackTo, name: words.next().text}
	case "SAVEPOINT":
		return statement{kind: statementSavepoint, name: words.next().text}
	case "XA":
		return classifyXA(words)
	case "CREATE":
		return classifyCreate(words, schema)
	case "ALTER":
		return classifyAlter(words, schema)
	case "DROP", "RENAME":
		return classifyList(words, schema)
	case "TRUNCATE":
		words.skip("TABLE")
		return statement{kind: statementDefinition, tables: []Table{words.table(schema)}}
	case "ANALYZE", "OPTIMIZE", "REPAIR", "FLUSH", "GRANT", "REVOKE", "SET", "INSTALL", "UNINSTALL", "RELEASE", "":
		return statement{}
	default:
		return statement{kind: statementWrite}
	}
}

// classifyXA relies on the server spelling an id the same way in every statement.
func classifyXA(words *lexer) statement {
	kinds := map[string]statementKind{"START": statementBegin, "COMMIT": statementXACommit, "ROLLBACK": statementXARollback}
	return statement{kind: kinds[words.next().keyword()], name: string(bytes.TrimSpace(words.rest))}
}

func classifyCreate(words *lexer, schema string) statement {
	words.skip("OR", "REPLACE")
	temporary := words.skip("TEMPORARY")
	if !words.skip("TABLE") {
		return statement{}
	}
	// With IF NOT EXISTS the statement is logged even when it does nothing. A table
	// that we follow does exist, or its DROP would have been a gap.
	conditional := words.skip("IF", "NOT", "EXISTS")
	table := words.table(schema)
	for word := words.next(); word.kind != tokenEnd; word = words.next() {
		if keyword := word.keyword(); keyword == "SELECT" || keyword == "TABLE" || keyword == "VALUES" && words.skip("ROW") {
			return statement{kind: statementWrite}
		}
	}
	if temporary || conditional {
		return statement{}
	}
	return statement{kind: statementDefinition, tables: []Table{table}}
}

func classifyAlter(words *lexer, schema string) statement {
	words.skip("ONLINE")
	words.skip("IGNORE")
	if !words.skip("TABLE") {
		return statement{}
	}
	tables := []Table{words.table(schema)}
	for word := words.next(); word.kind != tokenEnd; word = words.next() {
		if word.keyword() == "WITH" && words.skip("TABLE") { // EXCHANGE PARTITION
			tables = append(tables, words.table(schema))
		}
	}
	return statement{kind: statementDefinition, tables: tables}
}

// classifyList reads DROP and RENAME, whose tables are separated by a comma or TO.
func classifyList(words *lexer, schema string) statement {
	switch words.next().keyword() {
	case "DATABASE", "SCHEMA":
		words.skip("IF", "EXISTS")
		return statement{kind: statementDefinition, tables: []Table{{Schema: words.next().text}}}
	case "INDEX":
		if !strings.EqualFold(words.next().text, "PRIMARY") || !words.skip("ON") {
			return statement{} // a layout knows no other index
		}
		return statement{kind: statementDefinition, tables: []Table{words.table(schema)}}
	case "TABLE", "TABLES":
		words.skip("IF", "EXISTS")
		tables := []Table{words.table(schema)}
		for words.skip(",") || words.skip("TO") {
			tables = append(tables, words.table(schema))
		}
		return statement{kind: statementDefinition, tables: tables}
	default:
		return statement{}
	}
}
