package simulation

import (
	"slices"

	"github.com/binlane/binlane/transfer"
)

// written sees a status before the row has it.
func (j *judge) written(r *row, to status) {
	switch {
	case to == statusSucceeded && !r.paid():
		j.w.fail("row %s is written as succeeded, but was not paid", r.id)
	case to == statusRejected && (r.paid() || !j.refused(r, r.moved)):
		j.w.fail("row %s is written as rejected, but its latest move was not", r.id)
	}
}

// close judges a world that has come to rest.
func (j *judge) close() {
	w := j.w
	for _, r := range w.table.rows {
		last, excluded := r.executed(""), slices.Contains(j.excludedIDs, r.id)
		switch {
		case !r.asks(), j.strayMark(r, excluded):
		case r.paid():
			if w.rules.WritesSucceeded && r.moved <= last.seen.moved && !excluded && r.lostStatus != statusSucceeded {
				w.fail("row %s was paid, but is left as %s", r.id, r.status)
			}
		case excluded:
			if r.status == statusClaimed && last == nil {
				w.fail("row %s is excluded, but keeps its mark", r.id)
			}
		case r.stayed && j.refused(r, 0): // intake may take a change of user for a new spelling, which starts nothing again
		case !j.refused(r, r.moved):
			w.fail("transfer %s was never paid, and its row is left as %s", r.id, r.status)
		case r.firstMove < j.recoveredAt: // a suspect's rejection is not always written
		case w.rules.WritesRejected && r.refusal.outcome == transfer.OutcomeRejected && r.user == r.refusal.user:
			w.fail("row %s was rejected, but is left as %s", r.id, r.status)
		}
	}
}

// strayMark reports whether a restore may have left a mark that no entry accounts for. That takes
// a person: a recovery makes such a row's transfer suspect, but holds no entry for it.
func (j *judge) strayMark(r *row, excluded bool) bool {
	return r.firstMove < j.recoveredAt &&
		(r.status == statusClaimed && (j.topicLost || excluded) || r.lostStatus == statusClaimed && j.unnoticed)
}
