package template

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

var everything = Scope{Kinds: kinds, Fields: []string{"x", "none", "gone", "a.b"}}

func TestExpand(t *testing.T) {
	v := Values{
		ID: "42", User: "7", Key: "k", Timestamp: 1800000000, Body: []byte("a=1"),
		Fields: []byte(`{"x":1.10,"none":null,"a.b":"{key}"}`),
		Answer: []byte(`{"":"all","result.ref":"R1"}`),
	}
	for _, test := range []struct {
		text, want string
		err        error
	}{
		{text: "{id}/{user}/{key}/{fields.x}/{fields.a.b}", want: "42/7/k/1.10/{key}"},
		{text: "{timestamp}.{body}", want: "1800000000.a=1"},
		{text: "{answer} {answer.result.ref} {{}}", want: "all R1 {}"},
		{text: "{fields.none}", err: ErrNull},
		{text: "{fields.gone}", err: ErrMissing},
		{text: "{answer.result}", err: ErrMissing},
	} {
		parsed, err := Parse(test.text, everything)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := parsed.Expand(v, Verbatim); got != test.want || !errors.Is(err, test.err) {
			t.Errorf("%s: got %q, %v", test.text, got, err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	scope := Scope{Kinds: []Kind{ID, Answer, Now}}
	for text, want := range map[string]string{
		"{key}":             "has no value here; use {id}, {answer.PATH} or {now},",
		"{id.x}":            "unknown placeholder",
		"{fields}":          "unknown placeholder",
		"{answer.}":         "not a dotted path",
		"{answer.a[0]}":     "not a dotted path",
		"{now|number}":      "{now} takes |unix_seconds",
		"{id|unix_seconds}": "the only one is |number",
		"{id":               "never closed",
	} {
		if _, err := Parse(text, scope); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestAnswerPaths(t *testing.T) {
	parsed, err := Parse("{answer.b}{now|unix_millis}{answer}{answer.a.0}{answer.b|number}", everything)
	if got := AnswerPaths(parsed); err != nil || !slices.Equal(got, []string{"", "a.0", "b"}) {
		t.Errorf("got %q, %v", got, err)
	}
}
