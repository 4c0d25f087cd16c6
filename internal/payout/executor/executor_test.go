package executor

import (
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/binlane/binlane/internal/payout/template"
	"github.com/binlane/binlane/internal/platform/httpclient"
)

func TestBody(t *testing.T) {
	tests := []struct {
		name    string
		body    Node
		x, want string
	}{
		{"default", nil, `"10500.00"`, `{"transfer_id":"42","user_id":"7","fields":{"x":"10500.00"}}`},
		{
			"order and nesting",
			Object{{"z", String("{id|number}")}, {`a"`, Array{String("{user}"), Literal("1.50"), Literal("null"), Object{}, Array{}}}, {"k", String("{key}")}},
			`1`, `{"z":42,"a\"":["7",1.50,null,{},[]],"k":"payouts:42:1"}`,
		},
		{"text keeps its form", Array{String("{fields.x}")}, `"007"`, `["007"]`},
		{"a number keeps its form", Array{String("{fields.x}")}, `1.10`, `[1.10]`},
		{"NULL", Array{String("{fields.x}"), String("{fields.x|number}")}, `null`, `[null,null]`},
		{"a document", Array{String("{fields.x}")}, `{"b": [1, 2], "a": "<"}`, `[{"b":[1,2],"a":"<"}]`},
		{"a document as the whole body", String("{fields.x}"), `{"a": 1}`, `{"a":1}`},
		{"exact digits", Array{String("{fields.x|number}")}, `"-18446744073709551615.10"`, `[-18446744073709551615.10]`},
		{"inside text", Array{String("<{id}> {fields.x}")}, `"\"a\\\n이"`, `["<42> \"a\\\n이"]`},
		{"a number inside text", Array{String("{fields.x} won")}, `1.10`, `["1.10 won"]`},
		{"a row is not a template", Array{String("{fields.x}"), String("-{fields.x}")}, `"{key}"`, `["{key}","-{key}"]`},
		{"literal braces", Array{String("{{}{id}}"), String(template.Escape("{id}{{}"))}, `1`, `["{42}","{id}{{}"]`},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			got, err := build(t, Config{Body: test.body}).Body(withX(test.x))
			if err != nil || string(got) != test.want {
				t.Errorf("got %s, %v; want %s", got, err, test.want)
			}
		})
	}
}

func TestBodyRefusesValuesThatDoNotFit(t *testing.T) {
	inPath := Config{URL: "http://127.0.0.1:1/a/{fields.x}/b"}
	inQuery := Config{URL: "http://127.0.0.1:1/?a={fields.x}"}
	inHeader := Config{Headers: map[string]string{"X-Memo": "{fields.x}"}}
	asNumber := Config{Body: Array{String("{fields.x|number}")}}
	const notNumber = "cannot build the body: {fields.x|number} is not a number that JSON can hold"
	const dots = "cannot build the URL: {fields.x} holds a dot segment, which would change the path"
	tests := []struct {
		config Config
		values Values
		want   string
	}{
		{inPath, withX(`null`), "cannot build the URL: {fields.x} is NULL"},
		{inPath, withX(`""`), "cannot build the URL: {fields.x} is empty, which would change the path"},
		{inPath, withX(`"."`), dots},
		{inPath, withX(`".."`), dots},
		{inPath, withX(`"../refund"`), dots},
		{inQuery, withX(`null`), "cannot build the URL: {fields.x} is NULL"},
		{inHeader, withX(`null`), "cannot build the X-Memo header: {fields.x} is NULL"},
		{inHeader, withX(`"a\r\nB: c"`), "cannot build the X-Memo header: {fields.x} holds a line break or another control character"},
		{Config{Body: Array{String("-{fields.x}")}}, withX(`null`), "cannot build the body: {fields.x} is NULL"},
		{asNumber, withX(`"007"`), notNumber},
		{asNumber, withX(`""`), notNumber},
		{asNumber, withX(`"1\n"`), notNumber},
		{asNumber, withX(`"1,2"`), notNumber},
		{asNumber, withX(`true`), notNumber},
		{asNumber, Values{Key: "k"}, "cannot build the body: {fields.x|number} is missing from the row"},
		{Config{}, withX(`oops`), "the fields are not a JSON object in UTF-8"},
		{Config{}, Values{Key: "k", Fields: json.RawMessage(`[]`)}, "the fields are not a JSON object in UTF-8"},
		{Config{}, Values{Key: "k", ID: "\xff"}, "{id} is not valid UTF-8"},
		{Config{}, Values{Key: "a\nb"}, "cannot build the Idempotency-Key header: {key} is empty or holds a control character"},
	}
	for _, test := range tests {
		if _, err := build(t, test.config).Body(test.values); err == nil || err.Error() != test.want {
			t.Errorf("fields %s: got %v, want %s", test.values.Fields, err, test.want)
		}
	}
}

func TestAnyTextArrivesUnchanged(t *testing.T) {
	e := build(t, Config{URL: "http://127.0.0.1:1/a|b/{id}/c?id={id}&d=1", Body: Array{String("{id}"), String("-{id}")}})
	rapid.Check(t, func(t *rapid.T) {
		text := "x" + strings.ReplaceAll(rapid.String().Draw(t, "text"), ".", "%2E")
		v := Values{ID: text, Key: "k"}
		body, err := e.Body(v)
		if err != nil {
			t.Fatal(err)
		}
		var decoded [2]string
		if err := json.Unmarshal(body, &decoded); err != nil || decoded != [2]string{text, "-" + text} {
			t.Fatalf("body %s: %v", body, err)
		}
		row, err := v.Compact()
		if err != nil {
			t.Fatal(err)
		}
		target, err := e.url.build(row)
		if err != nil {
			t.Fatal(err)
		}
		path, rawQuery, _ := strings.Cut(target.RequestURI(), "?")
		steps := strings.Split(path, "/")
		if step, err := url.PathUnescape(steps[2]); err != nil || len(steps) != 4 || step != text {
			t.Fatalf("path %s: %v", path, err)
		}
		if query, err := url.ParseQuery(rawQuery); err != nil || len(query) != 2 || query.Get("id") != text {
			t.Fatalf("query %s: %v", rawQuery, err)
		}
	})
}

func TestARepeatedFieldStopsAtTheLimit(t *testing.T) {
	t.Setenv("EMPTY", "")
	const times = 9000
	large := withX(`"` + strings.Repeat("x", template.Limit/2) + `"`)
	for name, config := range map[string]Config{
		"in a list":         {Body: slices.Repeat(Array{String("{fields.x}")}, times)},
		"in one text":       {Body: Array{String(strings.Repeat("{fields.x}", times))}},
		"between variables": {Body: Array{String(strings.Repeat("{fields.x}${EMPTY}", times))}},
		"in a header":       {Headers: map[string]string{"A": strings.Repeat("{fields.x}", times)}},
	} {
		if _, err := build(t, config).Body(large); !errors.Is(err, template.ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestDialAddress(t *testing.T) {
	for text, want := range map[string]string{
		"http://bank":            "bank:80",
		"HTTPS://bank?a={id}":    "bank:443",
		"http://[::1]:8080/{id}": "[::1]:8080",
	} {
		if u, err := parseURL(text, rowScope(nil)); err != nil || httpclient.Address(u.origin) != want {
			t.Errorf("%s: got %s, %v; want %s", text, httpclient.Address(u.origin), err, want)
		}
	}
}

func TestHarmlessOverrides(t *testing.T) {
	e := build(t, Config{Headers: map[string]string{"content-type": "application/vnd.bank+json; charset=UTF-8", "idempotency-key": "{key}"}})
	row, err := withX("1").Compact()
	if err != nil {
		t.Fatal(err)
	}
	request, err := e.callRequest(row, e.envelope)
	header := request.Header
	if err != nil || len(header) != 2 || header.Get("Idempotency-Key") != "payouts:42:1" ||
		header.Get("Content-Type") != "application/vnd.bank+json; charset=UTF-8" {
		t.Errorf("got %v, %v", header, err)
	}
}

func TestNewRefuses(t *testing.T) {
	header := func(name, value string) Config { return Config{Headers: map[string]string{name: value}} }
	body := func(text string) Config { return Config{Body: Object{{"a", Array{String(text)}}}} }
	paid := Rule{Status: []int{200}, As: succeeded}
	condition := func(path string) Rule {
		return Rule{Status: []int{200}, JSON: map[string]string{path: "1"}, As: rejected}
	}
	rules := func(rules ...Rule) Config { return Config{Outcomes: rules} }
	tests := []struct {
		config Config
		want   string
	}{
		{Config{Method: "HEAD"}, "method: this method is not supported"},
		{Config{URL: "bank/s3cret"}, "url: the URL has no usable scheme"},
		{Config{URL: "{fields.x}://bank/"}, "url: the URL has no usable scheme"},
		{Config{URL: "http://{fields.x}.bank/"}, "url: a placeholder may not stand in the host"},
		{Config{URL: "http://bank{id}"}, "url: a placeholder may not stand in the host"},
		{Config{URL: "http://me:s3cret@bank/"}, "url: a user and password"},
		{Config{URL: "http:///s3cret"}, "url: the host or its port"},
		{Config{URL: "http://bank:99999/"}, "url: the host or its port"},
		{Config{URL: "http://bank/a b"}, "url: the URL holds a space"},
		{Config{URL: "http://bank/#s3cret"}, `url: what follows "#"`},
		{Config{URL: "http://bank/%{id}"}, `url: a "%" is not followed`},
		{Config{URL: "http://bank/{transfer}"}, `url: "{transfer}": unknown placeholder`},
		{body("{fields.y}"), `body.a.0: "{fields.y}": the field is not in source.fields`},
		{body("{{id}}"), `body.a.0: "{{id}": unknown placeholder`},
		{body("{id|int}"), `body.a.0: "{id|int}": unknown filter`},
		{body("{id"), `body.a.0: a "{" is never closed`},
		{Config{Body: String(`{"a": "{id}"}`)}, "body: this is text, not JSON structure"},
		{Config{Body: Array{Literal("007")}}, "body.0: this is not valid JSON"},
		{Config{Body: Array{nil}}, "body.0: the value is missing"},
		{header("Authorization", "a{s3cret}"), "headers.Authorization: unknown placeholder"},
		{header("Authorization", "s3cret\n"), "headers.Authorization: the value holds a line break"},
		{header("A B", "s3cret"), "headers.A B: this is not a header name"},
		{header("idempotency-key", "{user}"), "headers.idempotency-key: binlane sets this header"},
		{header("Content-Type", "application/x-www-form-urlencoded"), "headers.Content-Type: the body is json in UTF-8"},
		{header("Content-Type", "application/json; charset=euc-kr"), "headers.Content-Type: the body is json in UTF-8"},
		{header("Content-Length", "0"), "headers.Content-Length: this header changes"},
		{header("Host", "{fields.x}"), "headers.Host: this is not a fixed host name"},
		{header("Connection", "upgrade"), "headers.Connection: binlane manages"},
		{Config{Headers: map[string]string{"A": "1", "a": "2"}}, "headers.a: the header is set twice"},
		{rules(condition("a")), "outcomes: no rule says which answer means paid"},
		{rules(Rule{As: succeeded}), "outcomes.0: the rule has no status"},
		{rules(Rule{Status: []int{200, 101}, As: succeeded}), "outcomes.0.status: this is not a final HTTP status"},
		{rules(paid, Rule{Status: []int{500}, As: unknown}), "outcomes.1.as: this is not an outcome"},
		{rules(paid, condition("a")), "outcomes.1: this rule can never match"},
		{rules(condition("a..b"), paid), "outcomes.0.json.a..b: this is not a dotted path"},
		{rules(condition("a[0]"), paid), "outcomes.0.json.a[0]: this is not a dotted path"},
		{rules(condition("$.a"), paid), "outcomes.0.json.$.a: this is not a dotted path"},
	}
	for _, test := range tests {
		_, err := New(complete(test.config))
		mistake, ok := errors.AsType[*ConfigError](err)
		if !ok || !strings.HasPrefix(mistake.Error(), test.want) ||
			strings.Contains(mistake.Error(), "s3cret") {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
}
