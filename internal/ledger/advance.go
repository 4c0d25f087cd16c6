package ledger

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/internal/gate"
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

// Work is what one step commits.
type Work struct {
	Answers []Answer
	Turns   []Turn
	// Deliveries are entered after the turns. An arrival whose row was checked takes its turn at once if it
	// finds its lane empty and its transfer unknown. That spares it a commit.
	Deliveries []Delivery
}

// Claim is the permission to make one call.
type Claim struct {
	Ref
	Claim        uint64
	Attempt      int
	User         string // as the row spells it
	Destination  string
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
	// Entered are the deliveries' new entries.
	Entered []*attempt.Entry
	// Lost are the partitions that must be taken anew. Their deliveries were not entered.
	Lost []Ownership
	// Openings are what is left to the caller at the gates that the step passed.
	Openings map[string]gate.Opening
	// NextClaimAt is when the rate next allows a claim, on the local clock.
	NextClaimAt time.Time
}

// Advance records answers, takes turns and enters deliveries, in one commit. After an error the
// commit may or may not have happened. Progress then holds only the claims that
// may have been made: send none, answer each as not executed, and pass the same
// answers again.
func (l *Ledger) Advance(ctx context.Context, rules attempt.Rules, limits gate.Limits, caller gate.Caller, work Work) (Progress, error) {
	var s step
	err := l.transact(ctx, func(b *batch) error {
		rules.RecoveredAt = b.row.recoveredAt
		s = step{batch: b, passage: gate.Passage{
			Rules: &rules, Limits: limits, Caller: caller, Now: b.now, Stopped: !b.row.stoppedAt.IsZero(), NextCallAt: b.row.nextCallAt,
		}}
		return s.run(ctx, work)
	})
	if err != nil {
		return Progress{Claims: s.Claims}, fmt.Errorf("write to the ledger: %w", err)
	}
	return s.Progress, nil
}

type step struct {
	*batch
	Progress
	passage gate.Passage
	users   []string // whose lanes may have a new head
}

func (s *step) run(ctx context.Context, work Work) (err error) {
	if err := s.open(ctx, work); err != nil {
		return err
	}
	if err := s.takeAnswers(ctx, work.Answers); err != nil {
		return err
	}
	if err := s.takeTurns(ctx, work.Turns); err != nil {
		return err
	}
	if err := s.takeDeliveries(ctx, work.Deliveries); err != nil {
		return err
	}
	s.Heads, err = s.promote(ctx, s.users)
	due := 0
	for _, h := range s.Heads {
		if !h.Parked && !h.Due.After(time.Now()) {
			due++
		}
	}
	s.Openings = s.passage.Close(due)
	s.row.nextCallAt = s.passage.NextCallAt
	s.row.writes += claimWrites * uint64(len(s.Claims)+len(s.Marks))
	s.NextClaimAt = s.local(s.row.nextCallAt.Add(-gate.RateHorizon))
	return err
}

// open loads the transfers, and the gates that they may pass.
func (s *step) open(ctx context.Context, work Work) (err error) {
	var transfers, destinations []string
	for _, t := range work.Turns {
		transfers, destinations = append(transfers, t.Transfer), append(destinations, t.Row.Destination)
	}
	for _, d := range work.Deliveries {
		for _, a := range d.Arrivals {
			transfers, destinations = append(transfers, a.Transfer), append(destinations, a.Row.Destination)
		}
	}
	if err := s.load(ctx, transfers); err != nil {
		return err
	}
	if err := s.loadAnswered(ctx, work.Answers); err != nil {
		return err
	}
	for _, e := range s.entries {
		destinations = append(destinations, e.Destination)
	}
	if err := s.loadGates(ctx, destinations...); err != nil {
		return err
	}
	s.passage.Gates = s.gates.loaded
	s.passage.Taken, err = s.taken(ctx)
	return err
}

// takeAnswers drops an answer whose entry was never committed, or is lost. Its Seq will be another's.
func (s *step) takeAnswers(ctx context.Context, answers []Answer) error {
	known := make([]Answer, 0, len(answers))
	for _, a := range answers {
		if e := s.entry(a.Ref); e != nil {
			s.apply(e, func() { s.passage.Answer(e, a.Answer, a.Status != 0) })
			known = append(known, a)
		}
	}
	return s.keep(ctx, known)
}

// keep stores answers for people to read. Keeping one twice changes nothing.
func (b *batch) keep(ctx context.Context, answers []Answer) error {
	insert := inserter{to: b.tx, head: "INSERT IGNORE INTO answers (pipeline, seq, claim, outcome, attempt, status, cause, body, recorded_at)"}
	for _, a := range answers {
		err := insert.add(ctx, len(a.Body)+len(a.Cause), b.pipeline, a.Seq, a.Claim, string(a.Outcome), a.Attempt, a.Status, storable(a.Cause), a.Body, b.now)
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

// takeDeliveries goes by the lanes as they were before this step. An entry that waits
// behind another has its row checked anew once that one has ended.
func (s *step) takeDeliveries(ctx context.Context, deliveries []Delivery) error {
	turns := map[string]Turn{} // of each transfer's first arrival
	for _, d := range deliveries {
		entered, err := s.takeIn(ctx, d)
		if errors.Is(err, ErrFenced) {
			s.Lost = append(s.Lost, d.Owned)
			continue
		} else if err != nil {
			return err
		}
		s.Entered = append(s.Entered, entered...)
		for _, a := range d.Arrivals {
			if _, known := turns[a.Transfer]; !known {
				turns[a.Transfer] = Turn{Owned: d.Owned, Row: a.Row}
			}
		}
	}
	if err := s.lead(ctx, s.Entered); err != nil {
		return err
	}
	for _, e := range s.Entered {
		switch turn := turns[e.Transfer]; {
		case e.Chore != attempt.ChoreCall:
		case turn.Row.Finding != attempt.RowUnchecked && len(s.histories[e.Transfer]) == 1:
			turn.Ref = Ref{e.Seq, e.Transfer}
			s.takeTurn(e, turn)
		default:
			s.users = append(s.users, e.User)
		}
	}
	return nil
}

func (s *step) takeTurn(e *attempt.Entry, t Turn) {
	// A claim is random, so that no restore of the ledger can hand one out twice.
	claim, action := 1+rand.Uint64N(math.MaxInt64), attempt.ActionNone
	s.apply(e, func() { action = s.passage.Turn(e, s.histories[e.Transfer], t.Row, claim) })
	switch action {
	case attempt.ActionMark:
		s.Marks = append(s.Marks, t)
	case attempt.ActionSend:
		sendBy := s.local(s.passage.Rules.SendBy(e))
		s.Claims = append(s.Claims, Claim{
			Ref: t.Ref, Claim: e.Claim, Attempt: e.Attempt, User: e.RowUser(), Destination: e.Destination, Body: e.Body, Fields: e.Fields,
			SendAt: sendBy.Add(-attempt.SendWindow), SendBy: sendBy,
		})
	}
}

// apply runs a rule, and notes what it did to the entry.
func (s *step) apply(e *attempt.Entry, rule func()) {
	before := *e
	rule()
	if e.State != before.State || e.Chore != before.Chore || e.Claim != before.Claim || e.Marked != before.Marked || e.MarkedAs != before.MarkedAs ||
		e.Parked != before.Parked || e.Destination != before.Destination || e.Suspect != before.Suspect ||
		e.Reason != before.Reason || e.Checked != before.Checked || !e.DueAt.Equal(before.DueAt) {
		s.touch(e)
		s.Changes = append(s.Changes, Change{Entry: e, From: before.State})
	}
	if e.Chore != attempt.ChoreAwait {
		s.users = append(s.users, e.User)
	}
}
