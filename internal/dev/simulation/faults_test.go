package simulation

import (
	"time"

	"github.com/binlane/binlane/internal/payout/machine"
)

// fault is anything that disturbs a transfer's plain way from its move to its payment.
type fault string

const (
	faultCrash         fault = "crash"
	faultStop          fault = "orderly stop"
	faultFreeze        fault = "freeze"
	faultLostCommit    fault = "commit whose result is lost"
	faultFailedCommit  fault = "failed commit"
	faultLateCommit    fault = "commit that arrives after its error"
	faultSlowCommits   fault = "slow commits"
	faultFailedRead    fault = "failed read of the ledger"
	faultFailedCheck   fault = "failed row check"
	faultFailedWitness fault = "failed request to Kafka"
	faultSlowSurvey    fault = "slow survey"
	faultKafkaDown     fault = "outage of Kafka"
	faultNoOffsets     fault = "deleted offsets"
	faultRepartition   fault = "repartition"
	faultRebalance     fault = "rebalance"
	faultRestore       fault = "restored ledger"
	faultRestoreBoth   fault = "restored ledger and table"
	faultRestoreAll    fault = "restored ledger, table and topic"

	faultSkew      fault = "skewed clock"
	faultSlowRelay fault = "slow relay"
	faultRepublish fault = "repeated records"
	faultReplay    fault = "replay"
	faultSweep     fault = "sweep"

	faultCancel      fault = "cancellation"
	faultRebook      fault = "rebooking"
	faultUserChange  fault = "change of user"
	faultEdit        fault = "change of amount and destination"
	faultReuse       fault = "new row with a paid id"
	faultForeignMark fault = "mark of another system"
	faultRace        fault = "change to a row in the middle of its turn"
	faultRowLock     fault = "locked row"
	faultBlockedMark fault = "blocked mark"
	faultLateMark    fault = "mark that arrives after its error"
	faultLargeRows   fault = "check that is cut short"
	faultExisting    fault = "row from before the first start"

	faultReject     fault = "rejection"
	faultDefer      fault = "deferral"
	faultRefuse     fault = "refusal"
	faultAccept     fault = "acceptance"
	faultSpentKey   fault = "refusal that spends its key"
	faultLostCall   fault = "lost call"
	faultQueuedCall fault = "queued call"
	faultLostAnswer fault = "lost answer"
	faultLateAnswer fault = "late answer"
	faultSlowLookup fault = "slow lookup"
	faultLostLookup fault = "failed lookup"
	faultOutage     fault = "outage of the executor"
	faultBankOutage fault = "outage of a destination"

	faultPause   fault = "pause"
	faultResume  fault = "resume without a pause"
	faultWindow  fault = "window"
	faultReload  fault = "reload"
	faultRetry   fault = "retry"
	faultExclude fault = "exclusion"
	faultStale   fault = "stale resolution"
	faultHasty   fault = "hasty resolution"
)

var (
	processFaults = []fault{
		faultCrash, faultStop, faultFreeze, faultLostCommit, faultFailedCommit, faultLateCommit, faultSlowCommits, faultFailedRead, faultFailedCheck,
		faultFailedWitness, faultSlowSurvey, faultKafkaDown, faultNoOffsets, faultRepartition, faultRebalance, faultRestore, faultRestoreBoth, faultRestoreAll,
	}
	otherFaults = []fault{
		faultSkew, faultSlowRelay, faultRepublish, faultReplay, faultSweep,
		faultCancel, faultRebook, faultUserChange, faultEdit, faultReuse, faultForeignMark, faultRace, faultRowLock, faultBlockedMark, faultLateMark, faultLargeRows, faultExisting,
		faultReject, faultDefer, faultRefuse, faultAccept, faultSpentKey, faultLostCall, faultQueuedCall, faultLostAnswer, faultLateAnswer,
		faultSlowLookup, faultLostLookup, faultOutage, faultBankOutage,
		faultPause, faultResume, faultWindow, faultReload, faultRetry, faultExclude, faultStale, faultHasty,
	}
)

// chooseFaults leaves some kinds out of each run, since one kind can keep another from mattering.
func (w *world) chooseFaults() {
	w.faults = make(map[fault]bool, len(processFaults)+len(otherFaults))
	share := pick(w, 30, 50, 80)
	if w.siege || w.backlog {
		share = 10
	}
	for _, f := range processFaults {
		w.faults[f] = w.chance(share)
	}
	for _, f := range otherFaults {
		w.faults[f] = w.chance(share)
	}
	// After a recovery, only clocks order some moves, and any mark may be a forgotten claim's.
	// Nor could the operator, who is asked about a transfer, tell its rows apart.
	if w.faults[faultRestore] || w.faults[faultRestoreBoth] || w.faults[faultNoOffsets] {
		w.faults[faultSkew], w.faults[faultForeignMark], w.faults[faultReuse] = false, false, false
	}
	w.faults[faultAccept] = w.faults[faultAccept] && (w.finals || w.rules.Lookups.Enabled)
	// With the topic gone too, nothing is left of a payment but its row's due time.
	w.faults[faultRestoreAll] = w.faults[faultRestoreBoth] && !w.faults[faultRebook] && !w.faults[faultRetry]
	if !w.backlog && !w.siege && w.strikes(faultSlowCommits, 10) {
		w.commitLag = w.upTo(4 * time.Second)
	}
	if w.strikes(faultSkew, 100) {
		w.skew = pick(w, -3*time.Second, 3*time.Second)
	}
}

// strikes reports whether the fault happens now.
func (w *world) strikes(f fault, percent int) bool {
	if !w.stormy() || !w.chance(percent) || !w.faults[f] {
		return false
	}
	w.reached.faults[f]++
	w.note("fault: %s", f)
	return true
}

// race aims a change at one of the rows that a step has in hand. Chance alone seldom hits those milliseconds.
func (w *world) race(rows []machine.Question) {
	r := w.table.row(pick(w, rows...).Transfer)
	changes := []func(*row){w.changeUser, w.changeUser, w.cancel, w.operator.exclude}
	change := changes[w.random.IntN(len(changes))]
	w.after(w.upTo(5*time.Millisecond), func() { w.change(r, change) })
}

// planFaults sets the times of the faults that no step brings about.
func (w *world) planFaults() {
	plan := func(f fault, most int, do func()) {
		for n := w.random.IntN(most + 1); n > 0 && w.faults[f]; n-- {
			w.after(w.upTo(pick(w, w.busy+time.Second, w.storm)), func() {
				if w.strikes(f, 100) {
					do()
				}
			})
		}
	}
	plan(faultRebalance, 2, func() { w.kafka.rebalance(pick(w, append([]*instance{nil}, w.instances...)...)) })
	plan(faultStop, 2, w.stopOne)
	plan(faultKafkaDown, 1, w.kafka.breakDown)
	plan(faultNoOffsets, 1, w.kafka.deleteOffsets)
	plan(faultRepartition, 2, w.ledger.repartition)
	plan(faultRestore, 1, func() { w.operator.backUp(false) })
	plan(faultRestoreBoth, 1, func() { w.operator.backUp(true) })
	plan(faultRepublish, 2, w.relay.republish)
	plan(faultReplay, 1, w.relay.replay)
	plan(faultSweep, 2, w.relay.sweep)
	plan(faultCancel, 3, func() { w.change(w.table.pick(), w.cancel) })
	plan(faultUserChange, 2, func() { w.change(w.table.pick(), w.changeUser) })
	plan(faultEdit, 3, func() { w.change(w.table.pick(), w.edit) })
	plan(faultReuse, 4, func() { w.change(w.table.pick(), w.reuse) })
	plan(faultForeignMark, 6, func() { w.change(w.table.pick(), w.takeOver) })
	plan(faultRowLock, 2, func() { w.change(w.table.pick(), w.holdRow) })
	plan(faultPause, 2, w.operator.pause)
	plan(faultResume, 3, w.operator.resume)
	plan(faultReload, 3, w.reload)
	plan(faultRetry, 3, func() { w.operator.retry(w.table.pick()) })
	plan(faultExclude, 2, func() { w.operator.exclude(w.table.pick()) })
	if w.siege {
		w.after(w.upTo(w.busy/4), func() { w.bank.breakDown(w.chance(30), w.storm) })
		return
	}
	plan(faultOutage, 1, func() { w.bank.breakDown(false, w.upTo(w.storm)) })
	plan(faultBankOutage, 1, func() { w.bank.breakDown(true, w.upTo(w.storm)) })
}
