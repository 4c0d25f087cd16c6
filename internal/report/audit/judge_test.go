package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// historyOf reads entries such as "succeeded+due skipped+later". Each was checked at offset 100, and moved before that unless it says later.
func historyOf(text string) (h attempt.History) {
	at := func(offset uint64) position.Position {
		return position.Position{Server: "s", File: "b.1", Offset: offset}
	}
	for i, entry := range strings.Fields(text) {
		words := strings.Split(entry, "+")
		has := func(word string) bool { return slices.Contains(words, word) }
		e := &attempt.Entry{
			Seq: uint64(i + 1), State: transfer.State(words[0]), Chore: attempt.ChoreNone, Doubted: has("repeated"), Lifted: has("lifted"), Suspect: has("suspect"),
			Checked: at(100), SentAt: time.Unix(100, 0), DueAt: time.Unix(200, 0), Move: attempt.Move{Kind: transfer.KindBinlog, Start: at(50), At: time.Unix(50, 0)},
		}
		switch {
		case has("later"):
			e.Move.Start, e.Move.At = at(150), time.Unix(150, 0)
		case has("unsent"):
			e.Checked, e.SentAt = position.Position{}, time.Time{}
		case has("due"):
			e.Chore = attempt.ChoreWriteSuccess
		case has("failing"):
			e.Chore, e.Tries = attempt.ChoreWriteSuccess, failingTries
		}
		h = append(h, e)
	}
	return h
}

func TestEachStandingOfARowAndItsEntries(t *testing.T) {
	var (
		plain     = rules{grace: time.Minute}
		writeback = rules{grace: time.Minute, writesSucceeded: true, writesRejected: true, knowsDone: true}

		triggered, claimed = sight{status: source.StatusTrigger}, sight{status: source.StatusClaimed}
		done, unknown      = sight{meaning: meansPaid}, sight{}
	)
	for _, c := range []struct {
		rules   rules
		history string
		row     sight
		want    string
	}{
		{plain, "", triggered, "never_seen"},
		{plain, "skipped", triggered, "never_seen"},
		{plain, "excluded+lifted skipped", triggered, "never_seen"},
		{plain, "skipped", sight{status: source.StatusTrigger, userless: true}, "no_user"},
		{plain, "excluded skipped+later", triggered, ""},
		{plain, "waiting", triggered, ""},
		{plain, "held", triggered, ""},
		{plain, "rejected waiting+later", triggered, ""},
		{plain, "rejected", triggered, "refused_still_triggered in 40s"},
		{writeback, "deferred", triggered, "refused_still_triggered in 40s"},
		{writeback, "rejected", triggered, "refused_still_triggered"},
		{writeback, "rejected+due", claimed, ""},
		{writeback, "in_doubt", claimed, ""},
		{writeback, "", claimed, "stuck_claimed"},
		{writeback, "deferred", claimed, "stuck_claimed in 40s"},
		{writeback, "rejected skipped+suspect", claimed, "maybe_paid"},
		{plain, "rejected skipped+suspect", triggered, "maybe_paid"},
		{plain, "deferred+suspect", triggered, "maybe_paid"},
		{plain, "rejected held+suspect", triggered, ""},
		{writeback, "", done, ""},
		{writeback, "sending", done, ""},
		{writeback, "skipped+suspect", done, ""},
		{writeback, "rejected excluded", done, ""},
		{writeback, "skipped", done, "done_not_paid"},
		{writeback, "rejected", sight{meaning: fitsPaid}, ""},
		{writeback, "rejected", sight{gone: true}, ""},

		{plain, "succeeded", triggered, "paid_still_triggered in 40s"},
		{writeback, "succeeded", claimed, "paid_still_triggered"},
		{writeback, "succeeded+due", claimed, ""},
		{writeback, "succeeded+failing", claimed, "paid_still_triggered"},
		{writeback, "succeeded+due", sight{meaning: meansCancelled}, "paid_but_cancelled"},
		{plain, "succeeded", unknown, ""},
		{plain, "succeeded", sight{status: source.StatusBooked}, "paid_not_done"},
		{writeback, "succeeded", unknown, "paid_not_done"},
		{rules{grace: time.Minute, knowsDone: true}, "succeeded", unknown, "paid_not_done in 40s"},
		{writeback, "succeeded", sight{meaning: fitsPaid}, ""},
		{writeback, "succeeded", sight{gone: true}, "paid_row_gone"},
		{writeback, "rejected succeeded+later skipped", done, ""},
		{writeback, "succeeded succeeded", done, "paid_twice"},
		{writeback, "succeeded skipped+later", done, "moved_after_success"},
		{writeback, "succeeded+repeated skipped+later", done, ""},
		{writeback, "succeeded+unsent skipped+later", done, ""},
		{writeback, "succeeded", sight{meaning: meansCancelled, changed: []string{"amount"}}, "paid_but_cancelled, changed_after_payment"},
	} {
		var got []string
		for _, v := range c.rules.judge(ledger.Dossier{History: historyOf(c.history), Idle: 20 * time.Second}, c.row) {
			got = append(got, strings.TrimSuffix(fmt.Sprintf("%s in %s", v.kind, v.wait), " in 0s"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%q with %+v under %+v: got %q, want %q", c.history, c.row, c.rules, got, c.want)
		}
	}
}

func TestATransferStandsByItsSuccessOrElseItsLatestWork(t *testing.T) {
	for history, want := range map[string]uint64{
		"rejected succeeded waiting": 2, "rejected held skipped": 2, "rejected deferred skipped": 2, "skipped skipped": 2,
	} {
		if got := outcomeOf(historyOf(history)).Seq; got != want {
			t.Errorf("%s: entry %d, want %d", history, got, want)
		}
	}
}

func TestALabelIsGuessedOnlyFromAllOfItsWords(t *testing.T) {
	for want, labels := range map[meaning]string{
		meansCancelled: "CANCELLED canceled CancelledByUser USER_CANCEL payment-failed VOID 이체취소",
		fitsPaid:       "DONE Settled TRANSFER_COMPLETED REFUNDED 완료",
		meansNothing:   "9 C CANCEL_FAILED CANCEL_REJECTED NOT_CANCELLED NOTIFY_FAILED UNDONE NULL",
	} {
		for label := range strings.FieldsSeq(labels) {
			if got := sound(label); got != want {
				t.Errorf("%s: got %d, want %d", label, got, want)
			}
		}
	}
}

func TestOnlyAValueThatDiffersIsAChange(t *testing.T) {
	terms := []source.Field{{Key: "a.b", Number: true}, {Key: "no"}}
	for _, c := range [][3]string{
		{`{"a.b":10,"no":"1"}`, `{"a.b":"10.00","no":"1","fee":1}`, ""},
		{`{"a.b":"10.01","no":"1"}`, `{"a.b":"10.00","no":"01"}`, "a.b no"},
		{`{"a.b":"10"}`, `{"a.b":null,"no":"1"}`, "a.b"},
		{attempt.PrunedFields, `{"a.b":"1"}`, ""},
	} {
		if got := strings.Join(source.ChangedTerms(terms, []byte(c[0]), []byte(c[1])), " "); got != c[2] {
			t.Errorf("%s to %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestASumLosesNoDigit(t *testing.T) {
	sum := Sum{scale: 2}
	for _, value := range gjson.Parse(`["18446744073709551615", 0.1, 0.2, "-1.00", 1e-7, null]`).Array() {
		sum.add(source.Field{Key: "n"}.NumberIn([]byte(`{"n":` + value.Raw + `}`)))
	}
	if got := sum.String(); got != "18446744073709551614.3000001" || sum.Of != 5 {
		t.Errorf("got %s of %d", got, sum.Of)
	}
}

func TestEachKindIsExplained(t *testing.T) {
	for _, kind := range Kinds {
		if kind.Means() == "" || kind.Fix() == "" {
			t.Errorf("%s is not", kind)
		}
	}
}
