package executor

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

// answering serves one answer to every request.
func answering(t *testing.T, status int, contentType, body string) string {
	t.Helper()
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

func TestResult(t *testing.T) {
	long := strings.Repeat("가", 1000)
	for _, test := range []struct {
		name, contentType, body string
		keep                    []string
		want                    string
	}{
		{"nothing wanted", "", `{"a":1}`, nil, ""},
		{"nothing found", "", `{"a":null}`, []string{"a", "b"}, ""},
		{"JSON", "", `{"a":{"b":[1.10,"x"]},"c":true}`, []string{"a.b.0", "a.b.1", "c"}, `{"a.b.0":"1.10","a.b.1":"x","c":"true"}`},
		{"past the excerpt", "", `{"pad":"` + long + `","ref":"R1"}`, []string{"pad", "ref"}, `{"pad":null,"ref":"R1"}`},
		{"XML", "", `<r:a xmlns:r="u"><b c="1"> x &amp; y </b></r:a>`, []string{"a.b", "a.b.@c"}, `{"a.b":"x \u0026 y","a.b.@c":"1"}`},
		{"a charset", "text/plain; charset=EUC-KR", "\xbc\xba\xb0\xf8\r\n", []string{""}, `{"":"성공"}`},
		{"a whole text that is too long", "", long, []string{""}, `{"":null}`},
		{"a secret", "", `{"m":"bad token s3cret-token"}`, []string{"m"}, `{"m":null}`},
		{"garbled", "", "a\xff", []string{""}, `{"":null}`},
		{"a repeated name", "", `{"a":1,"a":2}`, []string{"a"}, ""},
	} {
		e := build(t, Config{URL: answering(t, 200, test.contentType, test.body), Keep: test.keep, Headers: map[string]string{"X-Token": "s3cret-token"}})
		if got := call(t, e, withX("1")).Result; string(got) != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestALookupAsksForTheJobThatAcceptedTheCall(t *testing.T) {
	asked := make(chan string, 4)
	jobs := serve(t, func(w http.ResponseWriter, r *http.Request) {
		asked <- r.RequestURI
		w.WriteHeader(http.StatusAccepted)
	})
	answeredWith := func(status int, job string) (*Executor, Values) {
		e := build(t, Config{
			URL:      answering(t, status, "", `{"job":"`+job+`"}`),
			Headers:  map[string]string{"X-Merchant": "MERCHANT01"},
			Outcomes: []Rule{{Status: []int{202}, As: accepted}},
			Lookup:   &Lookup{URL: jobs + "/?job={answer.job}", Outcomes: append([]Rule{{Status: []int{202}, As: accepted}}, lookupRules...)},
		})
		v := withX("1")
		v.Answer = call(t, e, v).Result
		return e, v
	}

	e, v := answeredWith(202, "MERCHANT01/7")
	if got := e.LookUp(t.Context(), v); got.Outcome != accepted || <-asked != "/?job=MERCHANT01%2F7" || !e.LookupNeedsAnswer() || !e.LookupNamesKey() {
		t.Errorf("got %+v", got)
	}
	for status, job := range map[int]string{500: "never-accepted", 202: ""} {
		e, v = answeredWith(status, job)
		if got := e.LookUp(t.Context(), v); got.Outcome != unknown || !strings.Contains(got.Cause, "not sent") || len(asked) > 0 {
			t.Errorf("status %d: got %+v", status, got)
		}
	}
}

func TestNewKey(t *testing.T) {
	rules := []Rule{{Status: []int{200}, As: succeeded}, {Status: []int{423}, As: notExecuted, NewKey: true}, {Status: []int{429}, As: notExecuted}}
	for status, want := range map[int]bool{423: true, 429: false} {
		if got := call(t, build(t, Config{URL: answering(t, status, "", ""), Outcomes: rules}), withX("1")); got.Outcome != notExecuted || got.NewKey != want {
			t.Errorf("status %d: got %+v", status, got)
		}
	}
}
