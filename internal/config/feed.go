package config

import (
	"strings"

	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
	"github.com/binlane/binlane/internal/route/target"
)

func readFeed(s section, spec route.Spec) feed.Config {
	return feed.Config{
		Spec: spec, Columns: s.get("columns").columnList(), Rename: readRename(s.get("rename")), Key: s.get("key").columnList(),
		WhenChanged: s.get("when_changed").columnList(), Snapshot: s.get("snapshot").boolean(), Tombstones: s.get("tombstones").boolean(),
		DebeziumValues: s.get("values").choice("binlane", "binlane", "debezium") == "debezium",
	}
}

func readRename(v value) (rename map[string]string) {
	for _, e := range v.entries() {
		if !columnPattern.MatchString(e.name) {
			e.failf("this is not a column's name; write one of at most 64 characters")
		}
		column, field := unquoteName(e.name), e.text("", "the name that the column has in a record")
		for otherColumn, otherField := range rename {
			if strings.EqualFold(otherColumn, column) {
				e.failf("the column is renamed twice; keep one")
			} else if otherField == field {
				e.failf("%s is another column's new name too; give each a name of its own", e.shown())
			}
		}
		if rename == nil {
			rename = map[string]string{}
		}
		rename[column] = field
	}
	return rename
}

// columnList returns nil if the key is absent.
func (v value) columnList() []string {
	if v.absent() {
		return nil
	}
	const want = "a list of columns, such as [id, status]"
	columns := readColumnNames(v.oneOrMore(want))
	if len(columns) == 0 {
		v.failf("the list is empty; write %s, or remove the key", want)
	}
	return columns
}

func readCopy(s section, of route.Spec, c *Config) *target.MySQL {
	m := &target.MySQL{DSN: secure(s, s.required("dsn", "a DSN such as "+dsnExample).dsn())}
	if m.DSN == nil || c.Source.DSN == nil {
		return m
	}
	table := s.required("table", "the table that is the copy, such as reports.orders")
	m.Table = readRouteTable(table, m.DSN.DBName, "the target's dsn")
	m.Namesake = sameTable(m.Table, of.Table) || sameTable(m.Table, c.transfersTable())
	if m.Namesake && strings.EqualFold(m.DSN.Addr, c.Source.DSN.Addr) {
		table.failf("this is the feed's own table or that of the transfers, on the source server; name another table or server")
	}
	return m
}
