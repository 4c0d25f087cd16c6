package bank_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func lookUp(t *testing.T, b *bank.Bank, key string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.Replace(b.LookupURL(), "{key}", url.QueryEscape(key), 1), nil)
	if err != nil {
		t.Fatal(err)
	}
	return send(request)
}

func TestALookupFollowsItsKey(t *testing.T) {
	const key, unknown = "payouts:1:1", `404 {"state":"unknown"}`
	for name, c := range map[string]struct {
		action       bank.Action
		answer, then string
		payments     int
	}{
		"paid":             {bank.Pay(), paid, `200 {"state":"paid"}`, 1},
		"paid and dropped": {bank.PayAndDrop(), noAnswer, `200 {"state":"paid"}`, 1},
		"rejected":         {bank.Reject(), rejected, `200 {"state":"rejected"}`, 0},
		"deferred":         {bank.Defer(), `200 {"result":"deferred"}`, unknown, 0},
		"dropped":          {bank.Drop(), noAnswer, unknown, 0},
	} {
		for _, idempotent := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, idempotent %t", name, idempotent), func(t *testing.T) {
				decide, held, release := holdFirst()
				b := open(t, bank.Options{Idempotent: idempotent, Decide: decide})
				want(t, "before the call", lookUp(t, b, key), unknown)
				answer := callAside(t.Context(), b, "ann", "1")
				<-held
				want(t, "during the call", lookUp(t, b, key), `200 {"state":"running"}`)
				release <- c.action
				want(t, "answer", <-answer, c.answer)
				want(t, "after the call", lookUp(t, b, key), c.then)
				want(t, "another key", lookUp(t, b, "payouts:1:2"), unknown)
				want(t, "lookups", b.Lookups(), 4)
				want(t, "payments", b.Paid(), c.payments)
			})
		}
	}
}

func TestAHungCallPaysNothingAndFreesItsUser(t *testing.T) {
	decide, held, release := holdFirst()
	b := open(t, bank.Options{Decide: decide})
	ctx, leave := context.WithCancel(t.Context())
	answer := callAside(ctx, b, "ann", "1")
	<-held
	release <- bank.Hang()
	stacktest.Eventually(t, "the call to end", func() bool { return b.InFlight() == 0 })
	want(t, "the user's next call", call(t.Context(), b, "ann", "2"), paid)
	want(t, "answers to the hung call", len(answer), 0)
	leave()
	want(t, "answer", <-answer, noAnswer)
	want(t, "payments", b.Paid(), 1)
}
