package executor

import (
	"testing"

	"github.com/binlane/binlane/internal/platform/httpclient"
	"github.com/binlane/binlane/transfer"
)

func outcomeOf(t *testing.T, written []Rule, status int, body string) transfer.Outcome {
	t.Helper()
	rules, err := parseRules(written)
	if err != nil {
		t.Fatal(err)
	}
	found, _ := (&endpoint{rules: rules}).judge(&document{Answer: httpclient.Answer{Status: status, Body: []byte(body)}})
	return found.outcome
}

func TestConditions(t *testing.T) {
	tests := []struct {
		path, want, body string
		matches          bool
	}{
		{"c", "0000", `{"c":"0000"}`, true},
		{"c", "0000", `{"c":0}`, false},
		{"c", "0000", `{"c":"0"}`, false},
		{"c", "0", `{"c":"0000"}`, false},
		{"c", "0", `{"c":"0"}`, true},
		{"c", "0", `{"c":0}`, true},
		{"c", "0", `{"c":-0.0}`, true},
		{"c", "0", `{"c":false}`, false},
		{"c", "0", `{"c":null}`, false},
		{"c", "0", `{"c":1e-400}`, false},
		{"c", "100", `{"c":1.00E+2}`, true},
		{"c", "100", `{"c":-100}`, false},
		{"c", "100", `{"c":10}`, false},
		{"c", "0.050", `{"c":5e-2}`, true},
		{"c", "1.0", `{"c":"1"}`, false},
		{"c", "1", `{"c":1e99999999999999999999}`, false},
		{"c", "9007199254740993", `{"c":9007199254740993}`, true},
		{"c", "9007199254740993", `{"c":9007199254740992}`, false},
		{"c", "true", `{"c":true}`, true},
		{"c", "True", `{"c":true}`, true},
		{"c", "true", `{"c":"true"}`, true},
		{"c", "true", `{"c":1}`, false},
		{"c", "true", `{"c":false}`, false},
		{"c", "OK", `{"c":"ok"}`, false},
		{"c", "null", `{"c":null}`, true},
		{"c", "null", `{}`, false},
		{"c", "", `{}`, false},
		{"c", "", `{"c":null}`, false},
		{"c", "", `{"c":""}`, true},
		{"c", "{}", `{"c":{}}`, false},
		{"c", "성공", `{"\u0063":"\uc131\uacf5"}`, true},
		{"c", "1", "\ufeff \n{\"c\" : 1 }\n", true},
		{"a.b", "1", `{"a":{"b":1}}`, true},
		{"a.b", "1", `{"a":"{\"b\":1}"}`, false},
		{"a.b", "1", `{"a.b":1}`, false},
		{`a\.b`, "1", `{"a.b":1}`, true},
		{"a.1.b", "2", `{"a":[{"b":1},{"b":2}]}`, true},
		{"a.2.b", "2", `{"a":[{"b":1},{"b":2}]}`, false},
		{"0", "1", `[1]`, true},
		{"0", "1", `1`, false},
		{"*", "1", `{"c":1}`, false},
		{"@type", "1", `{"@type":1}`, true},
	}
	for _, test := range tests {
		want := rejected
		if test.matches {
			want = succeeded
		}
		got := outcomeOf(t, []Rule{
			{Status: []int{200}, JSON: map[string]string{test.path: test.want}, As: succeeded},
			{Status: []int{200}, As: rejected},
		}, 200, test.body)
		if got != want {
			t.Errorf("%s: %q against %s: got %s, want %s", test.path, test.want, test.body, got, want)
		}
	}
}

func TestRuleOrder(t *testing.T) {
	rules := []Rule{
		{Status: []int{200}, JSON: map[string]string{"code": "0000", "state": "paid"}, As: succeeded},
		{Status: []int{200, 202}, JSON: map[string]string{"code": "0000"}, As: deferred},
		{Status: []int{400}, JSON: map[string]string{"code": "E1"}, As: rejected},
		{Status: []int{200, 400}, As: rejected},
		{Status: []int{423, 429}, As: notExecuted},
	}
	tests := []struct {
		name   string
		status int
		body   string
		want   transfer.Outcome
	}{
		{"the first match wins", 200, `{"code":"0000","state":"paid"}`, succeeded},
		{"every condition must hold", 200, `{"code":"0000","state":"booked"}`, deferred},
		{"a readable answer falls through", 200, `{"code":"E1"}`, rejected},
		{"no rule for the answer", 202, `{"code":"E1"}`, unknown},
		{"no rule for the status", 503, `{"code":"0000","state":"paid"}`, unknown},
		{"a status alone needs no JSON", 429, `<html>`, notExecuted},
		{"HTML does not fall through", 200, `<html>`, unknown},
		{"nor does an empty body", 200, ``, unknown},
		{"nor two documents", 200, `{}{"code":"0000"}`, unknown},
		{"nor a repeated name", 200, `{"code":"E1","code":"0000"}`, unknown},
		{"nor another encoding", 200, "{\"code\":\"\xbc\xba\"}", unknown},
		{"unless every candidate means the same", 400, `<html>`, rejected},
		{"and one of them is sure to match", 202, `<html>`, unknown},
		{"flaws off the path do not matter", 200, "{\"code\":\"0000\",\"m\":\"\xbc\",\"m\":1}", deferred},
	}
	for _, test := range tests {
		if got := outcomeOf(t, rules, test.status, test.body); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}
