package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/transfer"
)

// Answer is what a claimed call came to.
type Answer struct {
	Ref
	attempt.Answer
	Attempt int
	// Status is the HTTP status, or 0, and Body the start of the answer.
	Status int
	Body   []byte
}

// Turn asks for an entry's due chore to be done.
type Turn struct {
	Ref
	Owned Ownership
	// Row is needed for a waiting entry.
	Row attempt.Row
}

// Claim is the permission to make one call.
type Claim struct {
	Ref
	Claim        uint64
	Attempt      int
	User         string // as the row spells it
	Body, Fields []byte
	// The call is sent between SendAt and SendBy, on the local clock, or never.
	SendAt, SendBy time.Time
}

// Change is an entry as a step left it, and its state before.
type Change struct {
	Entry *attempt.Entry
	From  transfer.State
}

// Progress is what one step achieved.
type Progress struct {
	Claims []Claim
	// Marks are the turns to take again once their rows have the claimed status.
	Marks []Turn
	// Heads are the entries to be called next in the lanes that the step touched.
	Heads   []Head
	Changes []Change
	// Lost are the partitions that another instance has taken.
	Lost []Ownership
	// InFlight counts the slots taken by all instances.
	InFlight int
	// NextClaimAt is when the rate next allows a claim, on the local clock.
	NextClaimAt time.Time
}

// Advance records answers and takes turns, in one commit. After an error the
// commit may or may not have happened. Progress then holds only the claims that
// may have been made: send none, answer each as not executed, and pass the same
// answers again.
func (l *Ledger) Advance(ctx context.Context, rules *attempt.Rules, limits Limits, answers []Answer, turns []Turn) (Progress, error) {
	var s step
	err := l.transact(ctx, func(b *batch) error {
		s = step{batch: b, rules: rules}
		return s.run(ctx, limits, answers, turns)
	})
	if err != nil {
		return Progress{Claims: s.Claims}, fmt.Errorf("write to the ledger: %w", err)
	}
	return s.Progress, nil
}

type step struct {
	*batch
	Progress
	rules *attempt.Rules
	room  *slots
	users []string // whose lanes may have a new head
}

func (s *step) run(ctx context.Context, limits Limits, answers []Answer, turns []Turn) (err error) {
	var transfers []string
	for _, a := range answers {
		transfers = append(transfers, a.Transfer)
	}
	for _, t := range turns {
		transfers = append(transfers, t.Transfer)
	}
	if err := s.load(ctx, transfers); err != nil {
		return err
	}
	if s.room, err = s.slots(ctx, limits); err != nil {
		return err
	}
	if err := s.record(ctx, answers); err != nil {
		return err
	}
	if err := s.takeTurns(ctx, turns); err != nil {
		return err
	}
	s.InFlight, s.NextClaimAt = s.room.taken-len(s.Marks), s.local(s.nextCallAt.Add(-RateHorizon))
	s.Heads, err = s.promote(ctx, s.users)
	return err
}

func (s *step) record(ctx context.Context, answers []Answer) error {
	insert := inserter{to: s.tx, head: "INSERT IGNORE INTO answers (pipeline, seq, claim, outcome, attempt, status, cause, body, recorded_at)"}
	for _, a := range answers {
		if e := s.entry(a.Ref); e != nil {
			held := s.room.holds(e)
			s.apply(e, func() { s.rules.Answer(e, a.Answer, s.now) })
			if held && !s.room.holds(e) {
				s.room.taken--
			}
		}
		err := insert.add(ctx, len(a.Body)+len(a.Cause), s.pipeline, a.Seq, a.Claim, string(a.Outcome), a.Attempt, a.Status, storable(a.Cause), a.Body, s.now)
		if err != nil {
			return err
		}
	}
	return insert.finish(ctx)
}

func (s *step) takeTurns(ctx context.Context, turns []Turn) error {
	if len(turns) == 0 {
		return nil
	}
	var partitions []int
	for _, t := range turns {
		if !slices.Contains(partitions, t.Owned.Partition) {
			partitions = append(partitions, t.Owned.Partition)
		}
	}
	fences, err := s.fences(ctx, partitions)
	if err != nil {
		return err
	}
	for _, t := range turns {
		if fences[t.Owned.Partition] != t.Owned.Fence {
			s.Lost = append(s.Lost, t.Owned)
		} else if e := s.entry(t.Ref); e != nil && e.Partition == t.Owned.Partition {
			s.takeTurn(e, t)
		}
	}
	return nil
}

func (s *step) takeTurn(e *attempt.Entry, t Turn) {
	slot, action := s.room.offer(), attempt.ActionNone
	s.apply(e, func() { action = s.rules.Turn(e, s.histories[e.Transfer], t.Row, slot, s.now) })
	switch action {
	case attempt.ActionMark:
		s.room.take() // for this batch only, so that no more rows are marked than can be sent
		s.Marks = append(s.Marks, t)
	case attempt.ActionSend:
		s.room.take()
		if s.room.limits.Rate > 0 {
			s.nextCallAt, s.moved = s.room.nextCallAt, true
		}
		s.Claims = append(s.Claims, Claim{
			Ref: t.Ref, Claim: e.Claim, Attempt: e.Attempt, User: e.RowUser(), Body: e.Body, Fields: e.Fields,
			SendAt: s.local(slot.SendAt), SendBy: s.local(slot.SendAt.Add(attempt.SendWindow)),
		})
	}
}

// apply runs a rule, and notes what it did to the entry.
func (s *step) apply(e *attempt.Entry, rule func()) {
	before := *e
	rule()
	if e.State != before.State || e.Chore != before.Chore || e.Claim != before.Claim || e.Marked != before.Marked || e.MarkedAs != before.MarkedAs ||
		e.Reason != before.Reason || e.Checked != before.Checked || !e.DueAt.Equal(before.DueAt) {
		s.touch(e)
		s.Changes = append(s.Changes, Change{Entry: e, From: before.State})
	}
	if e.Chore != attempt.ChoreAwait {
		s.users = append(s.users, e.User)
	}
}
