package config

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func TestMistakes(t *testing.T) {
	t.Setenv("SECRET", "s3cret")
	t.Setenv("SECRET_LINE", "s3cret\n")
	t.Setenv("SECRET_URL", "http://bank/{s3cret}")
	t.Setenv("EMPTY", "")
	const dsn = "app:s3cret@tcp(db:3306)/"
	const noBreak = ": found a no-break or invisible space (U+00A0), as in text copied from a web page; type the line again"
	const schedule = "schedule: {from: DELAY, due: at}\n"
	misindented := edit("  fields", " fields")
	wantMistakes(t, []mistake{
		{"empty", "", "1: the file is empty; it needs"},
		{"only comments", "# later\n", "1: the file is empty"},
		{"not a mapping", dsn, `1: found a single value; write "key: value" pairs`},
		{"second document", minimal + "---\nname: b\n", "12: a second YAML document starts here; remove"},
		{"tab", edit("  table", "\ttable"), " not valid YAML (line 3: found a tab character that violates indentation)"},
		{"first tab", edit("  dsn", "\tdsn"), " not valid YAML (line 3: found character that cannot start any token)"},
		{"indentation", misindented, " not valid YAML (line 4: did not find expected key)"},
		{"indentation in UTF-16", must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(misindented)), " not valid YAML (line 4: did not find expected key)"},
		{"open quote", edit("bank.transfers", `"bank.transfers`), " not valid YAML (line 4: found unexpected end of stream)"},
		{"backslash", edit(dsn, `"app:\s3cret@/"`), " not valid YAML (line 3: found unknown escape character)"},
		{"legacy encoding", inSource("trigger: \xc1\xd8\xba\xf1"), " not valid YAML (invalid trailing UTF-8 octet)"},
		{"bare variable in a list", edit("kafka:9092", "${SECRET}"), " not valid YAML (line 6: did not find expected ',' or ']')"},
		{"secret as an alias", edit(dsn, "*s3cret"), " not valid YAML (an alias has no anchor)"},
		{"secret as a tag", edit(dsn, "!s3cret"), "3: source.dsn: YAML tags are not supported; quote"},
		{"secret as a key", minimal + "state: {schema: a, dsn:app:s3cret@/}", "12: state.dsn...: unknown key; the nearest valid key is state.dsn"},
		{"merge key", minimal + "admin: {<<: {listen: ':1'}}", `12: admin: a key must be plain text, and "<<" is not supported`},
		{"repeated key", inSource("table: bank.other"), "6: source.table: the key is already set on line 4; keep one"},

		{"code fence", "```yaml\n" + minimal + "```\n", "1: this is a Markdown code fence, not YAML; remove"},
		{"closing code fence", minimal + "```\n", "12: this is a Markdown code fence"},
		{"no-break space after a colon", edit("name: ", "name:\u00a0"), "1" + noBreak},
		{"no-break space in a section's only pair", minimal + "state:\n  schema:\u00a0a", "12: state" + noBreak},
		{"no-break indentation", edit("  table", "\u00a0\u00a0table"), "4" + noBreak},
		{"no-break space in a header", minimal + "  headers: {A: Bearer\u00a0s3cret}", "12: executor.headers.A" + noBreak},
		{"no-break space in a status", inSource("trigger: TO\u00a0PAY"), "6: source.trigger" + noBreak},
		{"no-break space in a condition's path", edit("as:", "json: {\u00a0code: 1}, as:"), "11: executor.outcomes[0].json...." + noBreak},
		{"zero-width space", inSource("trigger: READY\u200b"), "6: source.trigger: found a no-break or invisible space (U+200B)"},
		{"direction mark", inSource("trigger: READY\u200e"), "6: source.trigger: found a no-break or invisible space (U+200E)"},
		{"curly quotes", inSource("trigger: “READY”"), "6: source.trigger: the value starts with a curly quotation mark"},
		{"curly quotes in a condition", edit("as:", "json: {code: ‘0000’}, as:"), "11: executor.outcomes[0].json.code: the value starts with a curly"},
		{"decomposed status", inSource("trigger: PRE\u0302T"), "6: source.trigger: a letter is written in several parts"},
		{"decomposed where", inSource("where: kind <> 'cafe\u0301'"), "6: source.where: a letter is written in several parts"},
		{"a lone negation", inSource("where: ! deleted"), "6: source.where: YAML tags are not supported; quote"},
		{"a lone negation after wide letters", edit("[amount]", "[금액, ! a]"), "5: source.fields[1]: YAML tags are not supported"},
		{"a lone negation in UTF-16", must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(inSource("where: ! deleted"), "\n", "\r"))), "6: source.where: YAML tags"},
		{"a byte-order mark is not the cause", "\ufeff" + misindented, " not valid YAML"},
		{"no-break space in a comment is not the cause", "# a\u00a0b\n" + misindented, " not valid YAML (line 1: did not find expected key)"},

		{"typo", minimal + "  max_inflight: 3", "12: executor.max_inflight: unknown key; the nearest valid key is executor.max_in_flight"},
		{"typo in a required key", edit("table", "tabel"), "4: source.tabel: unknown key; the nearest valid key is source.table"},
		{"typo in a rule", edit("as:", "is:"), "11: executor.outcomes[0].is: unknown key; the nearest valid key is executor.outcomes[].as"},
		{"wrong level", minimal + "timeout: 3s", "12: timeout: unknown key; the nearest valid key is executor.timeout, so check its place"},

		{"no name", edit("name: payouts\n", ""), "1: name: required, but not set; add a name"},
		{"no DSN", edit("  dsn: "+dsn+"\n", ""), "2: source.dsn: required, but not set; add a DSN"},
		{"no fields", edit(" [amount]", ""), "5: source.fields: required, but not set"},
		{"no Kafka", edit("kafka:\n  brokers: [kafka:9092]\n", ""), "1: kafka: required, but not set"},
		{"no URL", edit("  url: http://bank/{id}\n", ""), "8: executor.url: required, but not set"},
		{"no due column", minimal + "schedule: {from: DELAY}", "12: schedule.due: required, but not set"},
		{"no value", inSource("trigger:"), "6: source.trigger: has no value; write a value of the status column"},
		{"list for a value", inSource("on_gap: [A, B]"), "6: source.on_gap: found a list"},
		{"value for a list", edit("[amount]", "amount"), "5: source.fields: found a single value; write a list"},
		{"value for a section", minimal + "state: " + dsn, "12: state: found a single value"},

		{"unset variable", edit(dsn, "${BINLANE_TEST_UNSET}"), "3: source.dsn: the environment variable BINLANE_TEST_UNSET is not set; set it"},
		{"empty variable", edit(dsn, "${EMPTY}"), "3: source.dsn: the value from the environment is empty"},
		{"shell default", edit(dsn, "${DSN:-s3cret}"), `3: source.dsn: a "${" does not start a variable`},
		{"variable with a line break", edit(dsn, "${SECRET_LINE}"), "3: source.dsn: the value holds a line break or another control character; remove it, here or from the environment variable"},
		{"variable of the wrong type", minimal + "  timeout: ${SECRET}", "12: executor.timeout: the value from the environment is not a duration"},
		{"placeholder from a variable", edit("http://bank/{id}", "${SECRET_URL}"), "9: executor.url: unknown placeholder"},

		{"name", edit("payouts", "pay:outs"), `1: name: "pay:outs" is not a valid name; it goes into topic names`},
		{"long name", edit("payouts", strings.Repeat("a", 65)), `1: name: "aaaa`},
		{"URL as DSN", edit(dsn, "mysql://app:s3cret@db:3306/bank"), "3: source.dsn: this is a URL, not a DSN; write it as user:password@tcp("},
		{"DSN without tcp", edit(dsn, "app:s3cret@db:3306/bank"), "3: source.dsn: this is not a valid DSN; write it as"},
		{"DSN split at the password", edit(dsn, "app:s3cret/x@tcp(db)"), "3: source.dsn: this is not a valid DSN"},
		{"DSN parameter", edit(dsn, dsn+"?tls=s3cret"), `3: source.dsn: a parameter after the "?" is not valid`},
		{"DSN parameter that panics", edit(dsn, dsn+"?strict=true"), `3: source.dsn: a parameter after the "?" is not valid`},
		{"no schema", edit("bank.transfers", "transfers"), `4: source.table: "transfers" has no schema, and source.dsn names no database; write schema.table`},
		{"three-part table", edit("bank.transfers", "a.b.c"), `4: source.table: "a.b.c" is not a table's name`},
		{"repeated field", edit(" [amount]", "\n  - amount\n  - Amount"), `7: source.fields[1]: "Amount" is listed twice`},
		{"one column twice", inSource("columns: {user: status}"), "6: source.columns: the status column is also the id or the user column"},
		{"choice", inSource("on_gap: skip"), `6: source.on_gap: "skip" is not allowed; write halt or sweep`},
		{"broker without port", edit("kafka:9092", "kafka"), `7: kafka.brokers[0]: "kafka" has no valid port; write host:port`},
		{"broker with scheme", edit("kafka:9092", "PLAINTEXT://kafka:9092"), `7: kafka.brokers[0]: "PLAINTEXT://kafka:9092" has a scheme; write only host:port`},
		{"broker with password", edit("kafka:9092", "kafka://a:s3cret@kafka:9092"), "7: kafka.brokers[0]: the value has a scheme"},
		{"broker without host", edit("kafka:9092", "':9092'"), `7: kafka.brokers[0]: ":9092" has no host`},
		{"no brokers", edit("kafka:9092", ""), "7: kafka.brokers: the list is empty"},
		{"topic", inKafka("topic: a/b"), `8: kafka.topic: "a/b" is not a valid name`},
		{"dot topic", inKafka("topic: .."), "8: kafka.topic: Kafka does not allow this name"},
		{"partitions", inKafka("partitions: 0"), `8: kafka.partitions: "0" is not allowed; write a whole number from 1 to 10000`},
		{"factor", inKafka("replication_factor: 0"), `8: kafka.replication_factor: "0" is not allowed`},
		{"fraction", minimal + "  max_in_flight: 1.5", `12: executor.max_in_flight: "1.5" is not allowed; write a whole number`},
		{"no unit", minimal + "  timeout: 20", `12: executor.timeout: "20" has no unit; write a duration such as`},
		{"zero timeout", minimal + "  timeout: 0", `12: executor.timeout: "0" is out of range; write 1ms to 1h`},
		{"days", minimal + "  max_age: 1d", `12: executor.max_age: "1d" is not a duration; write a duration such as 500ms, 20s, 5m or 24h (the largest unit is h)`},
		{"negative age", minimal + "  max_age: -1h", `12: executor.max_age: "-1h" is out of range`},
		{"negative rate", minimal + "  rate: -1", `12: executor.rate: "-1" is not allowed; write calls a second`},
		{"rate not a number", minimal + "  rate: NaN", `12: executor.rate: "NaN" is not allowed`},
		{"boolean", minimal + "  idempotent: yes", `12: executor.idempotent: "yes" is not allowed; write true or false`},
		{"listen", minimal + "admin: {listen: 7070}", `12: admin.listen: "7070" is not an address; write host:port`},
		{"token with a space", minimal + "admin: {token: a s3cret}", "12: admin.token: it goes into a header, so"},
		{"long token", minimal + "admin: {token: " + strings.Repeat("s3cret", 86) + "}", "12: admin.token: it goes into a header"},
		{"empty token", minimal + `admin: {token: "${EMPTY}"}`, "12: admin.token: the value from the environment is empty"},
		{"retention in days", minimal + "state: {retention: 90d}", `12: state.retention: "90d" is not a duration`},
		{"negative retention", minimal + "state: {retention: -1h}", `12: state.retention: "-1h" is out of range; write a positive duration, or 0`},
		{"audit too often", minimal + "audit: {every: 999ms}", `12: audit.every: "999ms" is out of range; write 1s to 24h, or 0 for never`},
		{"an upload's header cut at a comma", minimal + "export: {http: {headers: {A: b,s3cret}}}", "12: export.http.headers: a header has no value"},
		{"a line break in an upload's header", minimal + "export: {http: {headers: {A: '${SECRET_LINE}'}}}", "12: export.http.headers.A: the value holds a line break"},
		{"no such kind", minimal + "audit: {ignore: [gone]}", `12: audit.ignore[0]: "gone" is not allowed; write never_seen, no_user,`},
		{"audit too seldom", minimal + "audit: {every: 25h}", `12: audit.every: "25h" is out of range`},
		{"zone", minimal + "schedule: {from: A, due: b, time_zone: KST}", `12: schedule.time_zone: "KST" is not a known time zone; write an IANA name`},
		{"local zone", minimal + "schedule: {from: A, due: b, time_zone: Local}", `12: schedule.time_zone: "Local" is not a known time zone`},

		{"bare placeholder", minimal + "  body:\n    no: {id}", `13: executor.body.no: YAML reads unquoted braces as a mapping; put a placeholder in quotes`},
		{"bare placeholder in a header", minimal + "  headers: {A: {key}}", "12: executor.headers.A: YAML reads unquoted braces"},
		{"unknown field", minimal + "  body:\n    a:\n    - 1\n    - '{fields.memo}'", `15: executor.body.a[1]: "{fields.memo}": the field is not in source.fields or source.computed; add it`},
		{"body as text", minimal + `  body: '{"a": "s3cret"}'`, "12: executor.body: this is text, not JSON structure"},
		{"empty body", minimal + "  body:", "12: executor.body: has no value"},
		{"empty member", minimal + "  body:\n    a:", "13: executor.body.a: has no value"},
		{"placeholder as a name", minimal + `  body: {"a{id}": 1}`, "12: executor.body.a...: a name in the body cannot hold a placeholder"},
		{"placeholder as host", edit("bank/{id}", "{user}/s3cret"), "9: executor.url: a placeholder may not stand in the host"},
		{"braces in a header", minimal + "  headers:\n    A: x{s3cret}", "13: executor.headers.A: unknown placeholder"},
		{"line break in a header", minimal + "  headers:\n    A: ${SECRET_LINE}", "13: executor.headers.A: the value holds a line break"},
		{"comma in a header", minimal + "  headers: {A: x,s3cret}", "12: executor.headers: a header has no value"},
		{"own key", minimal + "  headers:\n    Idempotency-Key: s3cret", "13: executor.headers.Idempotency-Key: binlane sets this header"},
		{"no success", edit("succeeded", "rejected"), "10: executor.outcomes: no rule says which answer means paid; add one"},
		{"no status", minimal + "    - {as: rejected}", "12: executor.outcomes[1].status: required, but not set; add an HTTP status"},
		{"empty status", minimal + "    - {status: [], as: rejected}", "12: executor.outcomes[1]: the rule has no status"},
		{"status class", edit("200", "2xx"), `11: executor.outcomes[0].status: "2xx" is not allowed; write a whole number from 200 to 599`},
		{"outcome", edit("succeeded", "paid"), `11: executor.outcomes[0].as: "paid" is not allowed; write succeeded, accepted, rejected, deferred or not_executed`},
		{"empty conditions", edit("as:", "json: , as:"), "11: executor.outcomes[0].json: has no conditions"},
		{"nested conditions", edit("as:", "json: {a: {b: 1}}, as:"), "11: executor.outcomes[0].json.a: found a mapping; write one expected value under a dotted path"},
		{"overruled", minimal + "    - {status: 200, json: {a: 1}, as: rejected}", "12: executor.outcomes[1]: this rule can never match"},

		{"empty lookup", minimal + "  lookup: {}", "12: executor.lookup.url: required, but not set"},
		{"lookup of nothing", strings.Replace(withLookup, "{key}", "{user}", 1), "13: executor.lookup.url: the lookup does not say which call"},
		{"lookup that pays", strings.Replace(withLookup, "attempts/{key}", "{id}", 1) + "  method: get", "13: executor.lookup.url: this is the request that executes"},
		{"typo in a lookup's rule", withLookup + "    - {status: 404, is: rejected}", "16: executor.lookup.outcomes[1].is: unknown key; the nearest valid key is executor.lookup.outcomes[].as"},
		{"braces in a lookup's header", withLookup + "    headers:\n      A: x{s3cret}", "17: executor.lookup.headers.A: unknown placeholder"},
		{"key in a lookup", withLookup + "    headers: {idempotency-key: '{key}'}", "16: executor.lookup.headers.idempotency-key: a lookup never carries"},
		{"settled at once", withLookup + "    settle_after: 0", `16: executor.lookup.settle_after: "0" is out of range; write a positive`},
		{"settled too late", withLookup + "    settle_after: 40s\n  max_age: 1m", `16: executor.lookup.settle_after: with executor.timeout, "40s" reaches executor.max_age`},
		{"misplaced settle_after", withLookup + "  settle_after: 5m", "16: executor.settle_after: unknown key; the nearest valid key is executor.lookup.settle_after"},
		{"status as destination", inSource("columns: {destination: Status}"), "6: source.columns.destination: this is the status column"},
		{"share without destinations", minimal + share + "3", "12: executor.max_in_flight_per_destination: transfers have no destination"},
		{"share above the whole", withDestination + share + "31", `13: executor.max_in_flight_per_destination: "31" is not allowed; write a whole number from 1 to 30`},

		{"empty writeback", minimal + "writeback: {}", "12: writeback: no status is set"},
		{"writeback is the trigger", minimal + "writeback: {rejected: preparation}", `12: writeback.rejected: "preparation" is also source.trigger, so`},
		{"writeback is the trigger's number", inSource("trigger: 010") + "writeback: {succeeded: 10}", `13: writeback.succeeded: "10" is also source.trigger`},
		{"no claim", minimal + "writeback: {succeeded: A, rejected: B}", "12: writeback.claimed: required, but not set, so a transfer that is cancelled"},
		{"a claim and none", minimal + "writeback: {claimed: C, without_claim: true, succeeded: A, rejected: B}", "12: writeback.without_claim: writeback.claimed is set too"},
		{"status as version", inSource("columns: {version: Status}"), "6: source.columns.version: this column has another part already"},
		{"where with the time", inSource("where: due < now()"), "6: source.where: NOW() may depend on the time"},
		{"empty where", inSource(`where: " "`), "6: source.where: the value is empty"},
		{"claimed alone", minimal + "writeback: {claimed: A, succeeded: B}", "12: writeback.claimed: a row would stay in this status after its call; set both"},
		{"claimed is succeeded", minimal + "writeback: {claimed: A, succeeded: A, rejected: B}", `12: writeback.claimed: "A" is also writeback.succeeded`},
		{"claimed is rejected", minimal + "writeback: {claimed: B, succeeded: A, rejected: B}", `12: writeback.claimed: "B" is also writeback.rejected`},
		{"claimed is booked", minimal + schedule + "writeback: {claimed: DELAY, succeeded: A, rejected: B}", `13: writeback.claimed: "DELAY" is also schedule.from`},
		{"rejected is booked", minimal + schedule + "writeback: {rejected: DELAY}", `13: writeback.rejected: "DELAY" is also schedule.from`},
		{"booked is the trigger", minimal + "schedule: {from: PREPARATION, due: at}", `12: schedule.from: "PREPARATION" is also source.trigger`},
	})
}

func TestEverySectionHasTheSameHeaderPolicy(t *testing.T) {
	for header, want := range map[string]string{
		"Host: a/b": "this is not a fixed host name", "Connection: upgrade": "binlane manages its connections",
		"Idempotency-Key: s3cret": "binlane sets this header", "Content-Length: 1": "this header changes", "Expect: x": "this header changes",
	} {
		name, _, _ := strings.Cut(header, ":")
		want = ".headers." + name + ": " + want
		wantMistakes(t, []mistake{
			{"executor", minimal + "  headers: {" + header + "}", "12: executor" + want},
			{"target", aService + "      headers: {" + header + "}", "12: feeds[0].targets[0].http" + want},
			{"export", minimal + "export: {http: {headers: {" + header + "}}}", "12: export.http" + want},
		})
	}
}

// mistake wants the start of the message, after the file's name.
type mistake struct{ name, text, want string }

func wantMistakes(t *testing.T, tests []mistake) {
	t.Helper()
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			_, err := load(t, test.text)
			if err == nil {
				t.Fatalf("no error, want %s", test.want)
			}
			message := err.Error()
			if !strings.HasPrefix(message, "binlane.yaml:"+test.want) {
				t.Errorf("got  %s\nwant binlane.yaml:%s", message, test.want)
			}
			if strings.Contains(message, "s3cret") || strings.Contains(message, "\n") || !strings.Contains(message, "; ") {
				t.Errorf("want one line with a fix and no secret, got %s", message)
			}
		})
	}
}

func TestDamagedFileLoadsOrGivesOneLine(t *testing.T) {
	t.Chdir(t.TempDir())
	whole := minimal + "  headers: {A: b}\n  body: {a: [1, '{id}']}\nwriteback: {without_claim: true, succeeded: A}\nschedule: {from: B, due: c}\n" + contractRoutes
	t.Setenv("REPORTS_DSN", reportsDSN)
	damage := rapid.SampledFrom([]string{"", "\n", " ", "\t", ": ", "- ", "{", "}", "[", "]", "\"", "~", "#", "&a ", "*a", "? ", "${", `"\n"`, "\xff"})
	rapid.Check(t, func(r *rapid.T) {
		text := whole
		for range rapid.IntRange(1, 3).Draw(r, "edits") {
			start := rapid.IntRange(0, len(text)).Draw(r, "start")
			end := min(start+rapid.IntRange(0, 12).Draw(r, "length"), len(text))
			text = text[:start] + damage.Draw(r, "damage") + text[end:]
		}
		write(t, "binlane.yaml", text)
		c, err := Load("binlane.yaml")
		if err == nil && (c.Source.DSN == nil || !c.HasTransfers() && len(c.Feeds)+len(c.Outboxes) == 0 || len(c.Kafka.Brokers) == 0) {
			r.Fatalf("loaded without required values:\n%s", text)
		}
		if err != nil && (!strings.HasPrefix(err.Error(), "binlane.yaml:") || strings.Contains(err.Error(), "\n")) {
			r.Fatalf("%v\nfor:\n%s", err, text)
		}
	})
}
