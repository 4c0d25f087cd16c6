package executor

import (
	"net/http"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/platform/httpclient"
	"github.com/binlane/binlane/transfer"
)

// verdict is succeeded if an answer meets a rule's conditions, rejected if not, and unknown if that cannot be told.
func verdict(t *testing.T, conditions Rule, contentType, body string) transfer.Outcome {
	t.Helper()
	conditions.Status, conditions.As = []int{200}, succeeded
	rules, err := parseRules([]Rule{conditions, {Status: []int{200}, As: rejected}})
	if err != nil {
		t.Fatal(err)
	}
	found, _ := (&endpoint{rules: rules}).judge(&document{Answer: httpclient.Answer{Status: 200, ContentType: contentType, Body: []byte(body)}})
	return found.outcome
}

func TestXMLConditions(t *testing.T) {
	const soap = `<?xml version="1.0"?>` + "\n" + `<e:Envelope xmlns:e="urn:soap"><e:Body><r xmlns="urn:bank"> OK </r></e:Body></e:Envelope>` + "\n"
	entities := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("an entity was loaded") })
	for _, test := range []struct {
		path, body string
		want       transfer.Outcome
	}{
		{"a.b", `<a><b>OK</b></a>`, succeeded},
		{"a.b", `<a><b>O<!-- x --><![CDATA[K]]></b></a>`, succeeded},
		{"a.b", "\ufeff<a><b>&#79;K</b></a>", succeeded},
		{"a.b", `<a><b>NO</b></a>`, rejected},
		{"a.b", `<a><b>OK<c/></b></a>`, rejected},
		{"b", `<a><b>OK</b></a>`, rejected},
		{"Envelope.Body.r", soap, succeeded},
		{"soap:Envelope.soap:Body.r", soap, succeeded},
		{"a.@b", `<a xmlns:b="urn:x" b:b="OK"><b>NO</b></a>`, succeeded},
		{"a.b.1.@c", `<a><b c="NO"/><b c="OK"/></a>`, succeeded},
		{"a.b.0", `<a><b>OK</b></a>`, succeeded},
		{"a.b.1", `<a><b>OK</b></a>`, rejected},
		{"a.b", `<a><b>NO</b><b>OK</b></a>`, unknown},
		{"a.b.c", `<a><b/><b><c>OK</c></b></a>`, unknown},
		{"a.@b", `<a b="NO" b="OK"/>`, unknown},
		{"a", `<a>NO</a><a>OK</a>`, unknown},
		{"a", `Warning: <a>NO</a>`, unknown},
		{"a", `<a>NO`, unknown},
		{"a", ``, unknown},
		{"a", `{"a":"OK"}`, unknown},
		{"a", `<!DOCTYPE a SYSTEM "` + entities + `"><a>OK</a>`, succeeded},
		{"a", `<!DOCTYPE a SYSTEM "` + entities + `"><a>&x;</a>`, unknown},
		{"a", `<!DOCTYPE a [<!ENTITY x SYSTEM "` + entities + `">]><a>&x;</a>`, unknown},
		{"a.@b", `<!DOCTYPE a [<!ATTLIST a b CDATA "OK">]><a/>`, unknown},
		{"a", strings.Repeat("<a>", 101) + strings.Repeat("</a>", 101), unknown},
	} {
		if got := verdict(t, Rule{XML: map[string]string{test.path: "OK"}}, "", test.body); got != test.want {
			t.Errorf("%s in %.80s: got %s, want %s", test.path, test.body, got, test.want)
		}
	}
}

func TestCharsets(t *testing.T) {
	const korean, declared = "\xbc\xba\xb0\xf8", `<?xml version="1.0" encoding="euc-kr"?>`
	inXML, inJSON := Rule{XML: map[string]string{"a": "성공"}}, Rule{JSON: map[string]string{"a": "성공"}}
	for _, test := range []struct {
		name          string
		rule          Rule
		charset, body string
		want          transfer.Outcome
	}{
		{"declared", inXML, "", declared + "<a>" + korean + "</a>", succeeded},
		{"in the header", inXML, "MS949", "<a>" + korean + "</a>", succeeded},
		{"another word", inXML, "EUC-KR", "<a>\xb0\xf8</a>", rejected},
		{"a server's default header", inXML, "ISO-8859-1", declared + "<a>" + korean + "</a>", succeeded},
		{"mislabelled UTF-8", inJSON, "ISO-8859-1", `{"a":"성공"}`, succeeded},
		{"JSON", inJSON, "EUC-KR", `{"a":"` + korean + `"}`, succeeded},
		{"Latin", Rule{Text: "^payé$"}, "ISO-8859-1", "pay\xe9\r\n", succeeded},
		{"UTF-16", Rule{Text: "^OK"}, "", "\xff\xfeO\x00K\x00", succeeded},
		{"undeclared", inXML, "", "<a>" + korean + "</a>", unknown},
		{"undeclared text", Rule{Text: "성공"}, "", korean, unknown},
		{"undeclared text, where only ASCII matters", Rule{Text: `^00\d\d`}, "", "E102|" + korean, rejected},
		{"a charset that is not known", Rule{Text: "^OK"}, "IBM037", "\xd6\xd2", unknown},
		{"compressed", Rule{Text: "^OK"}, "", "\x1f\x8b\x08\x00OK", unknown},
	} {
		if got := verdict(t, test.rule, "text/xml; charset=\""+test.charset+"\"", test.body); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func FuzzXMLAnswer(f *testing.F) {
	f.Add(`<?xml version="1.0" encoding="euc-kr"?><a><b c="1"/><b><![CDATA[x]]></b></a>`)
	f.Fuzz(func(t *testing.T, body string) {
		rule := Rule{XML: map[string]string{"a.b.1.@c": "1"}}
		if verdict(t, rule, "", body+"<") != unknown && !strings.HasPrefix(body, "\xfe\xff") && !strings.HasPrefix(body, "\xff\xfe") {
			t.Error("an answer that is cut short has a meaning")
		}
		verdict(t, rule, "", body)
	})
}
