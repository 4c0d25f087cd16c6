package config

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/payout/template"
	"github.com/binlane/binlane/internal/report/audit"
	"github.com/binlane/binlane/internal/report/export"
	"github.com/binlane/binlane/transfer"
)

// minimal has 11 lines, and ends inside the executor section.
const minimal = `name: payouts
source:
  dsn: app:s3cret@tcp(db:3306)/
  table: bank.transfers
  fields: [amount]
kafka:
  brokers: [kafka:9092]
executor:
  url: http://bank/{id}
  outcomes:
    - {status: 200, as: succeeded}
`

// withLookup has 15 lines, and ends inside the lookup.
const withLookup = minimal + `  lookup:
    url: http://bank/attempts/{key}
    outcomes:
    - {status: 200, as: succeeded}
`

const share = "  max_in_flight_per_destination: "

var withDestination = inSource("columns: {destination: bank}")

var byText = cmp.Options{
	cmp.Transformer("DSN", (*mysql.Config).FormatDSN),
	cmp.Transformer("account", (*url.Userinfo).String),
	cmp.Transformer("where", source.Where.String),
	cmp.Transformer("zone", (*time.Location).String),
}

// edit returns minimal with old replaced.
func edit(old, replacement string) string {
	if !strings.Contains(minimal, old) {
		panic("not in the minimal file: " + old)
	}
	return strings.Replace(minimal, old, replacement, 1)
}

// inSource and inKafka add a line to that section, as line 6 and line 8.
func inSource(line string) string { return edit("kafka:\n", "  "+line+"\nkafka:\n") }
func inKafka(line string) string  { return edit("executor:\n", "  "+line+"\nexecutor:\n") }

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, text string) (*Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	write(t, "binlane.yaml", text)
	return Load("binlane.yaml")
}

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func defaults() *Config {
	return &Config{
		Name: "payouts",
		Source: Source{
			DSN: must(mysql.ParseDSN("app:s3cret@tcp(db:3306)/")), Schema: "bank", Table: "transfers",
			Columns: Columns{ID: []string{"id"}, User: "user_id", Status: "status"},
			Trigger: []string{"PREPARATION"}, Fields: []string{"amount"}, OnGap: "halt",
		},
		State: State{DSN: must(mysql.ParseDSN("app:s3cret@tcp(db:3306)/")), Schema: "binlane", Retention: 2160 * time.Hour},
		Kafka: Kafka{
			Brokers: []string{"kafka:9092"}, Topic: "binlane.payouts", Group: "binlane.payouts",
			Partitions: 3, SessionTimeout: 10 * time.Second,
		},
		Executor: &Executor{
			HTTP: executor.Config{
				URL: "http://bank/{id}", Method: "POST", Fields: []string{"amount"}, Connections: 30,
				Outcomes: []executor.Rule{{Status: []int{200}, As: transfer.OutcomeSucceeded}},
			},
			Timeout: 20 * time.Second, MaxInFlight: 30, MaxAge: 24 * time.Hour,
		},
		Audit:  Audit{Every: time.Minute},
		Export: export.Settings{Timeout: 10 * time.Minute, RetryFor: 2 * time.Minute, HTTP: export.HTTP{Method: "PUT"}},
		Admin:  Admin{Listen: "127.0.0.1:7070"},
	}
}

func TestValues(t *testing.T) {
	const password = `p$a#s@s:"w'/${HOME} {id}`
	for name, text := range map[string]string{
		"PASSWORD": password, "SEVEN": "7", "YES": "true", "BROKERS": "a:1, [::1]:2", "URL": "https://bank/{user}", "FIELD": "memo",
	} {
		t.Setenv(name, text)
	}
	windows := strings.ReplaceAll(minimal, "\n", "\r\n")
	same := func(*Config) {}
	tests := []struct {
		name, text string
		change     func(*Config)
	}{
		{"defaults", minimal, same},
		{"CRLF", windows, same},
		{"CR", strings.ReplaceAll(minimal, "\n", "\r"), same},
		{"no-break space in a comment", "# a\u00a0b\n" + minimal, same},
		{"no-break space in the body", minimal + "  body: [a\u00a0b]", func(c *Config) {
			c.Executor.HTTP.Body = executor.Array{executor.String("a\u00a0b")}
		}},
		{"byte-order mark", "\ufeff" + windows, same},
		{"UTF-16 LE", must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)), same},
		{"UTF-16 BE", must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(windows)), same},
		{"document markers", "---\n" + minimal + "---\n", same},
		{"empty sections", minimal + "state:\nwriteback:\nschedule:\nadmin:\n", same},
		{"the broker's factor", inKafka("replication_factor: -1"), func(c *Config) { c.Kafka.ReplicationFactor = -1 }},
		{"no executor", minimal[:strings.Index(minimal, "executor:")], func(c *Config) { c.Executor = nil }},
		{"no fields", edit("[amount]", "[]"), func(c *Config) { c.Source.Fields, c.Executor.HTTP.Fields = []string{}, []string{} }},
		{"backticks", edit("bank.transfers", "'`a.b`.`c d`'"), func(c *Config) { c.Source.Schema, c.Source.Table = "a.b", "c d" }},
		{"the DSN's database", edit("/\n  table: bank.", "/shop\n  table: "), func(c *Config) {
			c.Source.Schema, c.Source.DSN.DBName, c.State.DSN.DBName = "shop", "shop", "shop"
		}},
		{"not octal", inSource("trigger: 010"), func(c *Config) { c.Source.Trigger = []string{"010"} }},
		{"a quoted negation", inSource(`where: "! deleted"`), func(c *Config) { c.Source.Where = must(source.ParseWhere("! deleted")) }},
		{"curly quotes inside straight ones", inSource(`trigger: "“A”"`), func(c *Config) { c.Source.Trigger = []string{"“A”"} }},
		{"not a boolean", inSource("trigger: NO"), func(c *Config) { c.Source.Trigger = []string{"NO"} }},
		{"decimal", inKafka("partitions: 010"), func(c *Config) { c.Kafka.Partitions = 10 }},
		{"no age limit", minimal + "  max_age: 0", func(c *Config) { c.Executor.MaxAge = 0 }},
		{"alias", inKafka("topic: &t pay\n  group: *t"), func(c *Config) { c.Kafka.Topic, c.Kafka.Group = "pay", "pay" }},
		{"escape", inSource("trigger: $A$$${SEVEN}$"), func(c *Config) { c.Source.Trigger = []string{"$A$${SEVEN}$"} }},
		{"password from the environment", edit("s3cret", "${PASSWORD}"), func(c *Config) {
			c.Source.DSN.Passwd, c.State.DSN.Passwd = password, password
		}},
		{"types from the environment", minimal + "  idempotent: ${YES}\n  timeout: ${SEVEN}s\n  rate: ${SEVEN}\n  max_in_flight: ${SEVEN}", func(c *Config) {
			c.Executor.Idempotent, c.Executor.Timeout, c.Executor.Rate = true, 7*time.Second, 7
			c.Executor.MaxInFlight, c.Executor.HTTP.Connections = 7, 7
		}},
		{"list item from the environment", edit("[amount]", `["${FIELD}"]`), func(c *Config) {
			c.Source.Fields[0], c.Executor.HTTP.Fields[0] = "memo", "memo"
		}},
		{"brokers from the environment", edit("[kafka:9092]", "${BROKERS}"), func(c *Config) { c.Kafka.Brokers = []string{"a:1", "[::1]:2"} }},
		{"URL from the environment", edit("http://bank/{id}", "${URL}"), func(c *Config) { c.Executor.HTTP.URL = "https://bank/{user}" }},
		{"header from the environment", minimal + "  headers:\n    A: ${PASSWORD}{id}", func(c *Config) {
			c.Executor.HTTP.Headers = map[string]string{"A": template.Escape(password) + "{id}"}
		}},
		{"conditions", minimal + `    - {status: [400, 409], json: {a.b: 0000, c: "0", d: True, e: ~, f: 1.10, g: ""}, as: rejected}`, func(c *Config) {
			c.Executor.HTTP.Outcomes = append(c.Executor.HTTP.Outcomes, executor.Rule{
				Status: []int{400, 409}, As: transfer.OutcomeRejected,
				JSON: map[string]string{"a.b": "0000", "c": "0", "d": "True", "e": "null", "f": "1.10", "g": ""},
			})
		}},
		{"source", inSource("columns: {id: no, user: who, status: state}\n  existing: exclude\n  on_gap: sweep"), func(c *Config) {
			c.Source.Columns, c.Source.Existing, c.Source.OnGap = Columns{ID: []string{"no"}, User: "who", Status: "state"}, "exclude", "sweep"
		}},
		{"lookup", withLookup, func(c *Config) {
			c.Executor.HTTP.Lookup = &executor.Lookup{URL: "http://bank/attempts/{key}", Outcomes: c.Executor.HTTP.Outcomes}
		}},
		{"lookup that settles, without headers", withLookup + "    headers: {}\n    settle_after: 48h\n  max_age: 0", func(c *Config) {
			c.Executor.HTTP.Lookup = &executor.Lookup{URL: "http://bank/attempts/{key}", Headers: map[string]string{}, Outcomes: c.Executor.HTTP.Outcomes}
			c.Executor.SettleAfter, c.Executor.MaxAge = 48*time.Hour, 0
		}},
		{"half the slots for a destination", withDestination + "  max_in_flight: 7", func(c *Config) {
			c.Source.Columns.Destination, c.Executor.PerDestination = "bank", 4
			c.Executor.MaxInFlight, c.Executor.HTTP.Connections = 7, 7
		}},
		{"all slots for a destination", withDestination + share + "30", func(c *Config) {
			c.Source.Columns.Destination, c.Executor.PerDestination = "bank", 30
		}},
		{"retention, audit and token", minimal + "state: {retention: 1h}\naudit: {every: 1s}\nadmin:\n  token: a$#@:${SEVEN}", func(c *Config) {
			c.State.Retention, c.Audit.Every, c.Admin.Token = time.Hour, time.Second, "a$#@:7"
		}},
		{"export", minimal + "export: {retry_for: 0, sftp: {key_file: /k, password: 'a$#@:${SEVEN}'}, http: {method: post, headers: {X-Key: '{${SEVEN}}', host: files}}}", func(c *Config) {
			c.Export.RetryFor, c.Export.SFTP = 0, export.SFTP{KeyFile: "/k", Password: "a$#@:7"}
			c.Export.HTTP = export.HTTP{Method: "POST", Headers: http.Header{"X-Key": {"{7}"}, "Host": {"files"}}}
		}},
		{"kinds to ignore", minimal + "audit: {ignore: [paid_row_gone, No_User]}", func(c *Config) { c.Audit.Ignore = []audit.Kind{audit.PaidRowGone, audit.NoUser} }},
		{"no pruning and no audit", minimal + "state: {retention: 0}\naudit: {every: 0}", func(c *Config) { c.State.Retention, c.Audit.Every = 0, 0 }},
		{"kafka", inKafka("replication_factor: 2\n  session_timeout: 1m"), func(c *Config) {
			c.Kafka.ReplicationFactor, c.Kafka.SessionTimeout = 2, time.Minute
		}},
		{"the other sections", minimal + `  method: put
state: {dsn: "me@unix(/run/mysql.sock)/", schema: lanes}
writeback: {claimed: PROCESSING, succeeded: DONE, rejected: FAILED}
schedule: {from: DELAY, due: execute_at, time_zone: Asia/Seoul}
admin: {listen: ":0"}
`, func(c *Config) {
			c.Executor.HTTP.Method = "PUT"
			c.State = State{DSN: must(mysql.ParseDSN("me@unix(/run/mysql.sock)/")), Schema: "lanes", Retention: 2160 * time.Hour}
			c.Writeback = &Writeback{Claimed: "PROCESSING", Succeeded: "DONE", Rejected: "FAILED"}
			c.Schedule = &Schedule{From: "DELAY", Due: "execute_at", TimeZone: must(time.LoadLocation("Asia/Seoul")), Every: time.Second}
			c.Admin.Listen = ":0"
		}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			got, err := load(t, test.text)
			if err != nil {
				t.Fatal(err)
			}
			want := defaults()
			test.change(want)
			if diff := cmp.Diff(want, got, byText); diff != "" {
				t.Error(diff)
			}
			if got.State.DSN == got.Source.DSN {
				t.Error("state and source share one DSN")
			}
		})
	}
}

func TestALookupThatNeverSettles(t *testing.T) {
	const notFound = "    - {status: 404, as: not_executed}\n"
	for text, want := range map[string]bool{
		minimal: false, withLookup: false, withLookup + notFound: true, withLookup + notFound + "    settle_after: 5m": false,
	} {
		if got := must(load(t, text)).Executor.NeverSettles(); got != want {
			t.Errorf("got %t for:\n%s", got, text)
		}
	}
}

func TestBodyAsStored(t *testing.T) {
	t.Setenv("TOKEN", `{id}"`)
	t.Setenv("SEVEN", "7")
	c, err := load(t, minimal+`  body:
    z: "{id|number}"
    typed: [1.50, 12345678901234567890123, True, null, ~, {}, [], {a: null}]
    text: [0000, "7", NO, 0x10, 1_000, 2026-03-01, !!str 1, ""]
    token: ${TOKEN} $${A} {user}
    seven: ${SEVEN}
`)
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"z":42,"typed":[1.50,12345678901234567890123,true,null,null,{},[],{"a":null}],` +
		`"text":["0000","7","NO","0x10","1_000","2026-03-01","1",""],` +
		"\"token\":\"\x00TOKEN\x00 ${A} 7\",\"seven\":\"\x00SEVEN\x00\"}"
	if got := bodyOf(t, c); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func bodyOf(t *testing.T, c *Config) string {
	t.Helper()
	e := must(executor.New(c.Executor.HTTP))
	defer e.Close()
	return string(must(e.Body(executor.Values{ID: "42", User: "7", Key: "k", Fields: []byte(`{"amount":"10500.00"}`)})))
}

func TestWhichFileIsRead(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"binlane", "variable", "flag"} {
		write(t, name+".yaml", edit("payouts", name))
	}
	for _, test := range []struct{ path, variable, want string }{
		{"", "", "binlane"},
		{"", "variable.yaml", "variable"},
		{"flag.yaml", "variable.yaml", "flag"},
	} {
		t.Setenv("BINLANE_CONFIG", test.variable)
		if got := must(Load(test.path)).Name; got != test.want {
			t.Errorf("%+v: read %s", test, got)
		}
	}
}

func TestUnreadableFile(t *testing.T) {
	directory := t.TempDir()
	write(t, filepath.Join(directory, "large"), minimal+"#"+strings.Repeat("x", sizeLimit))
	for name, want := range map[string]string{
		"missing": "the configuration file does not exist; create it with binlane init, or name another with --config FILE or BINLANE_CONFIG",
		"large":   "the file is over 1 MB",
		".":       "cannot read the configuration file: is a directory",
	} {
		path := filepath.Join(directory, name)
		if _, err := Load(path); err == nil || !strings.HasPrefix(err.Error(), path+": "+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
