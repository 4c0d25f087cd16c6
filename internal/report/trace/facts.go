package trace

import (
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/report/status"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// Settings are the pipeline's.
type Settings struct {
	Rules   attempt.Rules
	Limits  gate.Limits
	Endings diagnosis.Endings
	// TableName is SCHEMA.TABLE, and Trigger is source.trigger.
	TableName  string
	Trigger    []string
	SweepOnGap bool
	diagnosis.Shell
}

// facts are all that was read. What follows from them takes no I/O and no clock.
type facts struct {
	*Settings
	id  string
	now time.Time

	// row is nil if there is none.
	row                 *source.Row
	story               ledger.Story
	rowRead, ledgerRead bool
	// reused means that the row seems to be a new one, and the ledger has not met it yet.
	reused bool

	// The rest is read only where it matters, and stays zero if it cannot be.
	place ledger.Place
	// way has the gates of the transfer's call and of its lane's head.
	way     ledger.Way
	report  status.Report
	relayAt position.Live
	// searched is nil if Kafka was not asked, or noKafka says that it did not answer.
	searched *searchResult
	noKafka  bool
	// headHistory is that of the transfer at the head of the lane.
	headHistory attempt.History
	notes
}

// standing returns the entry that says where the transfer stands, or nil.
func (f *facts) standing() *attempt.Entry {
	if e := f.last(func(e *attempt.Entry) bool { return e.State == transfer.StateSucceeded }); e != nil {
		return e
	}
	if e := f.live(); e != nil && f.last(f.mayStart) != nil {
		return e
	}
	// A sweep or a replay leaves an entry that is skipped, or will be. The ending that bars it stands.
	if f.story.Entries.Obstacle(attempt.Move{Kind: transfer.KindSweep}) != nil {
		return f.last(func(e *attempt.Entry) bool { return e.State.Ended() && e.State != transfer.StateSkipped })
	}
	// A record that found the transfer ended, or a recovery's note of its row, says nothing new.
	if e := f.last(func(e *attempt.Entry) bool { return !e.Barred() && e.Move.Kind != attempt.KindRecovery }); e != nil {
		return e
	}
	return f.last(func(*attempt.Entry) bool { return true })
}

// mayStart reports whether e has not ended, and is more than a repeat that its turn will find barred.
func (f *facts) mayStart(e *attempt.Entry) bool {
	return !e.State.Ended() && (e.State != transfer.StateWaiting || f.story.Entries.Obstacle(e.Move) == nil)
}

// live returns the open attempt, or else the transfer's first entry in its present lane, or nil.
func (f *facts) live() *attempt.Entry {
	if e := f.last(func(e *attempt.Entry) bool { return e.State.Open() }); e != nil {
		return e
	}
	latest := f.last(func(e *attempt.Entry) bool { return !e.State.Ended() })
	if latest == nil {
		return nil
	}
	return f.current().Find(func(e *attempt.Entry) bool { return !e.State.Ended() && e.User == latest.User })
}

// suspect reports whether the transfer may have been sent by a call that the ledger has forgotten.
func (f *facts) suspect() bool {
	return f.last(func(e *attempt.Entry) bool { return e.Suspect }) != nil
}

// mayBeForgotten reports whether the ledger has lost writes, among which may be a payment of the transfer, and no recovery has marked its suspects yet.
func (f *facts) mayBeForgotten() bool {
	e := f.standing()
	if e == nil {
		return f.way.Stopped && f.row != nil && (f.row.Status != source.StatusBooked || !f.row.Due.After(f.now))
	}
	return f.way.Stopped && (e.State != transfer.StateSucceeded || f.reused)
}

// askedAgain reports whether the row is known to have come back to the trigger status since e's call, though no entry says so yet.
func (f *facts) askedAgain(e *attempt.Entry) bool {
	return f.awaitsRecord() && (e.Marked || f.searched != nil && f.searched.record != nil)
}

// current leaves out the entries of earlier rows with the id.
func (f *facts) current() attempt.History { return f.story.Entries.Current() }

func (f *facts) last(match func(*attempt.Entry) bool) *attempt.Entry {
	for _, e := range slices.Backward(f.current()) {
		if match(e) {
			return e
		}
	}
	return nil
}

// rowIs is false for a row that fails source.where, whose status asks for nothing.
func (f *facts) rowIs(status source.Status) bool {
	return f.row != nil && f.row.Status == status && !f.row.Unwanted
}

// awaitsRecord reports whether a record would start the transfer, which its row asks for.
func (f *facts) awaitsRecord() bool {
	e := f.standing()
	return f.ledgerRead && f.rowIs(source.StatusTrigger) && f.row.User != "" &&
		(e == nil || e.State.Ended() && e.State != transfer.StateSucceeded && e.State != transfer.StateExcluded)
}

// settled reports whether nothing about the rest of the pipeline bears on the transfer.
func (f *facts) settled() bool {
	return f.live() == nil && !f.awaitsRecord() && !f.rowIs(source.StatusBooked) && f.last(writesBack) == nil
}

func writesBack(e *attempt.Entry) bool {
	return e.Chore == attempt.ChoreWriteSuccess || e.Chore == attempt.ChoreWriteRefusal
}
