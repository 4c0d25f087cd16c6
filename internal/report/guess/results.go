package guess

import (
	"slices"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// The parts of writeback.set.
const (
	Always    = "always"
	Succeeded = "succeeded"
	Rejected  = "rejected"
)

// AnswerPath stands for what only the service's answers can tell.
const AnswerPath = "{answer.PATH}"

var (
	updatedWords  = of("updated update upd updt modified modify mod changed chg 수정")
	paidWords     = of("paid completed complete cmpl succeeded success executed settled done 완료")
	failedWords   = of("failed fail failure rejected reject rejection declined decline error err 실패 오류")
	finishedWords = of("finished finish processed")
	reasonWords   = of("reason rsn message msg code cd desc description detail text 사유 코드")
	bankWords     = of("bank bnk psp provider gateway pg channel processor acquirer 은행")
	receiptWords  = of("receipt confirmation trace")
	fillerWords   = of("last gmt")
)

// Result is a column for writeback.set. Its Guess is the template, and is Unknown if that has to be filled in.
type Result struct {
	When, Column string
	Guess
}

// results leaves a time that is no DATETIME or the like Unknown, until its format is.
func (t table) results(candidates []string) (found []Result) {
	for _, candidate := range candidates {
		c := t.Column(candidate)
		if t.Declared[candidate].Automatic || slices.Contains(t.primaryKey(), candidate) || secret(candidate) ||
			slices.ContainsFunc(t.ForeignKeys, func(key dbserver.ForeignKey) bool { return slices.Contains(key.Columns, candidate) }) {
			continue
		}
		for _, when := range t.timeOf(c) {
			found = append(found, Result{when, candidate, Guess{Value: "{now}", Sureness: Likely, Why: "by its name"}})
		}
		if when, what := t.answerOf(c); when != "" {
			found = append(found, Result{when, candidate, Guess{Value: AnswerPath, Sureness: Unknown, Why: "where the service's answer has " + what}})
		}
	}
	return found
}

// timeOf returns the writes whose time a column is named for.
func (t table) timeOf(c *column.Column) []string {
	n := nameOf(c.Name)
	named := func(words vocabulary) bool {
		return holdsTime(c) && n.has(words) && n.only(words, timeWords, unitWords, fillerWords, transferWords, t.words)
	}
	switch {
	case named(updatedWords):
		return []string{Always}
	case named(paidWords):
		return []string{Succeeded}
	case named(failedWords):
		return []string{Rejected}
	case named(finishedWords):
		return []string{Succeeded, Rejected}
	}
	return nil
}

// answerOf returns the outcome whose answer a column is named for. A reference that a new row must have is the application's own.
func (t table) answerOf(c *column.Column) (when, what string) {
	n, refWords := nameOf(c.Name), of("ref reference")
	switch {
	case c.Kind() != column.KindText && c.Kind() != column.KindInteger, holdsTime(c):
	case n.has(failedWords) && (n.has(reasonWords) || c.Kind() == column.KindText) && n.only(failedWords, reasonWords, fillerWords, bankWords, transferWords):
		return Rejected, "the reason"
	case n.has(of("result response resp")) && n.has(reasonWords) && n.only(of("result response resp"), reasonWords, bankWords, transferWords):
		return Rejected, "the reason"
	case !n.only(bankWords, receiptWords, refWords, keyWords, transferWords, of("external ext")), !c.Nullable && !t.Declared[c.Name].HasDefault:
	case n.has(receiptWords), n.has(bankWords) && (n.has(refWords) || n.has(transferWords) && n.has(keyWords)), n.has(of("external ext")) && n.has(of("transaction txn trx tx")):
		return Succeeded, "the bank's reference"
	}
	return "", ""
}

// nowIn gives a time that is held as a number or a text its template.
func (r *Result) nowIn(c *column.Column, format Guess) {
	switch {
	case format.Value == unixSeconds || format.Value == unixMillis:
		r.Value, r.Why = "{now|"+format.Value+"}", r.Why+"; the unit is "+string(format.Sureness)
	case c.Kind() == column.KindText && (format.Value == spacedTime || format.Value == compactTime && c.Length == len("20060102150405")):
	default:
		r.Value, r.Sureness, r.Why = "{now|UNIT}", Unknown, "unix_seconds or unix_millis, if the application writes one of those"
	}
}
