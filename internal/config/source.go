package config

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	quotedSyntax = "`(?:[^`]|``){1,64}`"
	// identifierSyntax is a MySQL name, bare or in backticks.
	identifierSyntax = "([^`.]{1,64}|" + quotedSyntax + ")"
)

var (
	tablePattern  = regexp.MustCompile(`^(?:` + identifierSyntax + `\.)?` + identifierSyntax + `$`)
	columnPattern = regexp.MustCompile("^(?:[^`,]{1,64}|" + quotedSyntax + ")$")
	schemaPattern = regexp.MustCompile(`^[A-Za-z0-9_$-]{1,64}$`)
)

// readSource lets the table be left out if there are other routes.
func readSource(v value, routes bool) Source {
	s := v.section(sourceKeys)
	source := Source{DSN: secure(s, s.required("dsn", "a DSN such as "+dsnExample).dsn())}
	if routes && s.get("table").absent() {
		refuseWithoutTransfers(s, "columns", "trigger", "where", "plain_columns", "fields", "computed", "final", "existing")
		if onGap := s.get("on_gap"); !onGap.blank() {
			onGap.failf("this is only for a table of transfers; move it to each outbox or feed, or add source.table")
		}
		return source
	}
	source.Schema, source.Table = readTable(s.required("table", "the table, such as bank.transfers"), source.database(), "source.dsn")
	source.Columns = readColumns(s.get("columns"))
	source.Trigger = readTriggers(s.get("trigger"))
	source.Final = readFinal(s.get("final"), source.Trigger)
	source.Where = readWhere(s.get("where"))
	if plain := s.get("plain_columns").oneOrMore("a list such as [api_version]"); len(plain) > 0 {
		source.PlainColumns = readColumnNames(plain)
	}
	fields := s.required("fields", "the columns that the executor needs, such as [amount, account_no], or [] for none")
	source.Fields = readColumnNames(fields.items("a list such as [amount, account_no]"))
	source.Computed = readComputed(s.get("computed"), source.Fields)
	source.Existing = s.get("existing").choice("", "execute", "exclude")
	source.OnGap = s.get("on_gap").choice("halt", "halt", "sweep")
	return source
}

func (s Source) database() string {
	if s.DSN == nil {
		return ""
	}
	return s.DSN.DBName
}

func readTable(v value, database, dsnKey string) (schema, table string) {
	const want = "schema.table, such as bank.transfers"
	parts := tablePattern.FindStringSubmatch(v.text("", want))
	if parts == nil {
		v.failf("%s is not a table's name; write %s, with at most 64 characters in each part", v.shown(), want)
		return "", ""
	}
	schema, table = unquoteName(parts[1]), unquoteName(parts[2])
	if schema == "" {
		schema = database
	}
	if schema == "" {
		v.failf("%s has no schema, and %s names no database; write %s", v.shown(), dsnKey, want)
	}
	return schema, table
}

func readColumns(v value) Columns {
	s := v.section(columnKeys)
	columns := Columns{
		ID:          readID(s.get("id")),
		User:        s.get("user").column("user_id"),
		Status:      s.get("status").column("status"),
		Destination: s.get("destination").column(""),
		Version:     s.get("version").column(""),
	}
	others := append([]string{columns.User, columns.Status, columns.Destination}, columns.ID...)
	if columns.Version != "" && slices.ContainsFunc(others, func(name string) bool { return strings.EqualFold(name, columns.Version) }) {
		s.get("version").failf("this column has another part already, and binlane would change it with each write; name the application's optimistic lock")
	}
	isStatus := func(name string) bool { return strings.EqualFold(columns.Status, name) }
	if isStatus(columns.User) || slices.ContainsFunc(columns.ID, isStatus) {
		v.failf("the status column is also the id or the user column; name a column of its own for status")
	}
	if strings.EqualFold(columns.Status, columns.Destination) {
		s.get("destination").failf("this is the status column; name the one that says where a transfer goes, such as a bank's code")
	}
	return columns
}

func (v value) column(fallback string) string {
	return unquoteName(v.matching(fallback, columnPattern, "write one column's name, of at most 64 characters"))
}

func unquoteName(written string) string {
	if len(written) < 2 || written[0] != '`' {
		return written
	}
	return strings.ReplaceAll(written[1:len(written)-1], "``", "`")
}

func readColumnNames(items []value) []string {
	fields := []string{}
	for _, item := range items {
		name := item.column("")
		if slices.ContainsFunc(fields, func(field string) bool { return strings.EqualFold(field, name) }) {
			item.failf("%s is listed twice; keep one", item.shown())
		}
		fields = append(fields, name)
	}
	return fields
}

func readState(v value, source Source) State {
	s := v.section(stateKeys)
	return State{
		DSN:       secureState(s, s.get("dsn").dsn(), source.DSN),
		Schema:    s.get("schema").matching("binlane", schemaPattern, `use at most 64 letters, digits, "_", "$" and "-"`),
		Retention: s.get("retention").duration(90*24*time.Hour, span{0, math.MaxInt64, "a positive duration, or 0 to keep them for ever"}),
	}
}
