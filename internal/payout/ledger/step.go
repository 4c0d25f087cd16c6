package ledger

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
)

// step is one try at the transaction of Advance.
type step struct {
	*batch
	Progress
	passage gate.Passage
	users   []string // whose lanes may have a new head
}

// run does all that needs no row first, to give the row check time.
func (s *step) run(ctx context.Context, work Work) error {
	if err := s.open(ctx, work); err != nil {
		return err
	}
	if err := s.takeAnswers(ctx, work.Answers); err != nil {
		return err
	}
	turns, err := s.permitted(ctx, work.Turns)
	if err != nil {
		return err
	}
	arrived, err := s.takeDeliveries(ctx, work.Deliveries)
	if err != nil {
		return err
	}
	turns = append(turns, arrived...)
	if work.Rows != nil {
		s.addRows(turns, work.Rows(slices.ContainsFunc(turns, s.followsACall)))
	}
	if err := s.addRemovals(ctx, turns); err != nil {
		return err
	}
	if err := s.takeTurns(ctx, turns); err != nil {
		return err
	}
	return s.close(ctx)
}

// open loads the entries, their gates, and the count of slots that are taken.
func (s *step) open(ctx context.Context, work Work) (err error) {
	var transfers, destinations []string
	for _, t := range work.Turns {
		transfers = append(transfers, t.Transfer)
	}
	for _, d := range work.Deliveries {
		transfers = append(transfers, transfersOf(d.Arrivals)...)
	}
	if len(work.Answers) <= fewAnswers {
		for _, a := range work.Answers {
			transfers = append(transfers, a.Transfer)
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
	s.passage.Taken, err = s.taken(ctx, s.passage.Limits.PerDestination > 0)
	return err
}

// fewAnswers are cheaper to read whole, with the turns, than in a statement of their own.
const fewAnswers = 8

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

// permitted returns the turns that have an entry, and its partition's current fence.
func (s *step) permitted(ctx context.Context, turns []Turn) (permitted []Turn, err error) {
	if len(turns) == 0 {
		return nil, nil
	}
	var partitions []int
	for _, t := range turns {
		if !slices.Contains(partitions, t.Owned.Partition) {
			partitions = append(partitions, t.Owned.Partition)
		}
	}
	fences, err := s.fences(ctx, partitions)
	if err != nil {
		return nil, err
	}
	for _, t := range turns {
		if fences[t.Owned.Partition] != t.Owned.Fence {
			s.Lost = append(s.Lost, t.Owned)
		} else if e := s.entry(t.Ref); e != nil && e.Partition == t.Owned.Partition {
			permitted = append(permitted, t)
		}
	}
	return permitted, nil
}

// takeDeliveries returns a turn for each new entry that is the only one of its transfer, and whose
// lane was empty before this step. Any other may depend on a call that ended after its row was checked.
func (s *step) takeDeliveries(ctx context.Context, deliveries []Delivery) (turns []Turn, err error) {
	owners := map[int]Ownership{}
	for _, d := range deliveries {
		entered, err := s.takeIn(ctx, d)
		if errors.Is(err, ErrFenced) {
			s.Lost = append(s.Lost, d.Owned)
			continue
		} else if err != nil {
			return nil, err
		}
		s.Entered, owners[d.Owned.Partition] = append(s.Entered, entered...), d.Owned
	}
	if err := s.lead(ctx, s.Entered); err != nil {
		return nil, err
	}
	for _, e := range s.Entered {
		switch {
		case e.Chore != attempt.ChoreCall:
		case len(s.histories[e.Transfer]) == 1:
			turns = append(turns, Turn{Ref: Ref{e.Seq, e.Transfer}, Owned: owners[e.Partition]})
		default:
			s.users = append(s.users, e.User)
		}
	}
	return turns, nil
}

// followsACall reports whether another entry of the turn's transfer was sent.
func (s *step) followsACall(t Turn) bool {
	return s.histories[t.Transfer].Find(func(e *attempt.Entry) bool { return e.Seq != t.Seq && e.Call > 0 }) != nil
}

func (s *step) addRows(turns []Turn, rows map[Question]attempt.Row) {
	checkedBy := s.now.Add(time.Since(s.began)) // no earlier than the database's time now
	for i := range turns {
		t := &turns[i]
		t.Row = rows[Question{t.Transfer, s.entry(t.Ref).RowUser()}]
		t.Row.CheckedBy = checkedBy
	}
}

func (s *step) takeTurns(ctx context.Context, turns []Turn) error {
	destinations := make([]string, len(turns))
	for i, t := range turns {
		destinations[i] = t.Row.Destination
	}
	if err := s.loadGates(ctx, destinations...); err != nil {
		return err
	}
	for _, t := range turns {
		s.takeTurn(s.entry(t.Ref), t)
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
		e.Queued != before.Queued || e.Destination != before.Destination || e.Suspect != before.Suspect ||
		e.Move.NewRow != before.Move.NewRow || e.Reason != before.Reason || e.Checked != before.Checked || !e.DueAt.Equal(before.DueAt) {
		s.touch(e)
		s.Changes = append(s.Changes, Change{Entry: e, From: before.State})
	}
	if e.Chore != attempt.ChoreAwait {
		s.users = append(s.users, e.User)
	}
}

// close stores the entries, and says what is left to do.
func (s *step) close(ctx context.Context) (err error) {
	s.Heads, err = s.promote(ctx, s.users)
	due := 0
	for _, h := range s.Heads {
		if !h.Queued && !h.Due.After(time.Now()) {
			due++
		}
	}
	s.Openings = s.passage.Close(due)
	marked := make(map[uint64]bool, len(s.Marks))
	for _, t := range s.Marks {
		marked[t.Seq] = true
	}
	s.Heads = slices.DeleteFunc(s.Heads, func(h Head) bool { return marked[h.Seq] })
	s.row.nextCallAt = s.passage.NextCallAt
	s.row.writes += claimWrites * uint64(len(s.Claims)+len(s.Marks))
	s.NextClaimAt = s.local(s.row.nextCallAt.Add(-gate.RateHorizon))
	return err
}
