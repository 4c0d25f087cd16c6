package check_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/report/check"
	"github.com/binlane/binlane/internal/route/target"
)

// addCopy uses the source's server and account, which may only read the copy.
func (f *fixture) addCopy(definition string) *target.MySQL {
	f.t.Helper()
	f.exec("CREATE TABLE {name}.copy " + definition + "; GRANT SELECT ON {name}.copy TO {name}")
	m := &target.MySQL{DSN: f.SourceDSN.Clone(), Table: cdc.Table{Schema: f.Table.Schema, Name: "copy"}}
	f.Targets = append(f.Targets, target.Config{Feed: f.Feeds[0].Spec, Name: "copy", MySQL: m})
	return m
}

func (f *fixture) parseURL(text string) *url.URL {
	u, err := url.Parse(text)
	must(f.t, err)
	return u
}

func (f *fixture) addService(address string, config *tls.Config) *target.HTTP {
	h := &target.HTTP{Endpoint: target.Endpoint{URL: f.parseURL(address), TLS: config}}
	f.Targets = append(f.Targets, target.Config{Feed: f.Feeds[0].Spec, Name: "crm", HTTP: h})
	return h
}

func TestACopy(t *testing.T) {
	t.Parallel()
	f := routed(t, stacktest.MySQL(t))
	c := f.addFeed("(id INT PRIMARY KEY, total DECIMAL(10,2), note VARCHAR(20))")
	c.Rename = map[string]string{"total": "amount", "id": "order_id"}
	m := f.addCopy("(ORDER_ID INT, note VARCHAR(20), UNIQUE KEY short_note (note(5)))")
	// The table of versions is there, so the account need not create it.
	f.exec(`GRANT INSERT, UPDATE ON {name}.copy TO {name}; CREATE TABLE {name}.binlane_versions (version VARBINARY(64));
		GRANT SELECT, INSERT, UPDATE ON {name}.binlane_versions TO {name}`)
	found := f.check().wantWrong("orders/copy: columns", "orders/copy: key", "orders/copy: grant_copy")
	f.cure(found.want("orders/copy: columns", check.Wrong, "ADD `amount` decimal(10,2)"))
	f.cure(found.want("orders/copy: grant_copy", check.Wrong, "lacks DELETE on"))
	found = f.cure(found.want("orders/copy: key", check.Wrong, "no primary key")).wantWrong()
	f.cure(found.want("orders/copy: unique_keys", check.Advice, "short_note"))

	f.exec("ALTER TABLE {name}.copy DROP PRIMARY KEY, ADD PRIMARY KEY (note)")
	f.check().wantWrong("orders/copy: columns", "orders/copy: key").want("orders/copy: key", check.Wrong, "not unique in")
	c.Columns = []string{"id", "total"}
	f.check().wantWrong("orders/copy: key").want("orders/copy: key", check.Wrong, "note", "not among the feed's fields")
	c.Columns = []string{"nothing"}
	f.check().wantWrong("orders: columns").want("orders/copy: columns", check.Unchecked)
	c.Columns = nil

	m.Table.Name = "missing"
	f.check().wantWrong("orders/copy: table").want("orders/copy: table", check.Wrong, "does not exist", "create it")
	m.Table.Name, m.Namesake = "orders", true
	f.check().wantWrong("orders/copy: table").want("orders/copy: table", check.Wrong, "the source's own table")

	m.DSN.Passwd += "x"
	f.check().wantWrong("orders/copy: connection").want("orders/copy: connection", check.Wrong, "password", "the target's dsn")
	m.DSN.Addr, m.DSN.TLSConfig = stacktest.ClosedAddress(t), "skip-verify"
	f.SourceDSN.TLS = &tls.Config{InsecureSkipVerify: true} //nolint:gosec // only that it has TLS matters
	found = f.check()
	found.want("orders/copy: connection", check.Wrong, "cannot reach MySQL")
	found.want("orders/copy: tls", check.Advice, "mysql.dsn has tls=skip-verify")
	found.want("orders/copy: tls", check.Advice, "in plaintext")
}

func TestACopysTypesMustHoldWhatTheFeedSends(t *testing.T) {
	t.Parallel()
	// Each has the type in the feed's table, that in the copy, and what is wrong with it.
	columns := [][3]string{
		{"BIGINT", "INT", "smaller range"}, {"INT UNSIGNED", "INT", "smaller range"}, {"INT", "BIGINT UNSIGNED", "smaller range"}, {"INT", "INT NOT NULL", "NOT NULL"},
		{"DECIMAL(10,2)", "DECIMAL(12,1)", "fractional"}, {"DECIMAL(10,2)", "DECIMAL(10,3)", "smaller range"}, {"DECIMAL(10,2)", "DOUBLE", "is a double"},
		{"DOUBLE", "FLOAT", "is a float"}, {"DOUBLE", "DOUBLE(9,2)", "fixed digits"}, {"DATETIME(3)", "DATETIME", "fractional"}, {"DATETIME", "TIMESTAMP NULL", "is a timestamp"},
		{"VARCHAR(9)", "VARCHAR(8)", "shorter"}, {"VARCHAR(9)", "CHAR(9)", "spaces"}, {"TEXT CHARSET utf8mb4", "TEXT CHARSET utf8mb3", "character set"}, {"TEXT", "INT", "change the values"},
		{"ENUM('a','b')", "ENUM('a')", `label "b"`}, {"BLOB", "TEXT", "change the values"}, {"BINARY(4)", "BINARY(5)", "length"}, {"JSON", "TEXT", "shorter"}, {"GEOMETRY", "POINT", "is a point"},
		{"INT UNSIGNED", "BIGINT"}, {"INT", "DECIMAL(12,2)"}, {"INT", "VARCHAR(11)"}, {"FLOAT", "DOUBLE"}, {"FLOAT(7,2)", "FLOAT(7,2)"}, {"DATE", "DATETIME"}, {"CHAR(3) CHARSET latin1", "VARCHAR(3)"},
		{"ENUM('a','bc')", "CHAR(2)"}, {"SET('a')", "SET('b','a')"}, {"BINARY(4)", "BLOB"}, {"JSON", "LONGTEXT CHARSET utf8mb4"}, {"LONGTEXT", "JSON"}, {"POINT", "GEOMETRY"}, {"BIT(9)", "SMALLINT"},
	}
	from, to := "(id VARCHAR(9) COLLATE utf8mb4_bin PRIMARY KEY", "(id VARCHAR(9) NOT NULL UNIQUE"
	for n, c := range columns {
		from, to = fmt.Sprintf("%s, c%d %s", from, n, c[0]), fmt.Sprintf("%s, c%d %s", to, n, c[1])
	}
	f := routed(t, stacktest.MySQL(t))
	f.addFeed(from + ")").WhenChanged = []string{"c0"}
	f.addCopy(to + ")")
	found := f.check()
	found.want("orders/copy: when_changed", check.Advice, "c1 alone")
	stacktest.Exec(t, f.root, found.want("orders/copy: key", check.Wrong, "may become one").SQL)
	for n, c := range columns {
		if c[2] != "" {
			stacktest.Exec(t, f.root, found.want("orders/copy: columns", check.Wrong, fmt.Sprintf("column c%d ", n), c[2]).SQL)
		}
	}
	found = f.check()
	found.want("orders/copy: columns", check.OK)
	found.want("orders/copy: key", check.OK)
}

func TestTheFixForACopysKeyRunsOnAnotherKindOfServer(t *testing.T) {
	t.Parallel()
	f := routed(t, stacktest.MySQL(t))
	f.addFeed("(id VARCHAR(9) PRIMARY KEY, note TEXT) COLLATE utf8mb4_0900_ai_ci")
	far := stacktest.SharedMySQL(t, stack.MariaDB, false)
	root := stacktest.Open(t, far)
	m := f.addCopy("(id INT PRIMARY KEY)")
	m.DSN.Addr, m.DSN.User, m.DSN.Passwd, m.Table.Schema = far.Addr(), "root", "", stacktest.Schema(t, root)
	stacktest.Exec(t, root, "CREATE TABLE "+m.Table.String()+" (id VARCHAR(9) PRIMARY KEY) CHARSET utf8mb4")
	found := f.check()
	stacktest.Exec(t, root, found.want("orders/copy: key", check.Wrong, "may become one").SQL)
	stacktest.Exec(t, root, found.want("orders/copy: columns", check.Wrong, "lacks note").SQL)
	f.check().wantWrong()
}

func TestAServiceGetsAHandshakeAndNoRequest(t *testing.T) {
	t.Parallel()
	authority := stacktest.Authority(t, "ca")
	serve := func() *httptest.Server {
		s := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the service got %s %s", r.Method, r.URL) }))
		s.Config.ErrorLog = log.New(io.Discard, "", 0)
		t.Cleanup(s.Close)
		return s
	}
	plain, secured := serve(), serve()
	secured.TLS = &tls.Config{
		Certificates: []tls.Certificate{stacktest.Issue(t, authority, stack.Subject{Name: "server", Hosts: []string{"127.0.0.1"}}).Certificate},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: authority.Pool(),
	}
	plain.Start()
	secured.StartTLS()
	load := func(settings connect.TLS) *tls.Config {
		config, err := settings.Load()
		must(t, err)
		return config
	}
	ending := stacktest.Issue(t, authority, stack.Subject{Name: "ending", Left: time.Hour})

	const name, path = "orders/crm: service_tls", "/hook?token=" + password
	f := routed(t, stacktest.MySQL(t))
	f.addFeed("(id INT PRIMARY KEY)")
	h := f.addService(plain.URL+path, nil)
	f.check().wantWrong().want("orders/crm: service", check.OK)
	h.URL = f.parseURL("http://" + secured.Listener.Addr().String() + path)
	f.check().wantWrong(name).want(name, check.Wrong, "the service at", "write https:// in http.url")
	h.URL = f.parseURL(secured.URL + path)
	f.check().wantWrong(name).want(name, check.Wrong, " http.tls.ca_file")
	h.TLS = load(connect.TLS{CAFile: authority.CertFile})
	f.check().wantWrong(name).want(name, check.Wrong, " http.tls.cert_file")
	h.TLS = load(connect.TLS{CAFile: authority.CertFile, CertFile: ending.CertFile, KeyFile: ending.KeyFile})
	found := f.check().wantWrong()
	found.want(name, check.OK, "completes a handshake")
	found.want("orders/crm: tls", check.Advice, "http.tls.cert_file expires")
	h.URL = f.parseURL("https://" + stacktest.ClosedAddress(t) + path)
	f.check().wantWrong().want(name, check.Unchecked, "start the service")
}
