package executor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/transfer"
)

// Rule gives an outcome to the answers that have one of its statuses and all of its JSON values.
type Rule struct {
	// Status lists HTTP status codes. It may not be empty.
	Status []int
	// JSON maps dotted paths in the answer to the text expected there. A JSON string must equal the
	// text, a number must have exactly its value, and true, false and null match those words.
	JSON map[string]string
	// As is any outcome but unknown.
	As transfer.Outcome
}

type rule struct {
	statuses   []int
	conditions []condition
	outcome    transfer.Outcome
}

func parseRules(written []Rule) ([]rule, error) {
	rules := make([]rule, len(written))
	decided := map[int]transfer.Outcome{} // by an earlier rule that looks at nothing but the status
	for i, w := range written {
		index := strconv.Itoa(i)
		var err error
		if rules[i], err = parseRule(w, index); err != nil {
			return nil, err
		}
		// With a catch-all written first, a refusal in a 200 would be recorded as a payment.
		overruled := true
		for _, status := range w.Status {
			earlier, ok := decided[status]
			overruled = overruled && ok && earlier != w.As
			if !ok && len(w.JSON) == 0 {
				decided[status] = w.As
			}
		}
		if overruled {
			return nil, mistake("this rule can never match, because an earlier rule without json takes its status; "+
				"move it above that rule, or remove it", "outcomes", index)
		}
	}
	if !slices.ContainsFunc(written, func(w Rule) bool { return w.As == transfer.OutcomeSucceeded }) {
		return nil, mistake("no rule says which answer means paid; add one such as {status: 200, as: succeeded}", "outcomes")
	}
	return rules, nil
}

func parseRule(w Rule, index string) (rule, error) {
	if len(w.Status) == 0 {
		return rule{}, mistake("the rule has no status; add one such as status: 200", "outcomes", index)
	}
	if slices.Min(w.Status) < 200 || slices.Max(w.Status) > 599 {
		return rule{}, mistake("this is not a final HTTP status; use 200 to 599", "outcomes", index, "status")
	}
	if !slices.Contains([]transfer.Outcome{
		transfer.OutcomeSucceeded, transfer.OutcomeRejected, transfer.OutcomeDeferred, transfer.OutcomeNotExecuted,
	}, w.As) {
		return rule{}, mistake("this is not an outcome; use succeeded, rejected, deferred or not_executed", "outcomes", index, "as")
	}
	r := rule{statuses: slices.Clone(w.Status), outcome: w.As}
	for _, path := range slices.Sorted(maps.Keys(w.JSON)) {
		steps, ok := parsePath(path)
		if !ok {
			return rule{}, mistake("this is not a dotted path; write it as in result.code or items.0.code", "outcomes", index, "json", path)
		}
		r.conditions = append(r.conditions, condition{steps: steps, want: w.JSON[path]})
	}
	return r, nil
}

// judge finds the outcome of an answer, and the cause if that is unknown. A flaw, if not empty, says
// why body is not the whole answer.
//
// A rule that cannot be checked might have matched. So a later rule counts only if it means the same.
func (e *endpoint) judge(status int, body []byte, flaw string) (outcome transfer.Outcome, cause string) {
	var possible []transfer.Outcome
	var doubt string
	for _, r := range e.rules {
		if !slices.Contains(r.statuses, status) {
			continue
		}
		matches, obstacle := r.check(body, flaw)
		if obstacle != "" {
			possible, doubt = append(possible, r.outcome), obstacle
			continue
		}
		if !matches {
			continue
		}
		if slices.ContainsFunc(possible, func(o transfer.Outcome) bool { return o != r.outcome }) {
			break
		}
		return r.outcome, ""
	}
	if doubt != "" {
		return transfer.OutcomeUnknown, fmt.Sprintf("status %d, but a json rule could not be checked: %s", status, doubt)
	}
	return transfer.OutcomeUnknown, fmt.Sprintf("status %d, and no rule in %s matches the answer", status, e.rulesKey)
}

// check reports whether body meets the rule's conditions, or else the obstacle to knowing that.
func (r rule) check(body []byte, flaw string) (matches bool, obstacle string) {
	if len(r.conditions) == 0 {
		return true, ""
	}
	if flaw != "" {
		return false, flaw
	}
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	if !json.Valid(body) {
		return false, "the answer is not valid JSON"
	}
	document := gjson.ParseBytes(body)
	for _, c := range r.conditions {
		value, unclear := c.find(document)
		if unclear != "" {
			obstacle = unclear
		} else if !c.accepts(value) {
			return false, ""
		}
	}
	return obstacle == "", obstacle
}
