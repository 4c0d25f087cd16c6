package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/payout/operator"
)

// given returns the scene with text as the standard input of its next command.
func (s *scene) given(text string) *scene {
	fed := *s
	fed.program.Stdin = strings.NewReader(text)
	return &fed
}

func TestDecisionsTakeIDsAndKeysFromAStatement(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{executor: "timeout: 2s", sections: []string{withMarks}, bank: bank.Options{Decide: func(call bank.Call) bank.Action {
		if call.TransferID == "1" && call.Number == 1 {
			return bank.Reject()
		}
		return bank.Drop()
	}}})
	s.serve("run")
	s.insert("PREPARATION", 7, 8, 9, 9, 9)
	s.awaitStatus("1", "FAILED")
	s.awaitCount("chore = 'write_refusal'", "0")
	key := func(id, attempt int) string { return fmt.Sprintf("%s:%d:%d", s.name, id, attempt) }
	s.command(0, "retry", "--keys", `"`+key(1, 1)+`"`)
	s.awaitCount("state = 'in_doubt' AND chore = 'decide'", "3")

	for input, words := range map[string]string{
		"transfer_id\r\n2\r\n":   `line 1, "transfer_id": neither`,
		"2\n\n3,100.00\n":        `line 3, "3,100.00": neither`,
		"2\n3\t100.00\n":         "line 2 has several columns",
		"2\n" + key(3, 1) + "\n": "add --keys",
		"\ufeff\r\n":             "names no transfer",
	} {
		wantWords(t, s.given(input).command(exitUsage, "resolve", "-", "--as", "succeeded").Log(), words)
	}
	// A spreadsheet rounds a long id to such a number, which may be another transfer's.
	wantWords(t, s.given("2E+0\n0.3e1\n2,\n2.4\n").command(exitUsage, "resolve", "-", "--as", "succeeded").Log(), "line 1,", "line 2,", "line 3,", "line 4,")
	for input, words := range map[string]string{
		key(2, 1) + "\nother:3:1\n":  `line 2, "other:3:1": it is no key of this pipeline`,
		key(1, 2) + "\n" + key(1, 1): "another attempt of its transfer",
	} {
		wantWords(t, s.given(input).command(exitUsage, "resolve", "-", "--keys", "--as", "succeeded").Log(), words)
	}
	s.awaitCount("state = 'in_doubt'", "3")

	left := s.given(key(1, 1)+"\n'"+key(2, 1)+"'\n").decide([]string{"2"}, "resolve", "-", "--keys", "--as", "rejected")
	wantWords(t, left["1"], "the latest is attempt 2")
	fromPowerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(" 4 \r\n\r\n\"05\"\r\n5\r\n")
	must(t, err)
	s.given(fromPowerShell).decide([]string{"5", "4"}, "exclude", "-")
	s.given("4").decide([]string{"4"}, "retry", "-")
	s.awaitEntries("1", "rejected,in_doubt,waiting")
}

func TestAListShowsWhatWasSentAndWhatWillBe(t *testing.T) {
	t.Parallel()
	const hostile = "\x1b[2J\u009b\u202e\t\n"
	s := newScene(t, setting{bank: firstCalls("1", bank.Drop()), source: `computed: {cents: "CAST(t.amount * 100 AS SIGNED)"}`})
	s.serve("run")
	s.exec("INSERT INTO {table} (id, user_id, status, amount) VALUES (1, 7, 'PREPARATION', 10), (2, 7, 'PREPARATION', 20), (3, 7, 'PREPARATION', 30)")
	s.awaitEntries("1", "in_doubt")
	s.awaitEntries("3", "waiting")
	s.exec("UPDATE {table} SET amount = amount + 1, account_no = ?", hostile)
	s.exec("DELETE FROM {table} WHERE id = 3")

	listed := ask[listResult](s, "list", "--fields")
	for i, want := range []struct {
		amount string
		from   operator.Origin
	}{{`"10.00"`, operator.FromCall}, {`"21.00"`, operator.FromRow}, {}} {
		if got := listed[i]; string(got.Fields["amount"]) != want.amount || got.FieldsFrom != want.from {
			t.Errorf("transfer %s has the amount %s from %q, want %+v", got.TransferID, got.Fields["amount"], got.FieldsFrom, want)
		}
	}
	if sent, unsent := listed[0].Fields["cents"], listed[1].Fields["cents"]; !strings.Contains(string(sent), "1000") || !strings.Contains(string(unsent), "2100") {
		t.Errorf("the computed values are %s and %s", sent, unsent)
	}
	var account string
	must(t, json.Unmarshal(listed[1].Fields["account_no"], &account))
	text := s.command(0, "list", "--fields").Output()
	if all := text + s.command(0, "list", "--fields", "--json").Output(); account != hostile || strings.ContainsAny(all, "\x1b\u009b\u202e\t") || strings.Count(text, "\n") != 4 {
		t.Errorf("the account is %q, in %q", account, all)
	}
	if only := s.command(0, "list", "--fields", "Amount").Output(); !strings.Contains(only, "21.00") || strings.Contains(only, "account_no") {
		t.Errorf("one field is shown as:\n%s", only)
	}
	wantWords(t, s.command(exitUsage, "list", "--fields=fee").Log(), "amount, account_no")
}
