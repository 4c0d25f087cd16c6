package main

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/report/check"
)

// These hold the password that no log may. Kafka's would change under SASLprep.
const (
	mysqlSecret = password + `$x#@:/?&`
	kafkaSecret = password + `$x#@:=,²`
	bankToken   = password + "-token"
)

// fortress is a scene in which each server wants TLS and a client certificate, or SASL.
type fortress struct {
	*scene
	authority stack.Certificate
	broker    *stack.SecuredKafka
	admin     *connect.Kafka
	// front is the executor: the bank behind HTTPS.
	front    *httptest.Server
	requests atomic.Int32
	// trusted are the authorities of the clients that front lets in.
	trusted atomic.Pointer[stack.Certificate]
}

func newFortress(t *testing.T) *fortress {
	stacktest.SkipIfShort(t)
	f := &fortress{authority: stacktest.Authority(t, "ca")}
	server := stacktest.Issue(t, f.authority, stack.Subject{Name: "server", Hosts: []string{"127.0.0.1", "servers.test"}})
	stacktest.Issue(t, f.authority, stack.Subject{Name: "client"})
	stacktest.Issue(t, f.authority, stack.Subject{Name: "expired", Left: -time.Hour})
	stacktest.Issue(t, f.authority, stack.Subject{Name: "ending", Left: time.Hour})
	// It has the same name, so that a client cannot tell that its certificates are unwelcome.
	stranger := stacktest.Authority(t, "ca")
	stacktest.Issue(t, stranger, stack.Subject{Name: "client"})
	dir := filepath.Dir(server.CertFile)
	must(t, os.Symlink(filepath.Dir(stranger.CertFile), filepath.Join(dir, "other")))

	var err error
	f.broker, err = stack.StartSecuredKafka(t.Context(), stack.KafkaSecurity{Authority: f.authority, Server: server, User: "binlane", Password: kafkaSecret})
	must(t, err)
	t.Cleanup(func() { must(t, f.broker.Close()) })
	f.admin = connect.NewKafka([]string{f.broker.Addr()})
	t.Cleanup(f.admin.Close)

	mysql := stacktest.OwnMySQL(t, stack.MySQLOptions{Flags: []string{"--ssl-ca=" + f.authority.CertFile, "--ssl-cert=" + server.CertFile, "--ssl-key=" + server.KeyFile}})
	f.scene = newScene(t, setting{mysql: mysql, kafka: f.broker.Kafka, sections: []string{withMarks}})
	f.program.Config = filepath.Join(dir, "binlane.yaml") // which the relative paths start at
	f.program.Env = append(f.program.Env, "MYSQL_PASSWORD="+mysqlSecret, "KAFKA_PASSWORD="+kafkaSecret)
	// The test keeps its one connection from before.
	f.db.SetMaxOpenConns(1)
	f.exec("ALTER USER {name} IDENTIFIED BY '" + mysqlSecret + "' REQUIRE X509; SET GLOBAL require_secure_transport = ON")
	t.Cleanup(func() { _, _ = f.db.Exec("SET GLOBAL require_secure_transport = OFF") })

	bank := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: f.bank.Addr()})
	bank.Transport = &http.Transport{DisableKeepAlives: true}
	f.front = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.requests.Add(1) == 1 {
			http.Error(w, "slow down, "+r.Header.Get("Authorization"), http.StatusTooManyRequests)
			return
		}
		w.Header().Set("Connection", "close")
		bank.ServeHTTP(w, r)
	}))
	f.trusted.Store(&f.authority)
	f.front.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		return &tls.Config{Certificates: []tls.Certificate{server.Certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: f.trusted.Load().Pool()}, nil
	}}
	f.front.Config.ErrorLog = log.New(io.Discard, "", 0)
	f.front.StartTLS()
	t.Cleanup(f.front.Close)
	return f
}

const (
	trusting = "tls: {ca_file: ca.pem}"
	mutual   = "tls: {ca_file: ca.pem, cert_file: client.pem, key_file: client.key}"
)

// guard is how a configuration is secured. Empty parts are the ones that work.
type guard struct{ password, source, kafka, url, executor string }

func (f *fortress) guard(g guard) {
	text := fmt.Sprintf(`name: %[1]s
source:
  dsn: %[1]s:%[2]s@tcp(%[3]s)/
  table: %[1]s.transfers
  fields: [amount, account_no]
  %[4]s
state: {schema: %[1]s_state}
kafka:
  session_timeout: 2s
  %[5]s
executor:
  url: %[6]s/transfers/{id}/execute
  headers: {Authorization: Bearer %[7]s}
  outcomes: [{status: 200, json: {result: paid}, as: succeeded}, {status: 429, as: not_executed}]
  %[8]s
%[9]s
`, f.name, cmp.Or(g.password, "${MYSQL_PASSWORD}"), f.mysql.Addr(), cmp.Or(g.source, mutual), cmp.Or(g.kafka, listener(f.broker.SSL, mutual)),
		cmp.Or(g.url, f.front.URL), bankToken, cmp.Or(g.executor, mutual), withMarks)
	must(f.t, os.WriteFile(f.program.Config, []byte(strings.ReplaceAll(text, "\n", "\r\n")), 0o600))
}

func listener(address string, lines ...string) string {
	return strings.Join(append([]string{"brokers: " + address}, lines...), "\n  ")
}

func withSASL(mechanism, written string) string {
	return "sasl:\n    mechanism: " + mechanism + "\n    username: binlane\n    password: " + written
}

// findings runs check, and returns what it found under each name with the result.
func (f *fortress) findings(exit int, result check.Result) map[string]string {
	f.t.Helper()
	output := f.command(exit, "check", "--json").Output()
	if strings.Contains(output, password) {
		f.t.Errorf("a secret is in:\n%s", output)
	}
	found := map[string]string{}
	var report checkResult
	must(f.t, json.Unmarshal([]byte(output), &report))
	for _, finding := range report.Findings {
		if finding.Result == result {
			found[finding.Check] += finding.Found + ": " + finding.Fix + "\n"
		}
	}
	return found
}

// allow gives both principals the operations.
func (f *fortress) allow(kind kafka.ResourceType, operations ...kafka.ACLOperationType) {
	var entries []kafka.ACLEntry
	for _, principal := range []string{"User:CN=client", "User:binlane"} {
		for _, operation := range operations {
			entries = append(entries, kafka.ACLEntry{
				ResourceType: kind, ResourceName: "binlane." + f.name, ResourcePatternType: kafka.PatternTypeLiteral,
				Principal: principal, Host: "*", Operation: operation, PermissionType: kafka.ACLPermissionTypeAllow,
			})
		}
	}
	created, err := f.admin.Client.CreateACLs(f.t.Context(), &kafka.CreateACLsRequest{ACLs: entries})
	must(f.t, err)
	for _, err := range created.Errors {
		must(f.t, err)
	}
}

// The parts share their servers, and run in order.
func TestSecuredServers(t *testing.T) {
	t.Parallel()
	f := newFortress(t)
	f.initReachesMySQL()
	f.namesTheACLsThatItLacks()
	f.namesEachMistake()
	f.paysWithEachKindOfAccount()
	f.putsNothingInDoubtForACertificate()
}

func (f *fortress) initReachesMySQL() {
	dir := filepath.Dir(f.program.Config)
	dsn := f.name + ":" + mysqlSecret + "@tcp(" + f.mysql.Addr() + ")/"
	given := []string{"init", "--dsn", dsn, "--table", f.table, "--brokers", f.broker.Addr()}
	wantWords(f.t, f.command(exitUsage, "init", dsn).Log(), "after --dsn")
	wantWords(f.t, f.command(exitFailed, "init", "--dsn", f.mysql.DSN()+"?tls=false", "--table", f.table).Log(), "require_secure_transport", "remove tls=false")
	wantWords(f.t, f.command(exitFailed, given...).Log(), "REQUIRE X509", "add --tls, with a client certificate")
	said := f.command(0, append(given, "--ca-file", dir+"/ca.pem", "--cert-file", dir+"/client.pem", "--key-file", dir+"/client.key", "--server-name", "servers.test")...).Output()
	wantWords(f.t, said, "export MYSQL_DSN='"+f.name+":PASSWORD@tcp("+f.mysql.Addr()+")/'")
	f.program.Env = append(f.program.Env, "MYSQL_DSN="+dsn)
	wantWords(f.t, f.findings(exitFailed, check.OK)["connection"], "over TLS 1.3 with a verified certificate") // it lacks only the default state schema
}

func (f *fortress) namesTheACLsThatItLacks() {
	f.guard(guard{})
	wantWords(f.t, f.findings(exitFailed, check.Wrong)["acls"], "lacks WRITE, READ, CREATE on topic", "lacks READ on group", "'User:CN=client'")
	wantWords(f.t, f.command(exitFailed, "relay", "--listen", "127.0.0.1:0").Log(), "lacks WRITE, CREATE on topic")
	f.allow(kafka.ResourceTypeTopic, kafka.ACLOperationTypeCreate, kafka.ACLOperationTypeWrite, kafka.ACLOperationTypeRead)
	f.allow(kafka.ResourceTypeGroup, kafka.ACLOperationTypeRead)
	stacktest.Eventually(f.t, "the ACLs to count", func() bool { return f.watch(f.program.Start("check")).ExitCode() == 0 })
}

func (f *fortress) namesEachMistake() {
	const (
		wrongCA   = "tls: {ca_file: other/ca.pem, cert_file: client.pem, key_file: client.key}"
		wrongName = "tls: {ca_file: ca.pem, cert_file: client.pem, key_file: client.key, server_name: db.test}"
		expired   = "tls: {ca_file: ca.pem, cert_file: expired.pem, key_file: expired.key}"
		unwelcome = "tls: {ca_file: ca.pem, cert_file: other/client.pem, key_file: other/client.key}"
		none      = "# no tls"
	)
	b, right := f.broker, "${KAFKA_PASSWORD}"
	everywhere := func(section string) guard {
		return guard{source: section, kafka: listener(b.SSL, section), executor: section}
	}
	plain := func(tls, sasl string) guard { return guard{kafka: listener(b.SASLPlaintext, tls, sasl)} }
	// Each wants its words in the finding, with | between them.
	for _, c := range []struct {
		guard                  guard
		mysql, kafka, executor string
	}{
		{everywhere(wrongCA), "unknown authority|source.tls.ca_file", "unknown authority|kafka.tls.ca_file", "unknown authority|executor.tls.ca_file"},
		{everywhere(wrongName), "db.test|source.tls.server_name", "servers.test|kafka.tls.server_name", "executor.tls.server_name"},
		{everywhere(expired), "expired at|source.tls.cert_file", "expired at|kafka.tls.cert_file", "expired at|executor.tls.cert_file"},
		{everywhere(unwelcome), "client certificate|source.tls.cert_file", "client certificate|kafka.tls.cert_file", "client certificate|executor.tls.cert_file"},
		{everywhere(trusting), "REQUIRE X509, set source.tls.cert_file", "client certificate|kafka.tls.cert_file", "client certificate|executor.tls.cert_file"},
		{
			guard{source: none, kafka: listener(b.SSL), url: strings.Replace(f.front.URL, "https", "http", 1), executor: none},
			"add source.tls", "kafka.tls", "speaks TLS|write https:// in executor.url",
		},
		{
			guard{password: password, kafka: listener(b.Addr(), mutual), url: "https://" + f.bank.Addr()},
			"or its password|source.dsn", "kafka.tls", "does not look like a TLS handshake|write http:// in executor.url",
		},
		{guard: plain(trusting, withSASL("plain", right)), kafka: "kafka.tls"},
		{guard: plain(none, none), kafka: "kafka.sasl"},
		{guard: plain(none, withSASL("plain", password)), kafka: "Authentication Failed|kafka.sasl.password"},
		{guard: guard{kafka: listener(b.SASLSSL, trusting, withSASL("scram-sha-512", password))}, kafka: "Authentication Failed|kafka.sasl.password"},
		{guard: plain(none, withSASL("scram-sha-512", right)), kafka: "Unsupported SASL Mechanism|kafka.sasl.mechanism"},
		{guard: guard{kafka: listener(b.SSL, mutual, withSASL("plain", right))}, kafka: "Illegal SASL State|remove kafka.sasl"},
	} {
		f.guard(c.guard)
		found := f.findings(exitFailed, check.Wrong)
		for name, words := range map[string]string{"connection": c.mysql, "kafka": c.kafka, "executor_tls": c.executor} {
			wantWords(f.t, found[name], strings.Split(words, "|")...)
			if words == "" && found[name] != "" {
				f.t.Errorf("%s is wrong: %s", name, found[name])
			}
		}
	}
	// Most of these look like outages to the libraries, which a start would wait out.
	for words, g := range map[string]guard{
		"source.tls.cert_file": {source: unwelcome}, "kafka.tls.cert_file": {kafka: listener(b.SSL, unwelcome)},
		"kafka.sasl.password": plain(none, withSASL("scram-sha-256", password)),
	} {
		f.guard(g)
		wantWords(f.t, f.command(exitFailed, "run", "--listen", "127.0.0.1:0").Log(), words)
	}
	// These listeners only hang up, as a proxy does whose broker is down.
	for _, g := range []guard{{kafka: listener(b.SSL)}, plain(trusting, withSASL("plain", right)), plain(none, none)} {
		const keys = "make kafka.tls and kafka.sasl fit the listener"
		f.guard(g)
		waiting := f.launch("run")
		f.awaitLog(waiting, keys)
		f.awaitNotReady(waiting, keys)
		f.stop(waiting)
	}
	f.guard(guard{source: wrongCA})
	wantWords(f.t, f.command(exitFailed, "list").Log(), "source.tls.ca_file")
	if count := f.requests.Load(); count != 0 {
		f.t.Errorf("the executor had %d requests", count)
	}
}

func (f *fortress) paysWithEachKindOfAccount() {
	b := f.broker
	for _, g := range []guard{
		{},
		{password: mysqlSecret, kafka: listener(b.SASLSSL, trusting, withSASL("SCRAM-SHA-512", kafkaSecret))},
	} {
		f.guard(g)
		p := f.serve("run")
		f.drain(1, 2, 3)
		f.stop(p)
	}
	stored := f.wholeState()
	if want := "slow down, Bearer " + strings.Repeat("*", len(bankToken)) + "\n"; !strings.Contains(stored, want) || strings.Contains(stored, bankToken) {
		f.t.Errorf("the state has the token, or lacks the answer %q:\n%q", want, stored)
	}

	f.guard(guard{kafka: listener(b.SASLPlaintext, withSASL("scram-sha-256", "'"+kafkaSecret+"'"))})
	f.command(0, "sweep")
	f.guard(guard{kafka: listener(b.SASLPlaintext, withSASL("plain", "${KAFKA_PASSWORD}")), executor: strings.ReplaceAll(mutual, "client", "ending")})
	advice := f.findings(0, check.Advice)
	wantWords(f.t, advice["sasl"]+advice["tls"], "PLAIN without TLS", "executor.tls.cert_file expires at")

	// An account without ACLs must not be told that the topic is gone.
	stacktest.Issue(f.t, f.authority, stack.Subject{Name: "nobody"})
	f.guard(guard{kafka: listener(b.SSL, strings.ReplaceAll(mutual, "client", "nobody"))})
	wantWords(f.t, f.command(exitFailed, "sweep").Log(), "may not see topic")
}

func (f *fortress) putsNothingInDoubtForACertificate() {
	renew := func(authority stack.Certificate) {
		issued := stacktest.Issue(f.t, authority, stack.Subject{Name: "next"})
		dir := filepath.Dir(f.program.Config)
		must(f.t, os.Rename(issued.CertFile, dir+"/caller.pem"))
		must(f.t, os.Rename(issued.KeyFile, dir+"/caller.key"))
		f.trusted.Store(&authority)
	}
	renew(stacktest.Authority(f.t, "first"))
	f.trusted.Store(&f.authority)
	f.guard(guard{executor: strings.ReplaceAll(mutual, "client", "caller")})
	wantWords(f.t, f.command(exitFailed, "run", "--listen", "127.0.0.1:0").Log(), "executor.tls.cert_file")
	renew(f.authority)
	p := f.serve("run")
	f.drain(1)

	second := stacktest.Authority(f.t, "second")
	f.trusted.Store(&second)
	f.book("PREPARATION", spread(20, 20)...)
	f.awaitLog(p, "calls are paused")
	renew(second)
	f.awaitPaid() // which one call in doubt would prevent
}
