package config

import (
	"math"
	"slices"

	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/transfer"
)

func readLookup(v value, call *executor.Config) {
	if v.blank() {
		return
	}
	s := v.section(lookupKeys)
	const urlExample = `a URL such as "http://127.0.0.1:8080/attempts/{key}"`
	lookup := &executor.Lookup{
		URL:      s.required("url", urlExample).text("", urlExample),
		Headers:  readHeaders(s.get("headers")),
		Outcomes: readRules(s.required("outcomes", "rules such as [{status: 200, json: {state: paid}, as: succeeded}]"), lookupRuleKeys),
	}
	call.Secrets = append(call.Secrets, s.get("url").secretsInURL()...)
	if lookup.Headers == nil && !s.get("headers").absent() {
		lookup.Headers = map[string]string{} // none, and not the call's
	}
	call.Lookup = lookup
}

// readSettleAfter needs e's Timeout and MaxAge.
func readSettleAfter(lookup value, e *Executor) {
	settle := lookup.section(lookupKeys).get("settle_after")
	e.SettleAfter = settle.duration(0, span{1, math.MaxInt64, "a positive duration, or remove the key"})
	if e.SettleAfter > 0 && e.MaxAge > 0 && e.SettleAfter >= e.MaxAge-e.Timeout {
		settle.failf("with executor.timeout, %s reaches executor.max_age, so a transfer would be too old to send again "+
			"by the time that not_executed is believed; shorten it, or raise max_age", settle.shown())
	}
}

// NeverSettles reports whether a lookup can answer not_executed, but is never believed.
func (e *Executor) NeverSettles() bool {
	return e.HTTP.Lookup != nil && e.SettleAfter == 0 &&
		slices.ContainsFunc(e.HTTP.Lookup.Outcomes, func(r executor.Rule) bool { return r.As == transfer.OutcomeNotExecuted })
}
