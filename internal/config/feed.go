package config

import (
	"net/url"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/platform/httpclient"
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

func readTargets(v value, of feed.Config, c *Config) {
	var taken names
	for _, s := range v.routeList(targetKeys, `{name: crm, http: {url: "http://127.0.0.1:9000/orders"}}`) {
		t := target.Config{Feed: of.Spec, Name: taken.read(s, "target")}
		switch service, table := s.get("http"), s.get("mysql"); {
		case service.absent() == table.absent():
			s.failf("a target goes to one place; give it either http or mysql")
		case table.absent():
			t.HTTP = readService(service.section(targetHTTPKeys))
		case of.DebeziumValues:
			table.failf("a copy cannot be made from Debezium's values, which lose some dates; remove the feed's values, or give the copy a feed of its own")
		default:
			t.MySQL = readCopy(table.section(targetMySQLKeys), of.Spec, c)
		}
		c.Targets = append(c.Targets, t)
	}
}

func readService(s section) *target.HTTP {
	const want = `a URL such as "http://127.0.0.1:9000/orders"`
	address := s.required("url", want)
	text := address.secret(want)
	u, err := url.Parse(text)
	h := &target.HTTP{
		URL: u, Method: s.get("method").choice("POST", "POST", "PUT", "PATCH"), Headers: readFixedHeaders(s.get("headers")), TLS: readTLS(s),
		Timeout: s.get("timeout").duration(20*time.Second, span{time.Millisecond, time.Hour, "1ms to 1h"}), MaxInFlight: s.get("max_in_flight").integer(8, 1, 1000),
	}
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		address.failf("this is not an http or https URL; write %s", want)
	case httpclient.Address(u) == "":
		address.failf("the URL's port is not valid; write one from 1 to 65535")
	case strings.ContainsAny(text, "{} "):
		address.failf("a target's URL has no placeholders or spaces, since the body tells the row; write %s", want)
	case u.User != nil:
		address.failf("the URL holds a user; remove that, and give Authorization in headers")
	case h.TLS != nil && u.Scheme != "https":
		s.get("tls").failf("the URL is not https; change it, or remove the key")
	}
	return h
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
