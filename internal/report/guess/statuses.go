package guess

import (
	"slices"
	"strings"
	"unicode"

	"github.com/binlane/binlane/cdc/column"
)

const defaultTrigger = "PREPARATION"

// Statuses are the guesses at values of the status column.
type Statuses struct {
	Trigger, Booked              Guess
	Claimed, Succeeded, Rejected Guess
}

// rater ranks a label by the first list that has it: as good, fair and weak. Case and separators do not count.
func rater(lists ...string) func(string) rank {
	return func(label string) rank {
		word := strings.Join(plainWords(label), "")
		for i, list := range lists {
			if slices.Contains(of(list), word) && !strings.ContainsFunc(label, unicode.IsDigit) {
				return good - rank(i)
			}
		}
		return unfit
	}
}

var (
	rateReady     = rater("ready prepared prepare preparing readytosend readytopay 준비", "queued approved", "pending requested waiting wait new 대기")
	rateBooked    = rater("delay delayed scheduled reserved reservation booked 예약")
	rateClaimed   = rater("processing inprogress executing sending running 처리중")
	rateSucceeded = rater("done succeeded success successful completed complete 완료 성공", "paid executed", "sent settled")
	rateRejected  = rater("failed fail failure 실패", "rejected declined", "error")
)

func rateTrigger(label string) rank {
	if strings.EqualFold(label, defaultTrigger) {
		return usual
	}
	return rateReady(label)
}

// StatusesOf guesses from an ENUM's labels, or else from values that the column was seen to have.
func StatusesOf(c *column.Column, seen []string, given Choices) (s Statuses) {
	what, among := "a label of the ENUM", "the labels are "
	if c.Kind() == column.KindEnum {
		seen = c.Labels
	} else {
		what, among = "seen in the table", "the values seen are "
	}
	among += strings.Join(seen, ", ")
	if len(seen) == 0 {
		among = "no value was seen"
	}
	free := slices.DeleteFunc(slices.Clone(seen), func(label string) bool {
		taken := []string{given.Trigger, given.Booked, given.Claimed, given.Succeeded, given.Rejected}
		return slices.ContainsFunc(taken, func(status string) bool { return strings.EqualFold(label, status) })
	})
	pick := func(given string, rate func(string) rank, meaning string) Guess {
		return best(given, free, rate, what, "nothing says which status means "+meaning+"; "+among)
	}
	s = Statuses{
		Trigger: pick(given.Trigger, rateTrigger, "ready to be executed"), Booked: pick(given.Booked, rateBooked, "booked for later"),
		Claimed: pick(given.Claimed, rateClaimed, "in progress"), Succeeded: pick(given.Succeeded, rateSucceeded, "paid"),
		Rejected: pick(given.Rejected, rateRejected, "refused"),
	}
	// Rows leave the trigger status at once, so a sample often has none.
	unseen := s.Trigger.Sureness == Unknown && !slices.ContainsFunc(free, func(label string) bool { return rateTrigger(label) != unfit })
	if _, err := c.Literal(defaultTrigger); unseen && err == nil && c.Kind() == column.KindText && !slices.ContainsFunc(seen, isCode) {
		s.Trigger = Guess{Value: defaultTrigger, Sureness: Unsure, Why: "only binlane's default; " + among}
	}
	return s
}

// isCode tells 20, R and S01 from a word.
func isCode(status string) bool {
	return len(status) < 3 || strings.ContainsFunc(status, unicode.IsDigit)
}
