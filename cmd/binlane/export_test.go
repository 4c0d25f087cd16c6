package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
)

// exportExample returns the page's first block of that kind.
func exportExample(t *testing.T, kind string) string {
	page, err := os.ReadFile("../../docs/reference/export.md")
	must(t, err)
	return string(regexp.MustCompile("(?s)```" + kind + "\n(.*?)```").FindSubmatch(page)[1])
}

func TestExportWritesWhatWasSentAndTheSameBytesAgain(t *testing.T) {
	t.Parallel()
	server := stacktest.OwnSSH(t)
	s := newScene(t, setting{sections: []string{withoutMarks, exportExample(t, "yaml")}, bank: bank.Options{Decide: func(call bank.Call) bank.Action {
		if call.UserID == "9" {
			return bank.Reject()
		}
		return bank.Pay()
	}}})
	s.program.Env = append(s.program.Env, "TOKEN="+password)
	folder := filepath.Dir(s.program.Config)
	must(t, os.Symlink(server.KeyFile, filepath.Join(folder, "id_ed25519")))
	must(t, os.WriteFile(filepath.Join(folder, "known_hosts"), []byte("["+strings.Replace(server.Addr(), ":", "]:", 1)+" "+server.HostKeys[0]), 0o600))
	wantWords(t, s.command(exitUsage, "export", "--columns", "amout").Log(), "--columns", "account_no")

	p := s.serve("run")
	s.awaitStatus(s.insert("PREPARATION", 7)[0], "DONE")
	s.exec("UPDATE {table} SET amount = 1")
	s.exec("INSERT INTO {table} (id, user_id, status, account_no) VALUES (2, 9, 'PREPARATION', '=1+1\n|')")
	s.awaitStatus("2", "FAILED")
	s.stop(p)
	s.alter("transfer_id = '1'", func(e *attempt.Entry) {
		e.SentAt = time.Date(2026, 3, 1, 6, 30, 0, 0, time.UTC)
		e.StateAt = e.SentAt.Add(132 * time.Millisecond)
	})

	want := strings.Replace(exportExample(t, "csv"), "payouts", s.name, 1)
	example := strings.Fields(exportExample(t, "sh"))[1:]
	day, name := example[:len(example)-2], example[len(example)-1]
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(want)))
	for out, path := range map[string]string{filepath.Join(folder, name): filepath.Join(folder, name), "sftp://" + server.User + "@" + server.Addr() + "/~/" + name: filepath.Join(server.Home, name)} {
		args := append(day[:len(day):len(day)], "--out", out)
		if r := ask[exportResult](s, append(args, "--dry-run")...); r.SHA256 != sum {
			t.Errorf("the dry run gives %+v", r)
		} else if _, err := os.Stat(path); err == nil {
			t.Error("the dry run wrote the file")
		}
		for range 2 {
			wantWords(t, s.command(0, args...).Output(), "count 1", sum)
		}
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("%s holds (%v)\n%swant\n%s", out, err, got, want)
		}
		manifest, _ := os.ReadFile(path + ".manifest.json")
		wantWords(t, string(manifest), `"count":1,`, sum, `"until":"2026-03-02T00:00:00Z"`)
	}

	today, path := time.Now().Add(-time.Hour).Format(time.RFC3339), filepath.Join(folder, "today.jsonl")
	soon := time.Now().Add(time.Second)
	printed := s.command(0, "export", "--since", today, "--until", soon.Format(time.RFC3339Nano), "--format", "pairs", "--columns", "transfer_id,state,account_no")
	if got := printed.Output(); got != "transfer_id=2&state=rejected&account_no=%3D1%2B1%0A|\n" || time.Now().Before(soon) {
		t.Errorf("today's export is %q, or came before its period was over", got)
	}
	wantWords(t, printed.Log(), "count 1")
	if got := s.exported("1970-01-01", instant(), "--state", "succeeded,succeeded", "--columns", "transfer_id"); got != "1" {
		t.Errorf("the successes are %q", got)
	}
	if r := ask[exportResult](s, "export", "--since", "1h", "--dry-run"); r.Count != 1 {
		t.Errorf("a look at the last hour gave %+v", r)
	}

	refuse := func(exit int, cause, flags string) {
		t.Helper()
		refused := s.command(exit, append([]string{"export"}, strings.Fields(flags)...)...)
		wantWords(t, refused.Log(), cause)
		if _, err := os.Stat(path); err == nil || refused.Output() != "" {
			t.Errorf("export %s was refused, but wrote lines", flags)
		}
	}
	const march = "--since 2026-03-01 --until 2026-03-02 "
	refuse(exitUsage, "--since 24h counts from now", "--since 24h --until 2999-01-01 --out "+path)
	refuse(exitUsage, "--until 0s counts from now", "--since 2026-03-01 --until 0s --out "+path)
	refuse(exitUsage, "--until is missing", "--since 2026-03-01 --out "+path)
	if got := s.command(0, "export", "--since", "24h", "--state", "rejected", "--columns", "transfer_id").Output(); got != `{"transfer_id":"2"}`+"\n" {
		t.Errorf("a look at the last day gives %q", got)
	}
	refuse(exitUsage, "a rejected transfer would look like a succeeded one", march+"--columns transfer_id,amount")
	refuse(exitUsage, "a deferred transfer would look like a rejected one", march+"--state rejected,deferred --columns state=amount")
	refuse(exitFailed, "the period is not over", "--since 2026-03-01 --until 2999-01-01 --out "+path)
	s.exec("UPDATE {name}_state.journal SET details = '' WHERE step = ?", s.entries("transfer_id = '2'")[0].PayloadStep)
	refuse(exitFailed, "pruned", "--since 2026-03-01 --until "+instant())
}
