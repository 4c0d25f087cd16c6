package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/transfer"
)

// Headline says how a pipeline stands to someone who has never read its configuration. It may hold row values.
// Its sentences give times and not ages, so that they stay the same from one report to the next.
type Headline struct {
	// Level is LevelOK, LevelWarning or LevelFailing. It is failing exactly if the pipeline is not healthy.
	Level Level `json:"level"`
	// Text tells of what matters most, and Also of the rest.
	Text string   `json:"text"`
	Also []string `json:"also"`
	// Transfers are those that the sentences name.
	Transfers []string `json:"transfer_ids"`
}

// news collects a headline's sentences. Each check that does not pass gets one.
type news struct {
	*Report
	// stops tell that no call is made, and so come before even the problems.
	stops, problems []string
	// stalls tell of a lack of progress. They follow the problems and the doubts, which may be its cause.
	doubts, stalls, warnings []string
	transfers                []string
}

func headline(r *Report) Headline {
	n := &news{Report: r, transfers: []string{}}
	n.tellPauses()
	for _, c := range r.Checks {
		switch {
		case c.Name == "doubt" && c.Level == LevelWarning:
			n.doubts = []string{n.tellDoubts()}
		case c.Name == "instances" && c.Level.Problem() && n.onlyStalled():
			n.stalls = []string{"Some transfers have made no progress for more than a minute."}
		case c.Level.Problem():
			n.problems = append(n.problems, n.tell(c)...)
		case c.Level == LevelWarning:
			n.warnings = append(n.warnings, n.tell(c)...)
		}
	}
	h := Headline{Level: LevelOK, Transfers: n.transfers}
	switch {
	case !r.Healthy:
		h.Level = LevelFailing
	case len(n.stops)+len(n.doubts)+len(n.warnings) > 0:
		h.Level = LevelWarning
	}
	sentences := slices.Concat(n.stops, n.problems, n.doubts, n.stalls, n.warnings)
	if len(sentences) == 0 {
		sentences = []string{n.allWell()}
	}
	h.Text, h.Also = sentences[0], sentences[1:]
	h.Also = append(h.Also, n.tellClosedDestinations()...)
	return h
}

func (n *news) allWell() string {
	b := n.Backlog
	switch {
	case b == nil:
		return "All is well: changes are being passed on."
	case !b.Complete:
		return "Nothing has failed, but it is not known how many transfers wait."
	case n.Calls.Limit == 0:
		return "All is well: transfers are being published."
	case b.Total == 0:
		return "All is well: no transfer waits."
	case b.KeptBack.Total == b.Total:
		most := slices.MaxFunc(b.KeptBack.Causes(), func(x, y Cause) int { return cmp.Compare(x.Transfers, y.Transfers) })
		return "Nothing has failed, but transfers wait for " + most.Awaited + "."
	}
	return "All is well: transfers are being paid."
}

// tellPauses tells of what keeps all calls back.
func (n *news) tellPauses() {
	for _, p := range n.Pauses {
		if p.Reason == diagnosis.NameLedgerStopped {
			n.stops = append(n.stops, "All payments are stopped until an operator has run a recovery, because binlane's records of what was paid may be incomplete.")
		}
		if p.Reason == diagnosis.NamePaused {
			n.stops = append(n.stops, "Calls to the payment service are "+n.paused(p)+".")
		}
	}
	if len(n.Closed) > 0 && n.Closed[0].Destination == gate.Whole {
		n.stops = append(n.stops, "No payment is sent until "+n.clock(n.Closed[0].Until)+", when a maintenance window ends.")
	}
}

func (n *news) paused(p Pause) string {
	until := "someone resumes them"
	if !p.Until.IsZero() {
		until = n.clock(p.Until)
	}
	return "paused by " + cmp.Or(p.By, "an operator") + " until " + until
}

// clock leaves out the date of the report's own day.
func (n *news) clock(at time.Time) string {
	at = at.UTC()
	if at.Format(time.DateOnly) == n.At.UTC().Format(time.DateOnly) {
		return at.Format("15:04 UTC")
	}
	return at.Format("2006-01-02 15:04 UTC")
}

// plainWords are for the checks that have one thing to say.
var plainWords = map[string]string{
	"state":     "binlane cannot read its own records, so nothing is known about the transfers.",
	"source":    "binlane cannot read the application's database.",
	"kafka":     "Kafka cannot be used, so work has probably stopped, and it is not known how much waits.",
	"relay":     "New transfers are not picked up, because no process is reading the database's changes.",
	"consumer":  "No payment is sent, because no process that sends them is running.",
	"scheduler": "Booked transfers do not start when they are due, because no process that starts them is running.",
	"gap":       "New transfers are not picked up, because a part of the database's changes could not be read.",
	"lag":       "New transfers are picked up more than a minute late, or not at all.",
	"window":    "A maintenance window is set for a destination that no recent transfer has, so its name may be misspelled.",
	"accepted":  "The payment service has accepted a transfer long ago, and has not finished it.",
	"wait":      "A transfer has waited for more than " + fmt.Sprint(longWait.Minutes()) + " minutes.",
}

// tell returns no sentence for what tellPauses has said.
func (n *news) tell(c Check) []string {
	switch c.Name {
	case "ledger":
		return nil
	case "pause":
		return n.tellOtherPauses()
	case "executor":
		return n.tellFailures()
	case "held":
		return []string{n.tellHeld()}
	case "instances":
		return n.tellInstances(c)
	case "audit":
		if c.Level == LevelFailing {
			return []string{"The application's table and binlane's records disagree about some transfers."}
		}
		return []string{"The comparison of the application's table with binlane's records is not up to date."}
	}
	if name, isExport := strings.CutPrefix(c.Name, exportCheckPrefix); isExport {
		return []string{n.tellExport(name, c.Level)}
	}
	switch name, isRoute := strings.CutPrefix(c.Name, route.CheckPrefix); {
	case isRoute && c.Level.Problem():
		return []string{"The route " + name + " is not passing all changes on."}
	case isRoute:
		return []string{"The route " + name + " is worth a look."}
	}
	return []string{cmp.Or(plainWords[c.Name], "The check "+c.Name+" says: "+c.Detail+".")}
}

// onlyStalled reports whether no process has a problem but its lack of progress, whose cause is as often the payment service.
func (n *news) onlyStalled() bool {
	ownFault := func(own Check) bool { return own.Level.Problem() && own.Name != string(diagnosis.CheckProgress) }
	return !slices.ContainsFunc(n.Instances, func(i Instance) bool { return !i.Alive || slices.ContainsFunc(i.Checks, ownFault) })
}

func (n *news) tellInstances(c Check) []string {
	// Other checks tell of these two.
	untold := func(own Check) bool {
		return own.Name != string(diagnosis.CheckExecutor) && own.Name != string(diagnosis.CheckWindows)
	}
	switch {
	case slices.ContainsFunc(n.Instances, func(i Instance) bool { return !i.Alive }):
		return []string{"One of binlane's processes has crashed or is frozen."}
	case c.Level.Problem():
		return []string{"One of binlane's processes cannot do its work."}
	case slices.ContainsFunc(n.Instances, func(i Instance) bool { return slices.ContainsFunc(i.Checks, untold) }):
		return []string{"One of binlane's processes has a warning."}
	}
	return nil
}

func (n *news) pausesOf(reason diagnosis.Name) (pauses []Pause, destinations []string) {
	for _, p := range n.Pauses {
		if p.Reason == reason {
			pauses, destinations = append(pauses, p), append(destinations, p.Destination)
		}
	}
	return pauses, destinations
}

func (n *news) tellOtherPauses() (sentences []string) {
	switch pauses, names := n.pausesOf(diagnosis.NameDestinationPaused); {
	case len(pauses) == 1:
		sentences = append(sentences, "Calls to "+listed(names)+" are "+n.paused(pauses[0])+".")
	case len(pauses) > 1:
		sentences = append(sentences, "Calls to "+listed(names)+" are paused.")
	}
	if pauses, _ := n.pausesOf(diagnosis.NameRepartition); len(pauses) > 0 {
		sentences = append(sentences, "New transfers are not picked up until a change to Kafka's partitions has ended.")
	}
	return sentences
}

func (n *news) tellFailures() (sentences []string) {
	if pauses, _ := n.pausesOf(diagnosis.NameUnreachable); len(pauses) > 0 {
		sentences = append(sentences, "The payment service cannot be reached, so payments wait.")
	}
	if pauses, _ := n.pausesOf(diagnosis.NameBreaker); len(pauses) > 0 {
		sentences = append(sentences, "Calls to the payment service keep failing, so payments wait.")
	}
	if _, names := n.pausesOf(diagnosis.NameDestinationBreaker); len(names) > 0 {
		sentences = append(sentences, "Calls to "+listed(names)+" keep failing, so payments there wait.")
	}
	return sentences
}

func (n *news) name(l Lane) string {
	n.transfers = append(n.transfers, l.Transfer)
	return "transfer " + diagnosis.Word(l.Transfer)
}

func (n *news) tellHeld() string {
	held := n.Held
	switch {
	case len(held.Lanes) == 0:
		return "Some customers' payments wait for an operator's decision."
	case held.Count > 1:
		return fmt.Sprintf("The payments of %d customers wait for an operator's decision, the oldest about %s.", held.Count, n.name(held.Lanes[0].Lane))
	case held.Lanes[0].State == transfer.StateInDoubt:
		return "It is not known whether " + n.name(held.Lanes[0].Lane) + " was paid, and its customer's payments wait until an operator has found out."
	}
	return "One customer's payments wait for an operator's decision about " + n.name(held.Lanes[0].Lane) + "."
}

func (n *news) tellDoubts() string {
	oldest := n.Doubts.Lanes[0]
	sentence := "Since " + n.clock(oldest.Since) + " it is not known whether " + n.name(oldest) + " was paid, because the payment service has given no clear answer."
	if others := n.Doubts.Count - 1; others > 0 {
		return fmt.Sprintf("%s Others in doubt: %d.", sentence, others)
	}
	return sentence
}

// tellClosedDestinations does not say that transfers wait for them, since none may.
func (n *news) tellClosedDestinations() []string {
	var names []string
	var until time.Time
	for _, c := range n.Closed {
		if c.Destination != gate.Whole {
			names, until = append(names, c.Destination), c.Until
		}
	}
	switch len(names) {
	case 0:
		return nil
	case 1:
		return []string{"No payment is sent to " + listed(names) + " until " + n.clock(until) + ", when its maintenance window ends."}
	}
	return []string{"No payment is sent to " + listed(names) + " until their maintenance windows end."}
}

// listed names the first few.
func listed(names []string) string {
	const few = 3
	var words []string
	for _, name := range names[:min(len(names), few)] {
		words = append(words, diagnosis.Word(name))
	}
	if len(names) > few {
		words = append(words, fmt.Sprint(len(names)-few, " more"))
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return words[0]
}
