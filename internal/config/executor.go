package config

import (
	"crypto/tls"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/payout/template"
	"github.com/binlane/binlane/transfer"
)

func readExecutor(v value, source Source) *Executor {
	if v.blank() {
		return nil
	}
	s := v.section(executorKeys)
	e := &Executor{
		Idempotent:  s.get("idempotent").boolean(),
		Timeout:     s.get("timeout").duration(20*time.Second, span{time.Millisecond, time.Hour, "1ms to 1h"}),
		MaxInFlight: s.get("max_in_flight").integer(30, 1, 10_000),
		Rate:        readRate(s.get("rate")),
		MaxAge:      s.get("max_age").duration(24*time.Hour, span{0, math.MaxInt64, "a positive duration, or 0 for no limit"}),
	}
	e.Closed = readClosed(s.get("closed"), source)
	if describesHTTP(s) {
		readCall(s, source, e)
	}
	if share := s.get("max_in_flight_per_destination"); source.Columns.Destination != "" {
		e.PerDestination = share.integer((e.MaxInFlight+1)/2, 1, e.MaxInFlight)
	} else if !share.absent() {
		share.failf("transfers have no destination; name its column in source.columns.destination, or remove the key")
	}
	return e
}

// readCall needs e's limits.
func readCall(s section, source Source, e *Executor) {
	secured := readTLS(s)
	e.HTTP = followFiles(s.value, func(s section) executor.Config { return readRequests(s, secured) })
	e.HTTP.Fields, e.HTTP.Connections = source.CallFields(), e.MaxInFlight
	readSettleAfter(s.get("lookup"), e)
	if s.file.err == nil {
		e.LookupPaths = checkCall(s.value, e.HTTP)
	}
}

// readRequests reads what may follow a file.
func readRequests(s section, secured *tls.Config) executor.Config {
	const urlExample = `a URL such as "http://127.0.0.1:8080/transfers/{id}/execute"`
	call := executor.Config{
		// Placeholders from the environment count here, so that a variable can hold the whole URL.
		URL:      s.required("url", urlExample+", or for a Go handler remove the keys that describe an HTTP call").text("", urlExample),
		Method:   s.get("method").choice("POST", "POST", "PUT", "PATCH", "DELETE", "GET"),
		Headers:  readHeaders(s.get("headers")),
		Format:   executor.Format(s.get("format").choice("", string(executor.JSON), string(executor.Form), string(executor.XML))),
		Body:     readBody(s.get("body")),
		Outcomes: readRules(s.required("outcomes", "rules such as [{status: 200, as: succeeded}]"), ruleKeys),
		OAuth2:   readOAuth2(s.get("oauth2")),
		Sign:     readSign(s.get("sign")),
		Proxy:    s.get("proxy").secret(`a URL such as "http://proxy.internal:3128"`),
		Secrets:  s.get("url").secretsInURL(),
		TLS:      secured,
	}
	readLookup(s.get("lookup"), &call)
	return call
}

// checkCall has the executor check its own configuration, and finds the line of what it refuses.
func checkCall(v value, call executor.Config) (lookupPaths []string) {
	checked, err := executor.New(call)
	if err == nil {
		checked.Close()
		return checked.LookupPaths()
	}
	mistake, ok := errors.AsType[*executor.ConfigError](err)
	if !ok {
		v.failf("%v", err)
		return nil
	}
	at := v.descend(mistake.Path)
	if mistake.Placeholder != "" && strings.Contains(at.node.Value, mistake.Placeholder) {
		at.failf("%q: %s", mistake.Placeholder, mistake.Problem)
		return nil
	}
	at.failf("%s", mistake.Problem)
	return nil
}

func readRate(v value) float64 {
	const want = "calls a second, from 0.001 to 1000000, or 0 for no limit"
	rate, err := strconv.ParseFloat(v.text("0", want), 64)
	if allowed := rate == 0 || rate >= 0.001 && rate <= 1e6; err != nil || !allowed {
		v.failf("%s is not allowed; write %s", v.shown(), want)
	}
	return rate
}

func readHeaders(v value) map[string]string {
	entries := v.entries()
	if len(entries) == 0 {
		return nil
	}
	headers := map[string]string{}
	for _, e := range entries {
		if e.blank() {
			// In { }, the rest of a value that holds a comma becomes a key, so the name is not shown.
			value{file: v.file, key: v.key, line: e.line}.failf(`a header has no value; write Name: "value", with the space and the quotes`)
		}
		e.refuseOddSpace(e.node.Value)
		e.refuseCutShort()
		headers[e.name], _ = e.expand("text", template.Escape)
	}
	return headers
}

func readBody(v value) executor.Node {
	if v.absent() {
		return nil
	}
	if isNull(v.node) {
		v.failf(`has no value; write a mapping such as {transferNo: "{id}"}, or remove the key for the default body`)
	}
	return readNode(v)
}

func readNode(v value) executor.Node {
	switch node := v.node; {
	case node.Kind == yaml.MappingNode:
		object := executor.Object{}
		for _, e := range v.entries() {
			if strings.Contains(e.name, "{") {
				e.failf("a name in the body cannot hold a placeholder or a variable; write it out")
			}
			object = append(object, executor.Member{Name: e.name, Value: readNode(e.value)})
		}
		return object
	case node.Kind == yaml.SequenceNode:
		array := executor.Array{}
		for _, item := range v.items("a list") {
			array = append(array, readNode(item))
		}
		return array
	case isNull(node):
		if node.Value == "" {
			v.failf(`has no value; write one after a colon and a space, or null to send none`)
		}
		return executor.Literal("null")
	case node.ShortTag() == "!!bool":
		return executor.Literal(strings.ToLower(node.Value))
	case node.Style == 0 && template.IsNumber(node.Value):
		return executor.Literal(node.Value)
	default:
		// A body is stored, so its variables stay as they are until it is sent.
		text, _ := v.replace("text", template.Escape("${"), func(reference, _ string) string { return reference })
		return executor.String(text)
	}
}

func readRules(v value, k keys) []executor.Rule {
	var outcomes []string
	for _, outcome := range executor.Outcomes {
		outcomes = append(outcomes, string(outcome))
	}
	var rules []executor.Rule
	for _, item := range v.items("a list of rules such as [{status: 200, as: succeeded}]") {
		s := item.section(k)
		var rule executor.Rule
		for _, status := range s.required("status", "an HTTP status such as 200, or a list").oneOrMore("a status or a list of them") {
			rule.Status = append(rule.Status, status.integer(0, 200, 599))
		}
		rule.JSON = readConditions(s.get("json"))
		rule.XML = readConditions(s.get("xml"))
		rule.Text = readPattern(s.get("text"))
		rule.As = transfer.Outcome(s.required("as", "succeeded, accepted, rejected, deferred or not_executed").choice("", outcomes...))
		rule.NewKey = s.get("new_key").boolean()
		rules = append(rules, rule)
	}
	return rules
}

func readPattern(v value) string {
	const want = `a regular expression such as "^DECLINED"`
	if v.absent() {
		return ""
	}
	// A pattern lost to a slip would leave a rule that matches every answer.
	pattern, _ := v.expand(want, asIs)
	if pattern == "" {
		v.failf("has no value; write %s, or remove the key", want)
	}
	return pattern
}

func readConditions(v value) map[string]string {
	if v.absent() {
		return nil
	}
	conditions := map[string]string{}
	for _, e := range v.entries() {
		if isNull(e.node) && e.node.Value != "" {
			conditions[e.name] = strings.Replace(e.node.Value, "~", "null", 1)
			continue
		}
		conditions[e.name], _ = e.expand(`one expected value under a dotted path, as in {result.code: "0000"}`, asIs)
	}
	// Conditions lost to a slip of indentation would leave a rule that matches every answer.
	if len(conditions) == 0 {
		v.failf(`has no conditions; write some, as in {result.code: "0000"}, or remove the key`)
	}
	return conditions
}
