package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// issuing serves the tokens "secret-token-1" and so on, and counts them.
func issuing(t *testing.T, seconds int) (*OAuth2, *atomic.Int64) {
	t.Helper()
	var issued atomic.Int64
	return &OAuth2{ClientID: "me", ClientSecret: "client-s3cret", TokenURL: serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"secret-token-%d","expires_in":%d}`, issued.Add(1), seconds)
	})}, &issued
}

func TestManyCallsShareOneFetchAcrossAnExpiry(t *testing.T) {
	b, err := bank.Start(bank.Options{TokenLife: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Close() })
	e := build(t, Config{
		URL: b.URL(), Lookup: &Lookup{URL: b.LookupURL(), Outcomes: lookupRules},
		OAuth2: &OAuth2{TokenURL: b.TokenURL(), ClientID: bank.ClientID, ClientSecret: bank.ClientSecret},
	})
	const many = 30
	round := func(name string) (expired int) {
		answers := make([]Answer, many)
		var calls sync.WaitGroup
		for i := range answers {
			id := fmt.Sprint(name, i)
			calls.Go(func() { answers[i] = call(t, e, Values{ID: id, User: id, Key: id}) })
		}
		calls.Wait()
		for _, a := range answers {
			if a.Outcome == notExecuted && a.TokenExpired && a.Status == http.StatusUnauthorized {
				expired++
			} else if a.Outcome != succeeded {
				t.Errorf("got %+v", a)
			}
		}
		return expired
	}

	if expired := round("a"); expired != 0 || b.Tokens() != 1 {
		t.Errorf("%d expired, with %d tokens", expired, b.Tokens())
	}
	b.ExpireTokens()
	expired := round("b")
	if expired == 0 || round("c") != 0 || b.Tokens() != 2 || len(b.Calls()) != 3*many || b.Paid() != 3*many-expired {
		t.Errorf("%d expired, with %d tokens, %d calls and %d payments", expired, b.Tokens(), len(b.Calls()), b.Paid())
	}

	b.ExpireTokens()
	paid := Values{Key: "a0"}
	if first, second := e.LookUp(t.Context(), paid), e.LookUp(t.Context(), paid); first.Outcome != unknown || second.Outcome != succeeded {
		t.Errorf("the lookups got %+v and %+v", first, second)
	}
}

func TestAServiceThatTakesNoTokenIsFailing(t *testing.T) {
	grant, _ := issuing(t, 3600)
	e := build(t, Config{URL: answering(t, http.StatusUnauthorized, "", ""), OAuth2: grant})
	for i, want := range []bool{true, false, false} {
		if got := call(t, e, withX("1")); got.Outcome != notExecuted || got.TokenExpired != want {
			t.Errorf("call %d: got %+v", i, got)
		}
	}
}

func TestATokenIsRenewedBeforeItEnds(t *testing.T) {
	grant, issued := issuing(t, 3600)
	address, requests := recording(t)
	e := build(t, Config{URL: address, OAuth2: grant})
	sent := func() string {
		call(t, e, withX("1"))
		return (<-requests).Header.Get("Authorization")
	}
	sent()
	if lead := e.tokens.token.expiry.Sub(e.tokens.token.renewAt); lead != time.Minute {
		t.Errorf("it is renewed %s before its end", lead)
	}
	e.tokens.token.renewAt = time.Now().Add(-time.Second)
	if got := sent(); got != "Bearer secret-token-1" {
		t.Errorf("a call waited for %s", got)
	}
	stacktest.Eventually(t, "the next token", func() bool { return sent() == "Bearer secret-token-2" })
	if issued.Load() != 2 {
		t.Errorf("%d tokens were issued", issued.Load())
	}
}

func TestATokenStaysWithItsHostAndOutOfAnswers(t *testing.T) {
	grant, _ := issuing(t, 0)
	other, elsewhere := recording(t)
	e := build(t, Config{
		OAuth2: grant, Keep: []string{""}, Outcomes: []Rule{{Status: []int{200}, As: accepted}},
		Lookup: &Lookup{URL: other + "/{answer.job}", Outcomes: lookupRules},
		URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, `{"job":%q,"of":"client-s3cret"}`, r.Header.Get("Authorization"))
		}),
	})
	got := call(t, e, withX("1"))
	if kept := string(got.Body) + string(got.Result); strings.Contains(kept, "secret-token") || strings.Contains(kept, "s3cret") || !strings.Contains(kept, "Bearer ***") {
		t.Errorf("kept %s", kept)
	}
	e.LookUp(t.Context(), Values{Answer: []byte(`{"job":"1"}`)})
	if header := (<-elsewhere).Header.Get("Authorization"); header != "" {
		t.Errorf("another host got %s", header)
	}
}

func TestWithoutATokenNothingIsSent(t *testing.T) {
	address, requests := recording(t)
	const asJSON = "application/json"
	for tokenURL, want := range map[string]string{
		"http://" + stacktest.ClosedAddress(t):                                               "cannot get a token: dial",
		answering(t, 401, asJSON, `{"error":"invalid_client","error_description":"s3cret"}`): "gave no token: status 401, invalid_client",
		answering(t, 400, asJSON, `{"error":"s3cret"}`):                                      "gave no token: status 400",
		answering(t, 503, "text/html", `s3cret`):                                             "cannot get a token: status 503",
		answering(t, 200, asJSON, `s3cret`):                                                  "no access_token",
		answering(t, 200, asJSON, `{"access_token":"s3cret\r\nA: b"}`):                       "no access_token",
		serve(t, http.RedirectHandler(address, http.StatusTemporaryRedirect).ServeHTTP):      "gave no token: status 307",
	} {
		e := build(t, Config{
			URL: address, OAuth2: &OAuth2{TokenURL: tokenURL + "/s3cret", ClientID: "me", ClientSecret: "s3cret"},
			Lookup: &Lookup{URL: address + "/{key}", Outcomes: lookupRules},
		})
		got, found := call(t, e, withX("1")), e.LookUp(t.Context(), withX("1"))
		if got.Outcome != notExecuted || !got.Unreachable || !strings.Contains(got.Cause, want) || strings.Contains(got.Cause, "s3cret") ||
			found.Outcome != unknown || len(requests) > 0 {
			t.Errorf("got %+v and %+v, want %s", got, found, want)
		}
		if refused := errors.Is(e.TryToken(t.Context()), ErrTokenRefused); refused == strings.HasPrefix(want, "cannot") {
			t.Errorf("%s: refused is %t", want, refused)
		}
	}
}

func TestACallIsNotSentOnceItsTimeHasPassed(t *testing.T) {
	values := withX("1")
	values.SendBy = time.Now().Add(100 * time.Millisecond)
	address, requests := recording(t)
	e := build(t, Config{URL: address, OAuth2: &OAuth2{ClientID: "me", ClientSecret: "client-s3cret", TokenURL: serve(t, func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(time.Until(values.SendBy) + time.Millisecond)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"secret-token"}`)
	})}})
	if got := call(t, e, values); got.Outcome != notExecuted || got.Unreachable || len(requests) > 0 {
		t.Errorf("got %+v, and %d requests", got, len(requests))
	}
}

func TestASlowTokenLeavesNoCallShortOfTime(t *testing.T) {
	address, requests := recording(t)
	asked := make(chan string, 2)
	e := build(t, Config{URL: address, OAuth2: &OAuth2{
		Scopes: []string{"pay", "read"}, Params: map[string]string{"audience": "bank"},
		TokenURL: serve(t, func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			asked <- string(body)
			<-r.Context().Done()
		}),
	}})
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	if got := e.Call(ctx, withX("1"), nil); got.Outcome != notExecuted || !strings.Contains(got.Cause, "has not answered yet") || len(requests) > 0 {
		t.Errorf("got %+v", got)
	}
	if got := <-asked; got != "audience=bank&grant_type=client_credentials&scope=pay+read" {
		t.Errorf("asked with %s", got)
	}
}
