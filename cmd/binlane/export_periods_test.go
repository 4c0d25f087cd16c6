package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// instant is now, as a period's bound.
func instant() string { return time.Now().Format(time.RFC3339Nano) }

// exported returns a period's lines, sorted, with spaces between them. By default each is "ID:state".
func (s *scene) exported(since, until string, flags ...string) string {
	s.t.Helper()
	if flags == nil {
		flags = []string{"--columns", "transfer_id,state"}
	}
	args := []string{"export", "--since", since, "--until", until, "--format", "delimited", "--delimiter", ":", "--no-header"}
	lines := strings.Fields(s.command(0, append(args, flags...)...).Output())
	slices.Sort(lines)
	return strings.Join(lines, " ")
}

func (s *scene) wantExported(since, until, want string) {
	s.t.Helper()
	if got := s.exported(since, until); got != want {
		s.t.Errorf("from %s to %s the export has %q, want %q", since, until, got, want)
	}
}

func (s *scene) exportRefusal(since, until string) string {
	s.t.Helper()
	return s.command(exitFailed, "export", "--since", since, "--until", until).Log()
}

func TestAfterARestoreEachPaymentIsInOnePeriodOrTheExportIsRefused(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{sections: []string{withMarks}, bank: bank.Options{Decide: func(call bank.Call) bank.Action {
		if call.UserID == "9" && call.Number == 1 {
			return bank.Reject()
		}
		return bank.Pay()
	}}})
	sunday := instant()
	p := s.serve("run")
	s.awaitStatus(s.insert("PREPARATION", 1)[0], "DONE")
	monday := instant()
	since := instant()
	s.awaitStatus(s.insert("PREPARATION", 9)[0], "FAILED") // 2 is known to be rejected, and then paid without a record
	s.stop(p)
	_, restore := s.backup()

	p = s.serve("run")
	s.command(0, "retry", "2")
	s.awaitStatus("2", "DONE")
	s.awaitStatus(s.insert("PREPARATION", 1)[0], "DONE")
	tuesday := instant()
	s.wantExported(monday, tuesday, "2:rejected 2:succeeded 3:succeeded") // which is delivered
	s.awaitStatus(s.insert("PREPARATION", 2)[0], "DONE")
	s.awaitStatus(s.insert("PREPARATION", 9)[0], "FAILED")
	s.stop(p)
	s.move(s.insert("PREPARATION", 3)[0], "CANCELLED") // 6 is never sent
	restore()

	s.command(0, "recover", "--since", since)
	wednesday := instant()
	wantWords(t, s.exportRefusal(monday, wednesday), "has yet to take the moves of that time in again", "binlane run")
	s.serve("run")
	s.awaitStatus(s.insert("PREPARATION", 4)[0], "DONE")
	thursday := instant()
	s.wantExported(sunday, monday, "1:succeeded")
	s.wantExported(wednesday, thursday, "7:succeeded")
	stacktest.Eventually(t, "the export to name what is to be decided", func() bool {
		return strings.Contains(s.exportRefusal(monday, wednesday), "binlane list --suspect")
	})
	s.command(0, "resolve", "2", "3", "--as", "succeeded")
	s.command(0, "resolve", "5", "--as", "rejected")
	refusal := s.exportRefusal(monday, wednesday)
	if !strings.Contains(refusal, "paid then: 4 6;") && !strings.Contains(refusal, "paid then: 6 4;") {
		t.Errorf("4 and 6 are undecided, and the export says: %s", refusal)
	}
	wantWords(t, s.command(exitFailed, "audit").Output(), "could not be decided: 2", "binlane list --suspect")
	s.command(0, "resolve", "4", "--as", "succeeded")
	s.command(0, "resolve", "--suspect", "--as", "not_executed")

	// The ledger cannot know that Monday's file has 3 and lacks 4.
	wantWords(t, s.exportRefusal(tuesday, wednesday), "export the periods that touch it as one", "replaces any that was delivered")
	wantWords(t, s.exportRefusal(monday, tuesday), "export the periods that touch it as one")
	s.wantExported(monday, wednesday, "2:rejected 2:succeeded 3:succeeded 4:succeeded 5:rejected")
	s.wantExported(wednesday, instant(), "7:succeeded")
	if paid := s.bank.Paid(); paid != 5 {
		t.Errorf("the bank has paid %d, and the files have 5", paid)
	}
}

func TestALateSuccessLeavesTheRejectionInItsPeriod(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{executor: "timeout: 1s", bank: firstCalls("1", bank.PayAndDrop())})
	monday := instant()
	p := s.serve("run")
	s.drain(7)
	s.stop(p)

	asked, answer := newGate(t), newGate(t)
	lookup := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		asked.open()
		<-answer.Done()
	}))
	defer lookup.Close()
	defer answer.open()
	s.configure("timeout: 1s", fmt.Sprintf(`timeout: 1m, lookup: {url: "%s/{key}", outcomes: [{status: 200, as: succeeded}]}`, lookup.URL))
	s.serve("run")
	stacktest.Eventually(t, "a lookup", func() bool { return asked.Err() != nil })
	s.command(0, "resolve", "1", "--as", "rejected")
	tuesday := instant()
	delivered := ask[exportResult](s, "export", "--since", monday, "--until", tuesday, "--dry-run")

	answer.open()
	stacktest.Eventually(t, "the success", func() bool { return s.exported(tuesday, instant()) == "1:succeeded" })
	s.wantExported(monday, tuesday, "1:rejected")
	if again := ask[exportResult](s, "export", "--since", monday, "--until", tuesday, "--dry-run"); again.SHA256 != delivered.SHA256 {
		t.Errorf("the file was %+v, and is now %+v", delivered, again)
	}
}
