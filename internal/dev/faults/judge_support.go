package faults

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
)

// claim is what a trace, or a line of a user's list, says of one transfer.
type claim struct {
	Transfer string `json:"transfer_id"`
	State    string `json:"state"`
	Payment  string `json:"payment"`
}

// told is the answer about a transfer, or about a user.
type told struct {
	claim
	Answer string   `json:"answer"`
	Unread []string `json:"unread"`

	Transfers []claim `json:"transfers"`
	More      bool    `json:"more_transfers"`
	Complete  bool    `json:"complete"`
}

// inquiry is one question, with the rows that it is about. Its answer must have been true at some time while it ran.
type inquiry struct {
	// user is "" if it is about a transfer.
	user                string
	askedAt, answeredAt time.Time
	before, after       []row
	told                told
	// last means that all was over, so that nothing may be left uncertain.
	last bool
}

// supportReport counts the answers.
type supportReport struct {
	Transfers int `json:"transfers"`
	Users     int `json:"users"`
	// Payments counts what they said of each transfer.
	Payments       map[string]int `json:"payments"`
	Contradictions int            `json:"contradictions"`
	Example        string         `json:"example,omitempty"`
}

func judgeInquiries(inquiries []inquiry, payments []bank.Entry) supportReport {
	paidAt := map[string]time.Time{}
	for _, payment := range slices.Backward(payments) {
		paidAt[payment.TransferID] = payment.Ended
	}
	report := supportReport{Payments: map[string]int{}}
	for _, q := range inquiries {
		claims, wrong := []claim{q.told.claim}, ""
		if q.user == "" {
			report.Transfers++
		} else {
			report.Users++
			claims, wrong = q.told.Transfers, q.judgeList(paidAt)
		}
		for _, c := range claims {
			report.Payments[c.Payment]++
			if why := q.judgeClaim(c, paidAt); why != "" {
				wrong = fmt.Sprintf("transfer %s is told as %s and %s, but %s", c.Transfer, c.State, c.Payment, why)
			}
		}
		if wrong != "" {
			report.Contradictions++
			report.Example = cmp.Or(report.Example, wrong+": "+q.told.Answer)
		}
	}
	return report
}

// rowOf returns the zero row if there is none.
func rowOf(rows []row, id string) row {
	if i := slices.IndexFunc(rows, func(r row) bool { return r.id == id }); i >= 0 {
		return rows[i]
	}
	return row{}
}

// judgeClaim returns what contradicts it, or "".
func (q *inquiry) judgeClaim(c claim, paidAt map[string]time.Time) string {
	before, after := rowOf(q.before, c.Transfer), rowOf(q.after, c.Transfer)
	at, paid := paidAt[c.Transfer]
	unpaid := c.Payment == "pending" || c.Payment == "declined" || c.Payment == "not_sent"
	readAll := len(q.told.Unread) == 0
	switch {
	case c.Payment == "paid" && (!paid || at.After(q.answeredAt)):
		return "the bank had not paid it"
	case unpaid && paid && at.Before(q.askedAt):
		return "the bank had paid it"
	case c.Payment == "declined" && !rejects(c.Transfer):
		return "the bank never declines it"
	case c.Payment == "not_sent" && !after.cancelled:
		return "it was not cancelled"
	case c.State == "no_row" && before.id != "":
		return "it had a row"
	case c.State != "no_row" && readAll && after.id == "":
		return "it has no row, or is another user's"
	}
	ending, ended := map[string]string{"DONE": "paid", "FAILED": "declined", "CANCELLED": "not_sent"}[before.status]
	if ended && (readAll || q.last) && c.Payment != ending {
		return "its row was " + before.status
	}
	return ""
}

// judgeList returns what is wrong with a user's list as a whole, or "".
func (q *inquiry) judgeList(paidAt map[string]time.Time) string {
	listed, someUnpaid, somePaid := map[string]bool{}, false, false
	for _, c := range q.told.Transfers {
		switch {
		case listed[c.Transfer]:
			return "transfer " + c.Transfer + " is listed twice"
		case c.Payment != "paid" && somePaid:
			return "transfer " + c.Transfer + " is listed after a paid one"
		}
		listed[c.Transfer] = true
		somePaid, someUnpaid = c.Payment == "paid", someUnpaid || c.Payment != "paid"
	}
	for _, r := range q.before {
		at, paid := paidAt[r.id]
		switch stillUnpaid := !paid || at.After(q.answeredAt); {
		case q.told.Complete && !q.told.More && !listed[r.id]:
			return "transfer " + r.id + " is missing from a list that claims to be whole"
		case stillUnpaid && q.told.Complete && !someUnpaid:
			return "transfer " + r.id + " was unpaid, and only paid ones are listed"
		case stillUnpaid && !strings.Contains(q.told.Answer, " that ") && !strings.HasPrefix(q.told.Answer, "It is not known"):
			return "transfer " + r.id + " was unpaid, and the first line tells of none"
		}
	}
	return ""
}
