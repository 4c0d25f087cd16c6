package bank_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2/clientcredentials"

	"github.com/binlane/binlane/internal/dev/bank"
)

func get(t *testing.T, url, token string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	return send(request)
}

func TestAJobHoldsItsUserUntilItSettles(t *testing.T) {
	release, settled := make(chan time.Duration), make(chan bank.State)
	b := open(t, bank.Options{
		Later: true, Idempotent: true,
		Latency: func(bank.Call) time.Duration { return <-release },
		Settled: func(_ bank.Call, state bank.State) { settled <- state },
	})
	job := strings.Replace(b.JobURL(), "{answer.job}", "job-1", 1)
	want(t, "an unknown job", get(t, job, ""), `404 {"state":"unknown"}`)
	want(t, "the answer", call(t.Context(), b, "7", "1"), `202 {"job":"job-1"}`)
	want(t, "the job", get(t, job, ""), `200 {"state":"running"}`)
	want(t, "the user's next", call(t.Context(), b, "7", "2"), refused(423))
	want(t, "payments", b.Paid(), 0)
	release <- 0
	want(t, "the notice", <-settled, bank.StatePaid)
	want(t, "the job", get(t, job, ""), `200 {"state":"paid"}`)
	want(t, "a repeat", call(t.Context(), b, "7", "1"), `202 {"job":"job-1"}`)
	want(t, "payments", b.Paid(), 1)
}

func TestOnlyALiveTokenIsAdmitted(t *testing.T) {
	b := open(t, bank.Options{TokenLife: time.Hour})
	t.Cleanup(http.DefaultClient.CloseIdleConnections)
	want(t, "a call without one", call(t.Context(), b, "7", "1"), refused(401))
	client := clientcredentials.Config{TokenURL: b.TokenURL(), ClientID: bank.ClientID, ClientSecret: "wrong"}
	if _, err := client.Token(t.Context()); err == nil {
		t.Error("a wrong secret got a token")
	}
	client.ClientSecret = bank.ClientSecret
	token, err := client.Token(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	want(t, "a live token", get(t, b.LookupURL(), token.AccessToken), `404 {"state":"unknown"}`)
	b.ExpireTokens()
	want(t, "an expired one", get(t, b.LookupURL(), token.AccessToken), refused(401))
	want(t, "payments", b.Paid(), 0)
}
