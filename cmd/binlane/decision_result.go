package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/operator"
	"github.com/binlane/binlane/internal/report/display"
	"github.com/binlane/binlane/transfer"
)

const (
	sendsAgain   = "not_executed sends a transfer again: if its call did move money, it pays twice"
	sendsSuspect = "a transfer that binlane recover held may have been sent before: if that moved money, it pays twice"
	sendsReused  = "an earlier transfer had this id: if the row is that same transfer, and it was paid, this pays twice"
)

type decisionResult struct {
	entryResult
	// WillSend means that the executor will be called in the transfer's turn.
	WillSend bool   `json:"will_send"`
	DryRun   bool   `json:"dry_run"`
	Warning  string `json:"warning,omitempty"`

	unwanted bool
}

func describeDecision(d *ledger.Decision, r operator.Result, key string) decisionResult {
	waits := r.Entry.State == transfer.StateWaiting
	described := decisionResult{entryResult: describeEntry(r.Entry, key), WillSend: waits && !r.Dormant && !r.Unwanted, DryRun: d.DryRun, unwanted: r.Unwanted}
	if waits && d.As == transfer.OutcomeNotExecuted {
		described.Warning = sendsAgain
	} else if waits && r.Suspect {
		described.Warning = sendsSuspect
	} else if waits && r.Reused {
		described.Warning = sendsReused
	}
	return described
}

func (r decisionResult) line() string {
	verb, auxiliary := "is now", "will"
	if r.DryRun {
		verb, auxiliary = "would be", "would"
	}
	line := fmt.Sprintf("transfer %s %s %s", display.Word(r.TransferID), verb, r.State)
	switch {
	case r.WillSend:
		line += ", and " + auxiliary + " be sent to the executor in its turn"
	case r.unwanted:
		line += ", but " + auxiliary + " not be sent until its row meets source.where"
	case r.State == transfer.StateWaiting:
		line += ", but " + auxiliary + " not be sent until its row is in the trigger status"
	}
	return line
}

func (r decisionResult) lines() []string {
	if r.Warning == "" {
		return []string{r.line()}
	}
	return []string{r.line(), r.Warning}
}

type leftResult struct {
	TransferID string `json:"transfer_id"`
	// Left is the reason.
	Left string `json:"left"`
}

type decisionTotals struct {
	Decided int    `json:"decided"`
	Left    int    `json:"left"`
	DryRun  bool   `json:"dry_run"`
	Warning string `json:"warning,omitempty"`
}

// decisionsPrinter prints each batch as it is decided, so that memory does not grow with
// the result. Its JSON is the totals' object, which begins with the list "transfers".
type decisionsPrinter struct {
	json     bool
	out      *bufio.Writer // keeps its first error for Flush
	key      func(*attempt.Entry) string
	decision *ledger.Decision
	totals   decisionTotals
}

func newDecisionsPrinter(p *printer, d *ledger.Decision, key func(*attempt.Entry) string) *decisionsPrinter {
	return &decisionsPrinter{json: p.json, out: bufio.NewWriter(os.Stdout), key: key, decision: d, totals: decisionTotals{DryRun: d.DryRun}}
}

const openTransfers = `{"transfers":[`

func (p *decisionsPrinter) count() int { return p.totals.Decided + p.totals.Left }

func (p *decisionsPrinter) print(results []operator.Result) error {
	for _, r := range results {
		before := ","
		if p.count() == 0 {
			before = openTransfers
		}
		line, object, err := p.add(r)
		switch {
		case err != nil:
			return err
		case p.json:
			_, _ = fmt.Fprintf(p.out, "%s\n%s", before, object)
		default:
			_, _ = fmt.Fprintln(p.out, line)
		}
	}
	return p.out.Flush()
}

// add counts a result, and returns its two forms.
func (p *decisionsPrinter) add(r operator.Result) (line string, object []byte, err error) {
	if r.Refusal != nil {
		p.totals.Left++
		object, err = json.Marshal(leftResult{r.Transfer, r.Refusal.Error()})
		return fmt.Sprintf("transfer %s is left: %s", display.Word(r.Transfer), r.Refusal), object, err
	}
	described := describeDecision(p.decision, r, p.key(r.Entry))
	p.totals.Decided++
	p.totals.Warning = cmp.Or(p.totals.Warning, described.Warning)
	object, err = json.Marshal(described)
	return described.line(), object, err
}

// finish prints the totals, also of work that a failure cut short, and returns the command's error.
func (p *decisionsPrinter) finish(failure error) error {
	if failure != nil && p.count() == 0 {
		return failure
	}
	if outputClosed(failure) {
		return fmt.Errorf("the output was closed, so it stopped after %d transfers: run it again for any others", p.count())
	}
	if t := p.totals; t.Left > 0 && failure == nil {
		failure = fmt.Errorf("%d of %d transfers are left: the result gives each reason", t.Left, p.count())
	}
	return cmp.Or(p.printTotals(), failure)
}

func (p *decisionsPrinter) printTotals() error {
	if p.json {
		object, err := json.Marshal(p.totals)
		if err != nil {
			return err
		}
		if p.count() == 0 {
			_, _ = p.out.WriteString(openTransfers)
		}
		_, _ = fmt.Fprintf(p.out, "\n],%s\n", object[1:])
		return p.out.Flush()
	}
	form := "decided %d, and left %d\n"
	if p.totals.DryRun {
		form = "would decide %d, and leave %d\n"
	}
	_, _ = fmt.Fprintf(p.out, form, p.totals.Decided, p.totals.Left)
	if p.totals.Warning != "" {
		_, _ = fmt.Fprintln(p.out, p.totals.Warning)
	}
	return p.out.Flush()
}
