package faults

import (
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
)

func TestTheJudgeFindsEachFalseAnswer(t *testing.T) {
	asked := time.Now()
	payments := []bank.Entry{
		{Call: bank.Call{TransferID: "1"}, Ended: asked.Add(-time.Second)},
		{Call: bank.Call{TransferID: "2"}, Ended: asked.Add(time.Millisecond)},
		{Call: bank.Call{TransferID: "3"}, Ended: asked.Add(time.Hour)},
	}
	rows := []row{{id: "1", status: "PROCESSING"}, {id: "2", status: "PROCESSING"}, {id: "3", status: "DELAY"}, {id: "4", status: "CANCELLED", cancelled: true}}
	one := func(id, state, payment string) told { return told{claim: claim{id, state, payment}} }
	list := func(answer string, more bool, claims ...claim) told {
		return told{Answer: answer, Transfers: claims, Complete: true, More: more}
	}
	paid, booked := claim{"1", "succeeded", "paid"}, claim{"3", "booked", "pending"}
	for _, c := range []struct {
		want string
		told told
	}{
		{"", one("1", "sending", "uncertain")},
		{"", one("2", "waiting", "pending")},
		{"", one("2", "succeeded", "paid")},
		{"", one("5", "no_row", "unknown")},
		{"", list("has 1 that is not", true, booked, paid)},
		{"the bank had paid it", one("1", "waiting", "pending")},
		{"the bank had not paid it", one("3", "succeeded", "paid")},
		{"never declines", one("3", "rejected", "declined")},
		{"not cancelled", one("3", "waiting", "not_sent")},
		{"had a row", one("3", "no_row", "unknown")},
		{"its row was CANCELLED", one("4", "waiting", "pending")},
		{"another user's", list("has 1 that is not", true, claim{"9", "booked", "pending"})},
		{"listed twice", list("", true, booked, booked)},
		{"after a paid one", list("", true, paid, booked)},
		{"is missing", list("has 1 that is not", false, booked, paid)},
		{"only paid ones", list("", true, paid)},
		{"tells of none", list("All were paid.", true, booked, paid)},
	} {
		q := inquiry{askedAt: asked, answeredAt: asked.Add(time.Second), before: rows, after: rows, told: c.told}
		if c.told.Transfers != nil {
			q.user = "7"
		}
		if got := judgeInquiries([]inquiry{q}, payments); (got.Contradictions == 0) != (c.want == "") || !strings.Contains(got.Example, c.want) {
			t.Errorf("%+v: got %q, want %q", c.told, got.Example, c.want)
		}
	}
}
