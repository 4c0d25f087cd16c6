package upgrade

import (
	"testing"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
)

func TestAReasonGetsItsCodeAndKeepsItsWords(t *testing.T) {
	t.Parallel()
	want := map[string]attempt.Reason{"status 429": {Cause: attempt.Cause{Code: attempt.CodeAnswer, Detail: "status 429"}}}
	for text, code := range wholeReasons {
		want[text] = attempt.Because(code)
	}
	for text, code := range beginnings {
		want[text+"status 200"] = attempt.Reason{Cause: attempt.Cause{Code: code, Detail: "status 200"}}
	}
	const doubt = "no answer was recorded by the deadline; the latest lookup: "
	unanswered := attempt.Cause{Code: attempt.CodeNoAnswer}
	want[doubt+"status 500"] = attempt.Reason{Cause: unanswered, Lookup: attempt.Cause{Code: attempt.CodeAnswer, Detail: "status 500"}}
	for text, code := range objections {
		want[doubt+"rejected"+text] = attempt.Reason{Cause: unanswered, Lookup: attempt.Cause{Code: code, Detail: "rejected"}}
	}
	for text, reason := range want {
		if got := reasonOf(text); got != reason || diagnosis.Reason(got) != text {
			t.Errorf("%q became %+v, which reads %q", text, got, diagnosis.Reason(got))
		}
	}
}
