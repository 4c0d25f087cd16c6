package guess

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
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
	rateReady     = rater("ready prepared prepare preparing readytosend readytopay readyforpayment readyforpayout 준비", "queued approved", "pending requested waiting wait new 대기")
	rateRetry     = rater("retry readytoretry readyforretry requeued 재시도")
	rateBooked    = rater("delay delayed scheduled reserved reservation booked 예약")
	rateClaimed   = rater("processing inprogress executing sending running 처리중 处理中")
	rateSucceeded = rater("done succeeded success successful completed complete 완료 성공 成功", "paid executed", "sent settled")
	rateRejected  = rater("failed fail failure 실패 失败", "rejected declined", "error")
)

func rateTrigger(label string) rank {
	if strings.EqualFold(label, defaultTrigger) {
		return usual
	}
	return rateReady(label)
}

// vocabularyOf returns the values to choose from, where they come from, and all that is known of them.
func vocabularyOf(c *column.Column, d dbserver.Declaration, l legend, seen []string) (values []string, what, among string) {
	switch {
	case c.Kind() == column.KindEnum:
		values, what, among = c.Labels, "a label of the ENUM", "the labels are "+strings.Join(c.Labels, ", ")
	case d.Allowed != nil:
		values, what, among = d.Allowed, "allowed by the CHECK", "the CHECK allows "+strings.Join(d.Allowed, ", ")
	case len(seen) > 0:
		values, what, among = seen, "seen in the table", "the values seen are "+strings.Join(seen, ", ")
	default:
		among = "no value was seen"
	}
	if closed := c.Kind() == column.KindEnum || d.Allowed != nil; len(l.codes) > 0 {
		possible := values
		values = slices.DeleteFunc(slices.Clone(l.codes), func(code string) bool { return closed && !slices.Contains(possible, code) })
		what = "by the column's comment"
	}
	if d.Allowed == nil && len(d.Checks) > 0 {
		among += "; the CHECK is " + strings.Join(d.Checks, " and ")
	}
	if d.Default != "" {
		if !slices.Contains(values, d.Default) && len(l.codes) == 0 {
			values, what = append(slices.Clone(values), d.Default), cmp.Or(what, "the column's default")
		}
		among += "; a new row has " + d.Default + " by default"
	}
	if d.Comment != "" {
		among += "; the column's comment is: " + d.Comment
	}
	return values, what, among
}

// StatusesOf guesses from a column's comment, its ENUM's labels or its CHECK, or else from values that it was seen to have.
func StatusesOf(c *column.Column, d dbserver.Declaration, seen []string, given Choices) (s Statuses) {
	var l legend
	if known := slices.Concat(c.Labels, d.Allowed, seen); len(known) == 0 || slices.ContainsFunc(known, isCode) {
		l = legendOf(c, d.Comment)
	}
	seen, what, among := vocabularyOf(c, d, l, seen)
	triggers := listed(given.Trigger, slices.Contains(seen, given.Trigger))
	free := slices.DeleteFunc(slices.Clone(seen), func(label string) bool {
		taken := append(triggers.Values(), given.Booked, given.Claimed, given.Succeeded, given.Rejected)
		return slices.ContainsFunc(taken, func(status string) bool { return strings.EqualFold(label, status) })
	})
	coded := len(l.codes) > 0
	pick := func(given string, rate func(string) rank, meaning string) Guess {
		if !coded {
			return best(given, free, rate, what, "nothing says which status means "+meaning+"; "+among)
		}
		g := best(given, free, l.by(rate), what, "nothing says which status means "+meaning+"; "+among)
		if g.Value != "" && g.Sureness != Given {
			g.Why = strconv.Quote(l.meanings[g.Value]) + ", " + g.Why
		}
		return g
	}
	s = Statuses{
		Trigger: pick("", rateTrigger, "ready to be executed"), Booked: pick(given.Booked, rateBooked, "booked for later"),
		Claimed: pick(given.Claimed, rateClaimed, "in progress"), Succeeded: pick(given.Succeeded, rateSucceeded, "paid"),
		Rejected: pick(given.Rejected, rateRejected, "refused"),
	}
	switch retry := pick("", rateRetry, "to be tried again"); {
	case given.Trigger != "":
		s.Trigger = triggers
	case coded && s.Trigger.Sureness == Unsure:
		// Whoever reads the file would see that PENDING is wrong, but not that 0 is.
		s.Trigger = Guess{Sureness: Unknown, Why: "it may be " + s.Trigger.Value + ", but that is a guess; " + among}
	case s.Trigger.Value != "" && retry.Value != "":
		s.Trigger.More = []string{retry.Value}
		s.Trigger.Why += "; " + retry.Value + " is named like a second try"
		s.Trigger.Sureness = map[Sureness]Sureness{Sure: Likely, Likely: Likely, Unsure: Unsure}[s.Trigger.Sureness]
	}
	// Rows leave the trigger status at once, so a sample often has none.
	unseen := s.Trigger.Sureness == Unknown && d.Allowed == nil && !slices.ContainsFunc(free, func(label string) bool { return rateTrigger(label) != unfit })
	if _, err := c.Literal(defaultTrigger); unseen && err == nil && c.Kind() == column.KindText && !slices.ContainsFunc(seen, isCode) {
		s.Trigger = Guess{Value: defaultTrigger, Sureness: Unsure, Why: "only binlane's default; " + among}
	}
	return s
}

// isCode tells 20, R and S01 from a word.
func isCode(status string) bool {
	return len(status) < 3 || strings.ContainsFunc(status, unicode.IsDigit)
}
