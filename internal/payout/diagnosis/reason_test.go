package diagnosis_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
)

// The codes are read from their source, so that a new one cannot be forgotten here too.
func TestEachCodeHasASentenceOfItsOwn(t *testing.T) {
	source, err := os.ReadFile("../attempt/reason.go")
	if err != nil {
		t.Fatal(err)
	}
	codes := regexp.MustCompile(`(?m)^\tCode\w+ +(?:Code )?= "(\w+)"`).FindAllSubmatch(source, -1)
	if len(codes) == 0 {
		t.Fatal("no code was found")
	}
	worded := map[string]attempt.Code{}
	for _, match := range codes {
		code := attempt.Code(match[1])
		sentence := diagnosis.Reason(attempt.Reason{Cause: attempt.Cause{Code: code, Detail: "the detail"}})
		if sentence == "" || strings.Contains(sentence, "{}") || worded[sentence] != "" {
			t.Errorf("%s has the sentence %q, which is empty, unfilled or also that of %q", code, sentence, worded[sentence])
		}
		worded[sentence] = code
	}
}

func TestAReasonTellsOfItsLatestLookup(t *testing.T) {
	doubt := attempt.Because(attempt.CodeNoAnswer)
	doubt.Lookup = attempt.Cause{Code: attempt.CodeAnswer, Detail: "status 503"}
	for want, reason := range map[string]attempt.Reason{"": {}, "no answer was recorded by the deadline; the latest lookup: status 503": doubt} {
		if got := diagnosis.Reason(reason); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
