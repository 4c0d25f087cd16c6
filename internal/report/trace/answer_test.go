package trace

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/transfer"
)

func TestTheFirstLineSaysWhatBecameOfTheMoney(t *testing.T) {
	var (
		first     = attempt.Entry{State: "waiting", Chore: "call"}
		swept     = attempt.Entry{State: "waiting", Move: attempt.Move{Kind: transfer.KindSweep}}
		old       = attempt.Entry{State: "held", Chore: "decide", Reason: attempt.Because(attempt.CodeTooOld)}
		rejected  = attempt.Entry{State: "rejected", Reason: because(attempt.CodeAnswer, "status 200")}
		cancelled = rowIn(source.StatusOther, "CANCELLED", time.Time{})
		nextWeek  = rowIn(source.StatusBooked, "DELAY", now.AddDate(0, 0, 7))
		stopped   = func(f *facts) { f.way.Stopped = true }
	)
	for want, changes := range map[string][]change{
		"paid: was paid on 1 Mar 2026 at 02:59 UTC.":                                                                     {has(attempt.Entry{State: "succeeded"}, swept), stopped},
		"declined: was declined by the payment service on 1 Mar 2026 at 02:59 UTC.":                                      {has(rejected, swept)},
		"pending: was declined by the payment service, and is to be sent again":                                          {has(rejected), nextWeek},
		"pending: is not paid yet: it is booked for 8 Mar 2026 at 03:00 UTC.":                                            {nextWeek, stopped},
		"pending: is not paid yet: it is booked for 8 Mar":                                                               {has(first), nextWeek},
		"pending: is not paid yet: it is so late that an operator has to decide":                                         {has(old), dead},
		"pending: is not paid yet: it waits for the same user's earlier transfer 41, wh":                                 {has(first), behind(old, 1), dead},
		"pending: is not paid yet: it was requested, but has not reached the queue for payment, which cannot be reached": {func(f *facts) { f.searched, f.noKafka = nil, true }},
		"pending: is not paid yet: it waits for the same user's earlier transfer 41, of which it is not known":           {has(first), behind(attempt.Entry{State: "in_doubt", Chore: "repeat"}, 1), dead},
		"not_sent: was withdrawn, and will not be sent: its status is CANCELLED.":                                        {has(first), cancelled},
		"not_sent: was withdrawn, and will not be sent":                                                                  {has(old), cancelled},
		"not_sent: was not sent by binlane, and is not due to be":                                                        {rowIn(source.StatusSucceeded, "DONE", time.Time{})},
		"uncertain: may or may not have been paid: binlane has lost":                                                     {has(first), stopped},
		"uncertain: may or may not have been paid: binlane has lost some":                                                {has(rejected), cancelled, stopped},
		"uncertain: may or may not have been paid: it was sent":                                                          {has(attempt.Entry{State: "in_doubt", Chore: "decide"}), cancelled},
		"unknown: may or may not have been paid":                                                                         {func(f *facts) { f.ledgerRead = false }},
	} {
		f := healthy()
		for _, change := range changes {
			change(f)
		}
		traced := f.explain()
		if got := fmt.Sprint(traced.Payment, ":", strings.TrimPrefix(traced.Answer, "Transfer 42")); !strings.HasPrefix(got, want) {
			t.Errorf("want %s\n got %s", want, got)
		}
	}
}

func TestAUsersLineSaysWhatKeepsTheTransferBack(t *testing.T) {
	for want, shut := range map[string]change{
		"an operator has paused payments":                                          func(f *facts) { f.way.Gates[0].Gate.Paused = true },
		`an operator has paused payments to "K B"`:                                 func(f *facts) { f.way.Gates[1].Gate.Paused = true },
		`payments to "K B" keep failing, so it is kept back until they work again`: func(f *facts) { f.way.Gates[1].Gate.Breaker.Failures = 5 },
		`payments to "K B" are stopped for maintenance until 1 Mar 2026 at 04:00 UTC`: func(f *facts) {
			f.report.Closed = []calendar.Closed{{Destination: "K B", Until: now.Add(time.Hour)}}
		},
	} {
		f := healthy()
		has(attempt.Entry{State: "waiting", Chore: "call"})(f)
		shut(f)
		want = "is not paid yet: " + want
		if line, answer := f.listed().Summary, f.explain().Answer; line != want || answer != "Transfer 42 "+want+"." {
			t.Errorf("want %s\n got %s\n and %s", want, line, answer)
		}
	}
}

func TestDaysAreRounded(t *testing.T) {
	if got := when(now.AddDate(0, 0, 7), now.Add(time.Second)); !strings.HasSuffix(got, "(in 7 days)") {
		t.Errorf("a second into the week: %s", got)
	}
}

func TestAUserIsToldThatAllIsPaidOnlyIfAllWasLookedAt(t *testing.T) {
	paid := Transfer{Payment: PaymentPaid, rank: rank{group: groupPaid}}
	for want, blind := range map[string]func(*userFacts){
		"All 2 transfers of user 7 were paid.": func(*userFacts) {},
		"No transfer of user 7 is waiting":     func(r *userFacts) { r.cut[groupPaid] = true },
		"It is not known whether user 7 has an unpaid transfer, because the application's table cannot be read": func(r *userFacts) { r.tableRead = false },
		"It is not known whether user 7 has an unpaid transfer, because they have too many":                     func(r *userFacts) { r.cut[groupOpen] = true },
	} {
		r, shown := &userFacts{user: "7", tableRead: true}, []Transfer{paid, paid}
		blind(r)
		r.noteCrowding(shown)
		if got := r.answer(shown); !strings.HasPrefix(got, want) {
			t.Errorf("want %s\n got %s", want, got)
		}
	}
}
