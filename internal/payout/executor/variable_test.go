package executor

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestABodyThatWasStoredUnderAnotherConfiguration(t *testing.T) {
	t.Setenv("FORMER", "former-secret")
	var received []string
	e := build(t, Config{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received = append(received, string(body))
		_, _ = w.Write(body)
	})})
	storedWith := func(name string) []byte {
		body, err := build(t, Config{Body: Array{String("${" + name + "}")}}).Body(withX("1"))
		if err != nil {
			t.Fatal(err)
		}
		return body
	}

	const expanded = `["as it was","${FORMER}","\u0000FORMER\u0000"]`
	e.Call(t.Context(), withX("1"), []byte(expanded))
	if echoed := e.Call(t.Context(), withX("1"), storedWith("FORMER")); string(echoed.Body) != `["*************"]` {
		t.Errorf("kept the answer %s", echoed.Body)
	}
	if unsent := e.Call(t.Context(), withX("1"), storedWith("BINLANE_TEST_UNSET")); unsent.Outcome != notExecuted || !strings.Contains(unsent.Cause, "BINLANE_TEST_UNSET") {
		t.Errorf("without the variable: %+v", unsent)
	}
	if got, want := strings.Join(received, " "), expanded+` ["former-secret"]`; got != want {
		t.Errorf("the service got %s, want %s", got, want)
	}
}

func TestALookupsAnswerHasTheBodysVariablesMasked(t *testing.T) {
	t.Setenv("KEY", "body-secret")
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "sent with body-secret") })
	e := build(t, Config{
		URL: url, Body: Object{{"keys", Array{String("${KEY}")}}},
		Lookup: &Lookup{URL: url + "/{key}", Outcomes: []Rule{{Status: []int{200}, As: succeeded}}},
	})
	if answer := e.LookUp(t.Context(), withX("1")); string(answer.Body) != "sent with ***********" {
		t.Errorf("kept the answer %s", answer.Body)
	}
}
