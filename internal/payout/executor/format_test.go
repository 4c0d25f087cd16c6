package executor

import (
	"encoding/xml"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/binlane/binlane/internal/payout/template"
)

// received is a request with its body.
type received struct {
	*http.Request
	body string
}

// recording serves 200, and passes on each request.
func recording(t *testing.T) (string, <-chan received) {
	t.Helper()
	requests := make(chan received, 16)
	return serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- received{r, string(body)}
	}), requests
}

func withText(text string) Values { return withX(string(template.AppendString(nil, text))) }

// awkward is text made of what means something in one format or another.
var awkward = rapid.Map(rapid.SliceOf(rapid.SampledFrom(
	[]string{"a", " ", "<", ">", "&", "&amp;", `"`, "'", "]", "]]>", "<![CDATA[", "-->", "\r", "\n", "\t", "=", "+", "%41", "{id}", "${V}", "이", "😀"},
)), func(parts []string) string { return strings.Join(parts, "") })

func TestAnyTextArrivesUnchangedInXML(t *testing.T) {
	address, requests := recording(t)
	e := build(t, Config{URL: address, Format: XML, Body: String(`
		<?xml version="1.0" encoding="UTF-8"?>
		<s:pay xmlns:s="urn:bank" double="{fields.x}" single='"{fields.x}${V}'><!-- a > b -->
			<text>{fields.x}${V}</text>
			<cdata><![CDATA[]]{fields.x}{fields.x}.${V}]]></cdata>
			<inner><![CDATA[<v a="{fields.x}">${V}</v>]]></inner>
		</s:pay>`)})
	rapid.Check(t, func(rt *rapid.T) {
		x, v := awkward.Draw(rt, "x"), awkward.Draw(rt, "v")
		t.Setenv("V", v)
		call(t, e, withText(x))
		r := <-requests
		var got struct {
			Double string `xml:"double,attr"`
			Single string `xml:"single,attr"`
			Text   string `xml:"text"`
			CDATA  string `xml:"cdata"`
			Inner  string `xml:"inner"`
		}
		var inner struct {
			A    string `xml:"a,attr"`
			Text string `xml:",chardata"`
		}
		err := xml.Unmarshal([]byte(r.body), &got)
		if err == nil {
			err = xml.Unmarshal([]byte(got.Inner), &inner)
		}
		if err != nil || got.Double != x || got.Single != `"`+x+v || got.Text != x+v || got.CDATA != "]]"+x+x+"."+v || inner.A != x || inner.Text != v ||
			!strings.HasPrefix(r.body, "<?xml") || r.Header.Get("Content-Type") != "application/xml; charset=utf-8" {
			rt.Fatalf("%v: %s", err, r.body)
		}
	})
}

func TestAnyTextArrivesUnchangedInAForm(t *testing.T) {
	address, requests := recording(t)
	e := build(t, Config{URL: address, Format: Form, Body: Object{{"a&b", String("{fields.x}")}, {"c", String("=& {fields.x}${V}")}}})
	rapid.Check(t, func(rt *rapid.T) {
		x, v := awkward.Draw(rt, "x")+"\x00V\x00", awkward.Draw(rt, "v")
		t.Setenv("V", v)
		call(t, e, withText(x))
		r := <-requests
		got, err := url.ParseQuery(r.body)
		if err != nil || len(got) != 2 || got.Get("a&b") != x || got.Get("c") != "=& "+x+v || r.Header.Get("Content-Type") != formType {
			rt.Fatalf("%v: %s", err, r.body)
		}
	})
}

func TestANestedForm(t *testing.T) {
	address, requests := recording(t)
	call(t, build(t, Config{URL: address, Format: Form, Body: Object{
		{"to", Object{{"no", String("{id}")}}}, {"tag", Array{Literal("1"), Literal("true")}}, {"item", Array{Object{{"sum", String("{fields.x}")}}}},
	}}), withX("1.10"))
	if got, _ := url.QueryUnescape((<-requests).body); got != "to[no]=42&tag=1&tag=true&item[0][sum]=1.10" {
		t.Errorf("got %s", got)
	}
}

func TestAValueThatAFormatCannotCarry(t *testing.T) {
	inXML := Config{Format: XML, Body: String("<a>{fields.x}</a>")}
	for _, test := range []struct {
		config  Config
		x, want string
	}{
		{inXML, `"\u0000V\u0000"`, "XML cannot carry"},
		{inXML, `"\uffff"`, "XML cannot carry"},
		{inXML, `null`, "is NULL"},
		{Config{Format: XML, Body: String("<a><![CDATA[{fields.x}]]></a>")}, `"\u001b"`, "XML cannot carry"},
		{Config{Format: Form, Body: Object{{"a", String("{fields.x}")}}}, `null`, "is NULL"},
	} {
		if _, err := build(t, test.config).Body(withX(test.x)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %s", test.x, err, test.want)
		}
	}
}

func TestARepeatIsTheSameUnderAnotherFormatAndFormOfKey(t *testing.T) {
	t.Setenv("V", `<&">`)
	address, requests := recording(t)
	quoted := map[string]string{"idempotency-key": `"{key}"`}
	sends := map[string]Config{
		`payouts:42:1 application/json ["<&\">"]`:                                  {Body: Array{String("${V}")}},
		`"payouts:42:1" application/json []`:                                       {Body: Array{}, Headers: quoted},
		`payouts:42:1 application/x-www-form-urlencoded a=%3C%26%22%3E`:            {Format: Form, Body: Object{{"a", String("${V}")}}},
		`"payouts:42:1" application/xml; charset=utf-8 <a>&lt;&amp;&quot;&gt;</a>`: {Format: XML, Body: String("<a>${V}</a>"), Headers: quoted},
	}
	for want, first := range sends {
		stored, err := build(t, first).Body(withX("1"))
		if err != nil {
			t.Fatal(err)
		}
		for _, later := range sends {
			later.URL = address
			build(t, later).Call(t.Context(), withX("1"), stored)
			r := <-requests
			if got := r.Header.Get("Idempotency-Key") + " " + r.Header.Get("Content-Type") + " " + r.body; got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

func TestAQuotedKey(t *testing.T) {
	if got, err := keyHeader(`p:a"b\c:1`, true); got != `"p:a\"b\\c:1"` || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	if got, err := keyHeader("p:이:1", true); err == nil {
		t.Errorf("got %s", got)
	}
}

func TestNewRefusesADialectThatCannotWork(t *testing.T) {
	inXML := func(text string) Config { return Config{Format: XML, Body: String(text)} }
	grant := &OAuth2{TokenURL: "http://127.0.0.1:1/token"}
	paid := Rule{Status: []int{200}, As: succeeded}
	for _, test := range []struct {
		config Config
		want   string
	}{
		{Config{Format: Form}, "body: a form is made of"},
		{Config{Format: Form, Body: Object{{"a", Literal("null")}}}, "body.a: a form has no null"},
		{Config{Format: Form, Body: Object{}}, "body: the form is empty"},
		{Config{Format: XML, Body: Object{}}, "body: with format: xml"},
		{Config{Format: XML, Body: String("<a/>"), Headers: map[string]string{"Content-Type": "application/json"}}, "headers.Content-Type: the body is xml"},
		{Config{Body: Array{String("{timestamp}")}}, `body.0: "{timestamp}": this placeholder has no value here`},
		{inXML("<a>\n<b></a>"), "body: this is not well-formed XML at its line 2"},
		{inXML("<a/><b/>"), "body: this is not well-formed"},
		{inXML("<a/>{id}"), "body: this is not well-formed"},
		{inXML("<a b={id}/>"), "body: this is not well-formed"},
		{inXML("<a>&{id};</a>"), "body: this is not well-formed"},
		{inXML("<a{id}/>"), "body: a placeholder or a variable stands in a name"},
		{inXML(`<a b="'" {id}="1"/>`), "body: a placeholder or a variable stands in a name"},
		{inXML("<a><!-- ${V} --></a>"), "body: a placeholder or a variable stands in a name"},
		{inXML(`<?xml version="1.0" encoding="EUC-KR"?><a/>`), "body: the body is always sent in UTF-8"},
		{Config{Outcomes: []Rule{{Status: []int{200}, Text: "(s3cret", As: succeeded}}}, "outcomes.0.text: this is not a regular expression"},
		{Config{Outcomes: []Rule{{Status: []int{200}, XML: map[string]string{"/a/b": "1"}, As: succeeded}}}, "outcomes.0.xml./a/b: this is not a dotted path"},
		{Config{Outcomes: []Rule{{Status: []int{200}, NewKey: true, As: succeeded}}}, "outcomes.0.new_key: only a call that was not executed"},
		{Config{Lookup: &Lookup{URL: "http://127.0.0.1:1/{key}", Outcomes: []Rule{paid, {Status: []int{404}, NewKey: true, As: notExecuted}}}}, "lookup.outcomes.1.new_key"},
		{Config{OAuth2: &OAuth2{TokenURL: "http://me:s3cret@127.0.0.1:1/"}}, "oauth2.token_url: a user and password"},
		{Config{OAuth2: &OAuth2{TokenURL: "http://127.0.0.1:1/{id}"}}, "oauth2.token_url: one token serves all"},
		{Config{OAuth2: grant, Headers: map[string]string{"authorization": "s3cret"}}, "headers.Authorization: executor.oauth2 sets"},
		{Config{OAuth2: grant, Outcomes: []Rule{paid, {Status: []int{400, 401}, As: rejected}}}, "outcomes.1.status: with executor.oauth2, a 401"},
		{
			Config{OAuth2: grant, Lookup: &Lookup{URL: "http://127.0.0.1:1/{key}", Outcomes: []Rule{paid, {Status: []int{401, 404}, As: notExecuted}}}},
			"lookup.outcomes.1.status: with executor.oauth2, a 401",
		},
		{Config{Sign: &Sign{Header: "X-S", Message: "{timestamp}{body}"}}, "headers: executor.sign.message has {timestamp}"},
		{Config{Sign: &Sign{Header: "Idempotency-Key"}}, "sign.header: this header cannot"},
		{Config{Sign: &Sign{Header: "X-S", Secret: "s3cret", SecretEncoding: "hex"}}, "sign.secret: the secret is not in hex"},
		{Config{Proxy: "http://me:s3cret/@127.0.0.1:1"}, "proxy: this is not an http proxy's address"},
		{Config{Proxy: "127.0.0.1:1"}, "proxy: this is not an http proxy's address"},
		{Config{Proxy: "http://127.0.0.1:1", Headers: map[string]string{"Host": "other"}}, "headers.Host: a proxy sends"},
	} {
		if _, err := New(complete(test.config)); err == nil || !strings.HasPrefix(err.Error(), test.want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
}
