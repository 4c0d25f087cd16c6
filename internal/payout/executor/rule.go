package executor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/binlane/binlane/internal/payout/template"
	"github.com/binlane/binlane/internal/platform/httpclient"
	"github.com/binlane/binlane/transfer"
)

const notAPath = "this is not a dotted path; write it as in result.code or items.0.code"

// Outcomes are those that a rule may give.
var Outcomes = []transfer.Outcome{
	transfer.OutcomeSucceeded, transfer.OutcomeAccepted, transfer.OutcomeRejected, transfer.OutcomeDeferred, transfer.OutcomeNotExecuted,
}

// Rule gives an outcome to the answers that have one of its statuses and meet all of its conditions.
type Rule struct {
	// Status lists HTTP status codes. It may not be empty.
	Status []int
	// JSON maps dotted paths in the answer to the text expected there. A JSON string must equal the
	// text, a number must have exactly its value, and true, false and null match those words.
	JSON map[string]string
	// XML does the same for the text of elements and attributes. A path begins with the root element.
	XML map[string]string
	// Text is a regular expression that the answer must hold, or "".
	Text string
	// As is one of Outcomes. From a lookup, accepted means that the call is still pending.
	As transfer.Outcome
	// NewKey means that the service has stored this refusal under the key. It goes with a call's not_executed.
	NewKey bool
}

// A meaning is what a rule makes of an answer.
type meaning struct {
	outcome transfer.Outcome
	newKey  bool
}

type rule struct {
	statuses   []int
	conditions []condition
	// structured means that some condition is on JSON or XML, which a proxy's own page does not meet.
	structured bool
	meaning
}

func parseRules(written []Rule) ([]rule, error) {
	rules := make([]rule, len(written))
	decided := map[int]meaning{} // by an earlier rule that looks at nothing but the status
	for i, w := range written {
		index := strconv.Itoa(i)
		r, err := parseRule(w, index)
		if err != nil {
			return nil, err
		}
		// With a catch-all written first, a refusal in a 200 would be recorded as a payment.
		overruled := true
		for _, status := range w.Status {
			earlier, ok := decided[status]
			overruled = overruled && ok && earlier != r.meaning
			if !ok && len(r.conditions) == 0 {
				decided[status] = r.meaning
			}
		}
		if overruled {
			return nil, mistake("this rule can never match, because an earlier rule without json, xml or text takes its status; "+
				"move it above that rule, or remove it", "outcomes", index)
		}
		rules[i] = r
	}
	return rules, nil
}

// requirePaid fails unless some rule gives one of the outcomes.
func requirePaid(rules []rule, outcomes ...transfer.Outcome) error {
	if !slices.ContainsFunc(rules, func(r rule) bool { return slices.Contains(outcomes, r.outcome) }) {
		return mistake("no rule says which answer means paid; add one such as {status: 200, as: succeeded}", "outcomes")
	}
	return nil
}

func parseRule(w Rule, index string) (rule, error) {
	fail := func(problem string, path ...string) (rule, error) {
		return rule{}, mistake(problem, append([]string{"outcomes", index}, path...)...)
	}
	switch {
	case len(w.Status) == 0:
		return fail("the rule has no status; add one such as status: 200")
	case slices.Min(w.Status) < 200 || slices.Max(w.Status) > 599:
		return fail("this is not a final HTTP status; use 200 to 599", "status")
	case !slices.Contains(Outcomes, w.As):
		return fail("this is not an outcome; use succeeded, accepted, rejected, deferred or not_executed", "as")
	case w.NewKey && w.As != transfer.OutcomeNotExecuted:
		return fail("only a call that was not executed is sent again under a new key; remove new_key, or write as: not_executed", "new_key")
	case len(w.JSON) > 0 && len(w.XML) > 0:
		return fail("no answer is both JSON and XML; write a rule for each", "xml")
	}
	r := rule{statuses: slices.Clone(w.Status), structured: len(w.JSON)+len(w.XML) > 0, meaning: meaning{w.As, w.NewKey}}
	key, expected, conditionAt := "json", w.JSON, jsonCondition
	if len(w.XML) > 0 {
		key, expected, conditionAt = "xml", w.XML, xmlCondition
	}
	for _, path := range slices.Sorted(maps.Keys(expected)) {
		steps, ok := template.SplitPath(path)
		if !ok || key == "xml" && strings.ContainsAny(path, "/* ") {
			return fail(notAPath, key, path)
		}
		r.conditions = append(r.conditions, conditionAt(steps, expected[path]))
	}
	if w.Text != "" {
		c, err := textCondition(w.Text)
		if wrong, ok := errors.AsType[*syntax.Error](err); ok {
			return fail(fmt.Sprintf(`this is not a regular expression (%s); write it in RE2's syntax, as in "^DECLINED"`, wrong.Code), "text")
		}
		r.conditions = append(r.conditions, c)
	}
	return r, nil
}

// judge finds the meaning of an answer, and the cause if its outcome is unknown.
//
// A rule that cannot be checked might have matched. So a later rule counts only if it has the same outcome.
func (e *endpoint) judge(d *document) (found meaning, cause string) {
	var possible []transfer.Outcome
	var doubt string
	for _, r := range e.rules {
		if !slices.Contains(r.statuses, d.Status) {
			continue
		}
		matches, obstacle := r.check(d)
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
		return r.meaning, ""
	}
	found.outcome = transfer.OutcomeUnknown
	if doubt != "" {
		return found, fmt.Sprintf("status %d, but a rule could not be checked: %s", d.Status, doubt)
	}
	return found, fmt.Sprintf("status %d, and no rule in %s matches the answer", d.Status, e.rulesKey)
}

// check reports whether an answer meets the rule's conditions, or else the obstacle to knowing that.
// One reading that meets them is enough, since a wrong charset does not give the expected text by chance.
func (r rule) check(d *document) (matches bool, obstacle string) {
	switch {
	case d.Author == httpclient.Proxy:
		return false, "the answer is the proxy's own"
	case d.Author == httpclient.Either && !r.structured:
		return false, "the proxy may have made the answer, and only a json or xml condition can tell"
	case len(r.conditions) == 0:
		return true, ""
	}
	readings, obstacle := d.read()
	for _, one := range readings {
		matches, unclear := r.checkReading(one)
		if matches {
			return true, ""
		}
		obstacle = cmp.Or(obstacle, unclear)
	}
	return false, obstacle
}

func (r rule) checkReading(one *reading) (matches bool, obstacle string) {
	for _, c := range r.conditions {
		met, unclear := c(one)
		if unclear != "" {
			obstacle = unclear
		} else if !met {
			return false, ""
		}
	}
	return obstacle == "", obstacle
}
