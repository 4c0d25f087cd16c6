package simulation

import (
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
)

const (
	partitions = 3
	timeout    = time.Second
	// One seed in backlogEvery has more transfers than the machine has room for.
	backlogEvery = 250
)

// settings are a run's configuration, load and faults.
type settings struct {
	rules attempt.Rules
	// limits are the highest that any instance has, and inFile those that the next start or reload takes.
	limits, inFile gate.Limits
	destinations   []string
	// finals means that source.final has the statuses of the outcomes, which the application writes for an accepted call.
	finals bool

	instanceCount, hashed int
	users, transfers      int
	// Transfers are booked until busy, and faults strike until storm.
	busy, storm time.Duration
	// siege means many users and one long outage, which is what a breaker is for.
	siege   bool
	backlog bool
	// skew is how far the source's clock is ahead of the ledger's.
	skew time.Duration
	// commitLag is what each step's commit takes, also after the storm.
	commitLag time.Duration
	faults    map[fault]bool
}

func (w *world) chooseSettings(seed uint64) {
	w.rules = attempt.Rules{Name: "p", Idempotent: w.chance(40), Timeout: timeout, MaxAge: pick(w, 0, 0, 12*time.Second, time.Minute), Body: body}
	w.rules.OtherTerms = func(sent, now []byte) bool { return sent != nil && string(sent) != string(now) }
	if w.chance(60) {
		w.rules.Lookups = attempt.Lookups{Enabled: true, NamesKey: w.chance(50), SettleAfter: pick(w, 0, 2*time.Second, 5*time.Second)}
	}
	if w.chance(35) {
		w.rules.Mark = "claimed"
	}
	w.rules.WritesSucceeded = w.rules.Mark != "" || w.chance(60)
	w.rules.WritesRejected = w.rules.Mark != "" || w.chance(60)
	w.limits = gate.Limits{MaxInFlight: pick(w, 1, 2, 3, 5), Rate: pick(w, 0, 0, 0, 2, 20.0)}
	w.destinations = []string{gate.Whole}
	if w.chance(40) {
		w.destinations, w.limits.PerDestination = []string{"east", "west"}, 1+w.random.IntN(w.limits.MaxInFlight)
	}
	w.instanceCount, w.hashed = pick(w, 1, 2, 3), pick(w, 1, 2, 3, 3, 3)
	w.users, w.transfers = pick(w, 1, 2, 3, 6), 2+w.random.IntN(6)
	w.busy, w.storm = pick(w, time.Second, 6*time.Second), pick(w, 10*time.Second, 25*time.Second)
	w.siege = w.chance(6)
	if w.siege {
		w.users, w.transfers, w.storm = 16, 16, pick(w, 30*time.Second, 100*time.Second)
	}
	if seed%backlogEvery == 0 {
		w.chooseBacklog(seed / backlogEvery)
	}
	w.finals = w.chance(40)
	w.chooseFaults()
	w.chooseWindows()
	w.note("idempotent=%t lookups=%+v max_age=%s mark=%q writes=%t,%t limits=%+v storm=%s commits=%s finals=%t", w.rules.Idempotent, w.rules.Lookups,
		w.rules.MaxAge, w.rules.Mark, w.rules.WritesSucceeded, w.rules.WritesRejected, w.limits, w.storm, w.commitLag, w.finals)
}

// chooseBacklog overflows the lanes, the destinations' queues or the page of heads, by turns.
func (w *world) chooseBacklog(turn uint64) {
	w.siege, w.backlog = false, true
	w.busy, w.storm = time.Second, 10*time.Second
	w.limits, w.destinations = gate.Limits{MaxInFlight: 200, Rate: pick(w, 0, 0, 500.0)}, []string{gate.Whole}
	w.rules.MaxAge = 0
	switch turn % 3 {
	case 0:
		w.users, w.transfers = 3, 1200
	case 1:
		w.users, w.transfers = 1500, 2000
		w.destinations, w.limits.PerDestination = []string{"east", "west"}, 20
		w.instanceCount = pick(w, 1, 2)
	default:
		w.users, w.transfers, w.hashed = 6000, 7000, 1
	}
}

func body(e *attempt.Entry, _ string, fields []byte) ([]byte, error) {
	return []byte(e.RowUser() + "/" + string(fields)), nil
}
