package bank_test

import (
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
)

func TestAuditFindsEachFault(t *testing.T) {
	expected := map[string][]string{"a": {"1", "2", "3"}, "b": {"4"}}
	for name, c := range map[string]struct {
		payments string // user:transfer, in order
		want     bank.Report
	}{
		"none": {"a:1 b:4 a:2 a:3", bank.Report{Paid: 4}},
		"lost": {"a:1 a:3", bank.Report{Paid: 2, Lost: 2, Example: "transfer 2 of user a was never paid"}},
		"paid twice": {
			"a:1 a:2 a:1 a:1 a:3 b:4",
			bank.Report{Paid: 4, PaidTwice: 1, Example: "transfer 1 of user a was paid twice"},
		},
		"out of order": {
			"a:3 a:1 a:2 b:4",
			bank.Report{Paid: 4, OutOfOrder: 2, Example: "transfer 1 of user a was paid after transfer 3"},
		},
		"unexpected": {
			"a:1 a:9 a:2 a:3 b:4",
			bank.Report{Paid: 4, Unexpected: 1, Example: "transfer 9 of user a was paid but not expected"},
		},
		"paid for another user": {
			"a:1 a:2 a:3 a:4",
			bank.Report{Paid: 3, Lost: 1, Unexpected: 1, Example: "transfer 4 of user a was paid but not expected"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := open(t, bank.Options{})
			for payment := range strings.FieldsSeq(c.payments) {
				user, id, _ := strings.Cut(payment, ":")
				want(t, "answer", call(t.Context(), b, user, id), paid)
			}
			report := b.Audit(expected)
			want(t, "report", report, c.want)
			want(t, "OK", report.OK(), name == "none")
		})
	}
}
