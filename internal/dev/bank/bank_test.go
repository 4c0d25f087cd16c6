package bank_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

const (
	paid     = `200 {"result":"paid"}`
	rejected = `200 {"result":"rejected"}`
	noAnswer = "no answer"
)

func refused(status int) string { return strconv.Itoa(status) + ` {"result":"refused"}` }

func open(t *testing.T, options bank.Options) *bank.Bank {
	t.Helper()
	b, err := bank.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

// post returns the answer's status, body and Retry-After on one line.
func post(ctx context.Context, b *bank.Bank, id, key, body string) string {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.Replace(b.URL(), "{id}", id, 1), strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	request.Header.Set("Idempotency-Key", key)
	return send(request)
}

func send(request *http.Request) string {
	request.Close = true // on a reused connection, net/http would repeat a dropped call unseen
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return noAnswer
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(fmt.Sprintf("%d %s %s", response.StatusCode, text, response.Header.Get("Retry-After")))
}

func call(ctx context.Context, b *bank.Bank, user, id string) string {
	return post(ctx, b, id, "payouts:"+id+":1", fmt.Sprintf(`{"transfer_id":%q,"user_id":%q,"fields":{}}`, id, user))
}

func callAside(ctx context.Context, b *bank.Bank, user, id string) <-chan string {
	answer := make(chan string, 1)
	go func() { answer <- call(ctx, b, user, id) }()
	return answer
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// script decides a transfer's calls in turn.
func script(actions ...bank.Action) func(bank.Call) bank.Action {
	return func(c bank.Call) bank.Action { return actions[c.Number-1] }
}

// holdFirst blocks the first call of transfer 1 until it is sent an action, and pays all others.
func holdFirst() (decide func(bank.Call) bank.Action, held <-chan struct{}, release chan<- bank.Action) {
	arrived, action := make(chan struct{}), make(chan bank.Action)
	return func(c bank.Call) bank.Action {
		if c.TransferID != "1" || c.Number != 1 {
			return bank.Pay()
		}
		close(arrived)
		return <-action
	}, arrived, action
}

func TestAnswersToRepeatedCalls(t *testing.T) {
	for name, c := range map[string]struct {
		idempotent bool
		actions    []bank.Action
		answers    []string
		payments   int
	}{
		"a plain bank pays every call": {false, []bank.Action{bank.Pay(), bank.Pay()}, []string{paid, paid}, 2},
		"a plain bank pays again after a lost answer": {
			false, []bank.Action{bank.PayAndDrop(), bank.Pay()}, []string{noAnswer, paid}, 2,
		},
		"refusals and rejections pay nothing": {
			false,
			[]bank.Action{bank.Refuse(503), bank.RefuseFor(429, 1500*time.Millisecond), bank.Reject()},
			[]string{refused(503), refused(429) + " 2", rejected}, 0,
		},
		"a payment is repeated":       {true, []bank.Action{bank.Pay(), bank.Reject()}, []string{paid, paid}, 1},
		"a rejection is repeated":     {true, []bank.Action{bank.Reject(), bank.Pay()}, []string{rejected, rejected}, 0},
		"a refusal is not remembered": {true, []bank.Action{bank.Refuse(429), bank.Pay()}, []string{refused(429), paid}, 1},
		"a repeat can be refused or dropped": {
			true,
			[]bank.Action{bank.PayAndDrop(), bank.Refuse(429), bank.PayAndDrop(), bank.Pay()},
			[]string{noAnswer, refused(429), noAnswer, paid}, 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := open(t, bank.Options{Idempotent: c.idempotent, Decide: script(c.actions...)})
			for i, answer := range c.answers {
				want(t, fmt.Sprint("answer ", i+1), call(t.Context(), b, "7", "1"), answer)
			}
			want(t, "payments", b.Paid(), c.payments)
			want(t, "calls", len(b.Calls()), len(c.answers))
		})
	}
}

func TestSecondCallOfAUserIsAnOverlap(t *testing.T) {
	decide, held, release := holdFirst()
	b := open(t, bank.Options{Decide: decide})
	first := callAside(t.Context(), b, "7", "1")
	<-held

	want(t, "the same user", call(t.Context(), b, "7", "2"), refused(423))
	want(t, "the same key", call(t.Context(), b, "7", "1"), refused(423))
	want(t, "another user", call(t.Context(), b, "8", "3"), paid)
	want(t, "in flight", b.InFlight(), 1)
	release <- bank.Pay()
	want(t, "the held call", <-first, paid)

	want(t, "peak", b.PeakInFlight(), 2)
	want(t, "audit", b.Audit(map[string][]string{"7": {"1"}, "8": {"3"}}), bank.Report{Paid: 2, Overlaps: 2})
	payments := b.Payments()
	want(t, "order of payment", payments[0].TransferID+payments[1].TransferID, "31")
}

func TestRepeatWaitsForTheRunningCall(t *testing.T) {
	for firstAnswer, action := range map[string]bank.Action{paid: bank.Pay(), refused(503): bank.Refuse(503)} {
		decide, held, release := holdFirst()
		b := open(t, bank.Options{Idempotent: true, Decide: decide})
		first := callAside(t.Context(), b, "7", "1")
		<-held
		repeat := callAside(t.Context(), b, "7", "1")
		stacktest.Eventually(t, "the repeat to arrive", func() bool { return len(b.Calls()) == 2 })
		want(t, "payments while held", b.Paid(), 0)

		release <- action
		want(t, "first answer", <-first, firstAnswer)
		want(t, "repeat's answer", <-repeat, paid)
		want(t, "audit", b.Audit(map[string][]string{"7": {"1"}}), bank.Report{Paid: 1})
	}
}

func TestKeyWithAnotherBodyIsAConflict(t *testing.T) {
	b := open(t, bank.Options{Idempotent: true})
	want(t, "first body", call(t.Context(), b, "7", "1"), paid)
	want(t, "second body", call(t.Context(), b, "8", "1"), refused(422))
	want(t, "audit", b.Audit(map[string][]string{"7": {"1"}}), bank.Report{Paid: 1, KeyConflicts: 1})
}

func TestPaymentOutlivesItsCaller(t *testing.T) {
	decide, held, release := holdFirst()
	b := open(t, bank.Options{Decide: decide, Latency: func(bank.Call) time.Duration { return 20 * time.Millisecond }})
	ctx, leave := context.WithCancel(t.Context())
	answer := callAside(ctx, b, "7", "1")
	<-held
	leave()
	want(t, "answer", <-answer, noAnswer)

	released := time.Now()
	release <- bank.Pay()
	stacktest.Eventually(t, "the payment", func() bool { return b.Paid() == 1 })
	if took := b.Payments()[0].Ended.Sub(released); took < 20*time.Millisecond {
		t.Errorf("the payment took %v, less than its latency", took)
	}
}

func TestHungCallHasPaidAndFreedItsUser(t *testing.T) {
	b := open(t, bank.Options{Decide: script(bank.PayAndHang(), bank.Reject())})
	ctx, leave := context.WithCancel(t.Context())
	answer := callAside(ctx, b, "7", "1")
	stacktest.Eventually(t, "the payment", func() bool { return b.Paid() == 1 })
	want(t, "the user's next call", call(t.Context(), b, "7", "1"), rejected)
	want(t, "answers before leaving", len(answer), 0)
	leave()
	want(t, "answer", <-answer, noAnswer)
}

func TestCloseEndsALatency(t *testing.T) {
	b := open(t, bank.Options{Latency: func(bank.Call) time.Duration { return time.Hour }})
	answer := callAside(t.Context(), b, "7", "1")
	stacktest.Eventually(t, "the call to run", func() bool { return b.InFlight() == 1 })
	want(t, "Close", b.Close(), nil)
	want(t, "answer", <-answer, noAnswer)
	stacktest.Eventually(t, "the payment", func() bool { return b.Paid() == 1 })
}

func TestMaintenance(t *testing.T) {
	b := open(t, bank.Options{Idempotent: true})
	b.CloseForMaintenance()
	want(t, "while closed", call(t.Context(), b, "7", "1"), refused(429))
	b.Reopen()
	want(t, "reopened", call(t.Context(), b, "7", "1"), paid)

	calls := b.Calls()
	want(t, "statuses", [2]int{calls[0].Status, calls[1].Status}, [2]int{429, 200})
	want(t, "the payment", b.Payments()[0].Call, bank.Call{
		TransferID: "1", UserID: "7", Key: "payouts:1:1", Body: `{"transfer_id":"1","user_id":"7","fields":{}}`, Number: 2, At: calls[1].At,
	})
}

func TestMalformedCallsPayNothing(t *testing.T) {
	b := open(t, bank.Options{})
	for name, c := range map[string]struct{ key, body string }{
		"no key":           {"", `{"transfer_id":"1","user_id":"7"}`},
		"no user":          {"k", `{"transfer_id":"1"}`},
		"another transfer": {"k", `{"transfer_id":"2","user_id":"7"}`},
		"not JSON":         {"k", `transfer_id=1`},
	} {
		want(t, name, post(t.Context(), b, "1", c.key, c.body)[:3], "400")
	}
	want(t, "payments", b.Paid(), 0)
}

func TestCallersThatWaitForAnswersNeverOverlap(t *testing.T) {
	b := open(t, bank.Options{Idempotent: true})
	expected := map[string][]string{}
	for id := range 400 {
		user := strconv.Itoa(id % 8)
		expected[user] = append(expected[user], strconv.Itoa(id))
	}
	var users sync.WaitGroup
	for user, ids := range expected {
		users.Go(func() {
			for _, id := range ids {
				want(t, "answer", call(t.Context(), b, user, id), paid)
			}
		})
	}
	users.Wait()
	want(t, "audit", b.Audit(expected), bank.Report{Paid: 400})
}
