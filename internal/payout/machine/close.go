package machine

import (
	"reflect"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
)

// MostAnswerSteps bounds the answers that an entry can tell of. A refused call may be made thousands of times.
const MostAnswerSteps = 100

// Undated stands in a Step for the time at which the ledger takes it. Only the ledger can date a step so that an export misses none.
var Undated = time.UnixMicro(1).UTC()

// Step is what one commit stores.
type Step struct {
	// Numbers has the step's own.
	Numbers Numbers
	// Changes also has the first entry of each transfer that has changed, for its revision.
	Changes []Change
	Answers []Kept
	// Settled has the destination of each doubt that a lookup or an operator has ended.
	Settled []string

	// The rest is only in an owner's steps.
	Fence uint64
	// Offsets are those that have moved.
	Offsets map[int]int64
	// Claims means that calls will leave, or rows be marked, once the step is witnessed.
	Claims bool
}

// Close returns the changes as a step. Every lane must have its head. The book is of no more use unless the step is committed.
func (b *Book) Close() Step {
	for _, a := range b.answers {
		e := b.entry(a.Ref)
		if !slices.Contains(e.AnswerSteps, 0) { // the step has no number yet
			e.AnswerSteps = append(slices.Clone(e.AnswerSteps[max(0, len(e.AnswerSteps)+1-MostAnswerSteps):]), 0)
		}
	}
	s := Step{Answers: b.answers, Settled: b.settled}
	was := make(map[*attempt.Entry]*attempt.Entry, len(b.changes))
	for _, c := range b.changes {
		if c.Was == nil || c.Entry.State != c.Was.State || !reflect.DeepEqual(c.Entry, c.Was) {
			s.Changes = append(s.Changes, c)
			was[c.Entry] = c.Was
		}
	}
	if len(s.Changes) > 0 {
		b.numbers.Step = b.numbers.after(b.numbers.Step, b.partitionsFor(s.Changes[0].Entry.User))
	}
	for _, c := range s.Changes {
		b.stamp(c, was)
	}
	for _, c := range s.Changes {
		first := b.histories[c.Entry.Transfer][0]
		if _, changed := was[first]; !changed {
			was[first] = new(*first)
			s.Changes = append(s.Changes, Change{first, was[first]})
			first.Revision++
		}
	}
	s.Numbers = b.numbers
	b.changes, b.answers, b.settled = nil, nil, nil
	clear(b.changed)
	return s
}

func (b *Book) stamp(c Change, was map[*attempt.Entry]*attempt.Entry) {
	e, before := c.Entry, c.Was
	if before == nil {
		before = &attempt.Entry{}
		e.EnteredAt = Undated
	}
	e.Revision++
	e.ChangedAt = Undated
	if !e.SentAt.Equal(before.SentAt) {
		e.SentAt = Undated // which is after the row check, so that no move before that seems to follow the call
	}
	if e.PayloadStep == 0 && e.Fields != nil {
		e.PayloadStep = b.numbers.Step
	}
	if last := len(e.AnswerSteps) - 1; last >= 0 && e.AnswerSteps[last] == 0 {
		e.AnswerSteps[last] = b.numbers.Step
	}
	if e.State == before.State {
		return
	}
	if before.HasOutcome() && e.Overturned == "" {
		e.Overturned, e.OverturnedAt = before.State, before.StateAt
	}
	e.StateAt = Undated
	// An outcome that a restore had taken goes back into the time that was lost. A file for that time may have had it, so a later one must not.
	if recoveredAt := b.rules.RecoveredAt; e.HasOutcome() && !recoveredAt.IsZero() && b.storedHistory(e.Transfer, was).Forgotten(recoveredAt) {
		e.StateAt = recoveredAt
	}
}

func (b *Book) storedHistory(transfer string, was map[*attempt.Entry]*attempt.Entry) (stored attempt.History) {
	for _, e := range b.histories[transfer] {
		if before, changed := was[e]; !changed {
			stored = append(stored, e)
		} else if before != nil {
			stored = append(stored, before)
		}
	}
	return stored
}

// Date gives the step's entries the time at which the ledger took it.
func (s *Step) Date(at time.Time) {
	for _, c := range s.Changes {
		for _, t := range []*time.Time{&c.Entry.EnteredAt, &c.Entry.StateAt, &c.Entry.ChangedAt, &c.Entry.SentAt} {
			if t.Equal(Undated) {
				*t = at
			}
		}
	}
}
