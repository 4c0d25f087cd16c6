package config

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// withValues is the example of the page on values, in a whole file.
func withValues(t *testing.T) string {
	example := fenced(t, string(must(os.ReadFile("../../docs/reference/values.md"))), "yaml")
	return "name: payouts\nkafka: {brokers: [\"127.0.0.1:9092\"]}\n" +
		"executor: {url: \"http://127.0.0.1/{fields.payee_account}\", outcomes: [{status: 200, as: succeeded}]}\n" +
		strings.Replace(example, "source:\n", "source:\n  dsn: u@tcp(127.0.0.1)/bank\n  table: transfers\n", 1)
}

func TestValuesPage(t *testing.T) {
	t.Setenv("HOST", "{now}")
	c, err := load(t, strings.Replace(withValues(t), `updated_at: "{now}"`, `updated_by: "${HOST}", note: ""`, 1))
	if err != nil {
		t.Fatal(err)
	}
	call, set := c.Executor.HTTP, c.Writeback.Set
	if !slices.Equal(call.Fields, []string{"amount", "payee_account", "cents"}) || !slices.Equal(call.Keep, []string{"result.message", "result.ref"}) {
		t.Errorf("a call has the fields %q, and keeps %q", call.Fields, call.Keep)
	}
	if !slices.Equal(c.Source.Fields, []string{"amount"}) {
		t.Errorf("a record has the fields %q", c.Source.Fields)
	}
	if set.Always[0].Value.Literals[0] != "{now}" || set.Always[1].Value.Literals[0] != "" || set.Succeeded[2].Value != nil {
		t.Errorf("a variable, an empty text and null gave %+v", set)
	}
}

func TestMistakesInValues(t *testing.T) {
	text := withValues(t)
	for _, c := range [][3]string{
		{"cents:", "Amount:", "source.computed.Amount: source.fields or another computed value has this name"},
		{"cents:", "a.b:", "not a valid name"},
		{`"CAST(t.amount * 100 AS SIGNED)"`, `""`, "source.computed.cents: the value is empty"},
		{`"CAST(t.amount * 100 AS SIGNED)"`, ``, "source.computed.cents: has no value"},
		{`AS SIGNED)"`, `AS SIGNED)) FROM x WHERE (1"`, "parentheses"},
		{`updated_at: "{now}"`, `updated_at: "{answer.at}"`, "writeback.set.always.updated_at: \"{answer.at}\": this placeholder has no value here; use {now}"},
		{`updated_at: "{now}"`, `updated_at: {now}`, "put a placeholder in quotes"},
		{`updated_at: "{now}"`, `updated_at: NOW()`, `write "{now}"`},
		{`updated_at: "{now}"`, `note: x, updated_at`, "write null for NULL"},
		{`paid_at:`, `BANK_REF:`, "already set"},
		{`paid_at: "{now}"`, `paid_at: "{fields.memo}"`, "not in source.fields or source.computed"},
		{"always:", "claimed:", "writeback.set.claimed: unknown key"},
		{"  claimed: PROCESSING\n  succeeded: DONE\n", "  without_claim: true\n", "set writeback.succeeded"},
	} {
		if _, err := load(t, strings.Replace(text, c[0], c[1], 1)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s: got %v, want %s", c[1], err, c[2])
		}
	}
}
