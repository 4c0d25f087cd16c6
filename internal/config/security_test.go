package config

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"golang.org/x/text/encoding/unicode"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
)

// certified returns a load for a folder that has certificates, and is not the working directory.
func certified(t *testing.T) (dir string, load func(string) (*Config, error)) {
	authority := stacktest.Authority(t, "ca")
	client := stacktest.Issue(t, authority, stack.Subject{Name: "client"})
	dir = filepath.Dir(client.CertFile)
	both := string(must(os.ReadFile(client.CertFile))) + string(must(os.ReadFile(client.KeyFile)))
	windows := strings.ReplaceAll(both, "\n", "\r\n")
	for name, text := range map[string]string{
		"bom.pem": "\ufeff" + windows, "utf16.pem": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)),
		"ca.der":     string(authority.Leaf.Raw),
		"locked.key": string(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: []byte("s3cret")})),
		"old.key":    string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Headers: map[string]string{"Proc-Type": "4,ENCRYPTED"}, Bytes: []byte("s3cret")})),
	} {
		write(t, filepath.Join(dir, name), text)
	}
	return dir, func(text string) (*Config, error) {
		write(t, filepath.Join(dir, "binlane.yaml"), text)
		return Load(filepath.Join(dir, "binlane.yaml"))
	}
}

func describeTLS(config *tls.Config) string {
	if config == nil {
		return "plaintext"
	}
	text := "name=" + config.ServerName
	if config.InsecureSkipVerify {
		text = map[bool]string{true: "unverified", false: "any name"}[config.VerifyConnection == nil]
	}
	if config.RootCAs != nil {
		text += " own CA"
	}
	if client := connect.ClientCertificate(config); client != nil {
		text += " as " + client.Subject.CommonName
	}
	return text
}

func TestWhichTLSMySQLGets(t *testing.T) {
	dir, load := certified(t)
	const own, system = "name=db own CA", "name=db"
	for _, c := range []struct{ parameters, source, state, wantSource, wantState string }{
		{"", "", "", "plaintext", "plaintext"},
		{"?tls=true", "", "", system, system},
		{"?tls=skip-verify", "", "", "unverified", "unverified"},
		{"", "tls: {}", "", system, system},
		{"?tls=true", "tls: {ca_file: ca.pem}", "", own, own},
		{"", "tls: {ca_file: " + dir + "/ca.pem, server_name: x.test}", "", "name=x.test own CA", "name=x.test own CA"},
		{"", "tls: {ca_file: ca.pem, verify_name: false}", "", "any name own CA", "any name own CA"},
		{"", "tls: {cert_file: client.pem, key_file: client.key}", "tls: {ca_file: ca.pem}", "name=db as client", own},
		{"", "tls: {ca_file: bom.pem, cert_file: bom.pem, key_file: utf16.pem}", "", own + " as client", own + " as client"},
		{"", "tls: {ca_file: ca.pem}", "dsn: 'other@tcp(DB)/'", own, own},
		{"", "tls: {ca_file: ca.pem}", "dsn: 'other@tcp(db)/?tls=false'", own, "plaintext"},
		{"", "tls: {ca_file: ca.pem}", "dsn: 'other@tcp(far)/'", own, "plaintext"},
		{"", "", "dsn: 'other@tcp(far)/', tls: {}", "plaintext", "name=far"},
	} {
		text := strings.Replace(inSource(c.source), "3306)/", "3306)/"+c.parameters, 1) + "state: {" + c.state + "}"
		got, err := load(text)
		if err != nil {
			t.Fatalf("%+v: %v", c, err)
		}
		if source, state := describeTLS(got.Source.DSN.TLS), describeTLS(got.State.DSN.TLS); source != c.wantSource || state != c.wantState {
			t.Errorf("%+v: the source has %q, and the state %q", c, source, state)
		}
	}
}

func TestMistakesInSecurity(t *testing.T) {
	dir, load := certified(t)
	t.Setenv("KEY", "s3cret")
	sasl := func(password string) string {
		return inKafka("sasl:\n    mechanism: plain\n    username: u\n    password: " + password)
	}
	bearer := func(more string) string { return inKafka("sasl: {mechanism: oauthbearer, " + more + "}") }
	grant := func(more string) string {
		return bearer("oauth2: {client_id: a, client_secret: 's3cret', " + more + "}")
	}
	keyed := func(key string) string { return inKafka("tls: {cert_file: client.pem, key_file: " + key + "}") }
	parameter := func(text string) string { return strings.Replace(inSource("tls: {}"), "3306)/", "3306)/?"+text, 1) }
	https := strings.Replace(withLookup, "http:", "https:", 1)
	for text, want := range map[string]string{
		inSource("tls:"):                                      "6: source.tls: has no value; write {} for the system's",
		inKafka("tls: true"):                                  "8: kafka.tls: found a single value; write {}",
		inKafka("ca_file: ca.pem"):                            "8: kafka.ca_file: unknown key; the nearest valid key is kafka.tls.ca_file",
		inKafka("tls: {ca: ca.pem}"):                          "8: kafka.tls.ca: unknown key; the nearest valid key is kafka.tls.ca_file",
		inSource("tls: {ca_file: no.pem}"):                    `6: source.tls.ca_file: "no.pem" does not exist; correct the path`,
		inSource("tls: {ca_file: .}"):                         `6: source.tls.ca_file: "." cannot be read (is a directory); make`,
		inSource("tls: {ca_file: ca.der}"):                    `6: source.tls.ca_file: "ca.der" holds no certificate in PEM form`,
		inSource("tls: {cert_file: client.pem}"):              "6: source.tls.key_file: required, but not set",
		inSource("tls: {key_file: client.key}"):               "6: source.tls.cert_file: required, but not set",
		inSource("tls: {verify_name: false}"):                 "6: source.tls.verify_name: anyone with a public certificate",
		inSource("tls: {server_name: 'db:3306'}"):             `6: source.tls.server_name: "db:3306" is not a host's name`,
		inKafka("tls: {cert_file: ca.key, key_file: ca.pem}"): `8: kafka.tls.cert_file: "ca.key" holds no certificate`,
		keyed("locked.key"):                                   `8: kafka.tls.key_file: "locked.key" is encrypted`,
		keyed("old.key"):                                      `8: kafka.tls.key_file: "old.key" is encrypted`,
		keyed("client.pem"):                                   `8: kafka.tls.key_file: "client.pem" holds no private key`,
		keyed("ca.key"):                                       `8: kafka.tls.key_file: "ca.key" does not go with cert_file`,
		keyed(`"${KEY}"`):                                     "8: kafka.tls.key_file: the file does not exist",
		parameter("tls=false"):                                "6: source.tls: the DSN says otherwise, with tls=false",
		parameter("tls=skip-verify"):                          "6: source.tls: the DSN says otherwise",
		parameter("tls=preferred"):                            "3: source.dsn: tls=preferred and allowFallbackToPlaintext go on in plaintext",
		parameter("allowFallbackToPlaintext=true"):            "3: source.dsn: tls=preferred and",
		parameter("ssl-mode=REQUIRED"):                        "3: source.dsn: a parameter such as ssl-mode or useSSL is another driver's",
		parameter("TLS=true"):                                 "3: source.dsn: a parameter such as",
		minimal + "state: {dsn: 'a@unix(/s)/', tls: {}}":      "12: state.tls: a socket has no name",
		minimal + "  tls: {}":                                 "9: executor.url: executor.tls is set, but this URL would be called without TLS",
		https + "  tls: {}":                                   "13: executor.lookup.url: executor.tls is set",
		edit("{id}", "{id}?token=a{s3cret}"):                  "9: executor.url: unknown placeholder",
		edit("bank/", "app:s3cret@bank/"):                     "9: executor.url: a user and password in the URL are not sent",

		inKafka("sasl:"):                     "8: kafka.sasl: has no value",
		inKafka("sasl: {password: s3cret}"):  "8: kafka.sasl.mechanism: required, but not set",
		inKafka("sasl: {mechanism: gssapi}"): `8: kafka.sasl.mechanism: "gssapi" is not allowed; write plain, scram-sha-256, scram-sha-512 or oauthbearer`,
		sasl("#s3cret"):                      `11: kafka.sasl.password: required, but not set; add a secret such as "${KAFKA_PASSWORD}", in quotes`,
		sasl("&s3cret"):                      "11: kafka.sasl.password: required, but not set",
		sasl("&s3cret x"):                    `11: kafka.sasl.password: YAML takes a word that starts with "&" for an anchor`,
		sasl("a #s3cret"):                    `11: kafka.sasl.password: YAML takes what follows " #" for a comment`,
		sasl("@s3cret"):                      " not valid YAML (line 11: found character that cannot start any token)",
		sasl("a: s3cret"):                    " not valid YAML (line 11: mapping values are not allowed in this context)",
		sasl("s3cret:"):                      " not valid YAML (line 11: mapping values are not allowed in this context)",
		sasl("[s3cret]"):                     "11: kafka.sasl.password: found a list",
		sasl("'s3cret '"):                    "11: kafka.sasl.password: the value starts or ends with a space",

		bearer(""):                 "8: kafka.sasl.oauth2: required, but not set; add the keys token_url, client_id and client_secret, or else kafka.sasl.token_file",
		bearer("password: s3cret"): "8: kafka.sasl.password: the mechanism oauthbearer does not use this",
		inKafka("sasl: {mechanism: plain, token_file: t}"):       "8: kafka.sasl.token_file: the mechanism plain does not use this",
		bearer("token_file: t, oauth2: {}"):                      "8: kafka.sasl.token_file: kafka.sasl.oauth2 gives a token too",
		bearer("token_file: t, extensions: {pool_id: a}"):        "8: kafka.sasl.extensions.pool_id: an extension's name has only letters",
		grant("token_url: 'login/token'"):                        "8: kafka.sasl.oauth2.token_url: write a URL such as",
		grant("token_url: 'https://a:s3cret@login/'"):            "8: kafka.sasl.oauth2.token_url: write a URL such as",
		grant("token_url: 'http://login/', tls: {}"):             "8: kafka.sasl.oauth2.token_url: kafka.sasl.oauth2.tls has no effect",
		grant("token_url: 'https://login/', params: {scope: a}"): "8: kafka.sasl.oauth2.params.scope: this has a key of its own",

		inKafka("sasl: {password: a,s3cret}"):            "8: kafka.sasl.password: what follows the comma is not a valid key",
		minimal + "state: {dsn: a:b,s3cret@tcp(db)/}":    "12: state.dsn: what follows the comma",
		minimal + "admin: {token: a,s3cret: b}":          "12: admin.token: what follows the comma",
		minimal + "admin:\n  token: a #s3cret":           "13: admin.token: YAML takes what follows",
		minimal + "  headers:\n    A: Bearer #s3cret":    "13: executor.headers.A: YAML takes what follows",
		edit("app:s3cret", "app:a #s3cret"):              "3: source.dsn: YAML takes what follows",
		edit("s3cret@tcp(db:3306)/", "@/s3cret@tcp(db)"): "3: source.dsn: this is not a valid DSN",
	} {
		_, err := load(text)
		if message := fmt.Sprint(err); !strings.HasPrefix(message, filepath.Join(dir, "binlane.yaml")+":"+want) || strings.Contains(message, "s3cret") {
			t.Errorf("got  %s\nwant %s, and no secret", message, want)
		}
	}
}

func TestAPasswordIsReadAsItWasWritten(t *testing.T) {
	_, load := certified(t)
	for _, password := range []string{`a$b#c@d:e`, `$$HOME`, `a/b?c=d&e`, `a@tcp(x)/`, `0123`, `true`, `%41\n"`, `비밀 번호`, `a,b`} {
		t.Setenv("PASSWORD", password)
		for _, form := range []struct{ quote, text string }{{"", password}, {"'", password}, {"", "${PASSWORD}"}, {`"`, "${PASSWORD}"}} {
			if form.quote == "" && form.text[0] == '%' {
				continue // which is refused, with the advice to quote it
			}
			text := strings.Replace(inKafka("sasl:\n    mechanism: Scram-SHA-512\n    username: u\n    password: "+form.quote+form.text+form.quote+" # a comment"),
				"app:s3cret@tcp(db:3306)/", form.quote+"app:"+form.text+"@tcp(db:3306)/"+form.quote+" #a comment", 1)
			c, err := load("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"))
			if err != nil {
				t.Fatalf("%v in\n%s", err, text)
			}
			for _, dsn := range []*mysql.Config{c.Source.DSN, c.State.DSN} {
				if dsn.Passwd != password || dsn.Addr != "db:3306" || !reflect.DeepEqual(c.Kafka.Security.SASL, connect.SASL{Mechanism: "SCRAM-SHA-512", Username: "u", Password: password}) {
					t.Errorf("got %q and %+v from\n%s", dsn.Passwd, c.Kafka.Security.SASL, text)
				}
			}
		}
	}
}

func TestADraftKeepsItsTLS(t *testing.T) {
	dir, _ := certified(t)
	odd := filepath.Join(dir, "a #b, ${c}.pem")
	write(t, odd, string(must(os.ReadFile(filepath.Join(dir, "bom.pem")))))
	for want, settings := range map[string]connect.TLS{
		"name=127.0.0.1": {}, "any name own CA as client": {CAFile: odd, CertFile: odd, KeyFile: odd, AnyName: true}, "name=no": {ServerName: "no"},
	} {
		_, c, err := Draft{
			Name: "n", Schema: "s", Table: "t", Brokers: []string{"k:1"}, TLS: &settings,
			ID: NotedList{Values: []string{"id"}}, User: Noted{Value: "u"}, Status: Noted{Value: "s"}, Trigger: NotedList{Values: []string{"GO"}},
		}.Render()
		flagged, _, _, flagErr := ParseSource("--dsn", "/", "s.t", &settings)
		if err != nil || flagErr != nil || describeTLS(c.Source.DSN.TLS) != want || describeTLS(flagged.TLS) != want {
			t.Errorf("%+v is not %s: %v, %v", settings, want, err, flagErr)
		}
	}
}
