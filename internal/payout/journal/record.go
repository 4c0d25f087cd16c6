package journal

import (
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/position"
)

// These are the journal's records, and so a stored format. Each begins with its transfer, by which a reader can pass over it.

// entry codes all but the transfer and the payload.
func (c *coder) entry(e *attempt.Entry) {
	c.unsigned(&e.Seq)
	integer(c, &e.Ordinal)
	integer(c, &e.Revision)
	c.text(&e.User)
	c.text(&e.Spelling)
	c.unsigned((*uint64)(&e.Event))
	integer(c, &e.Partition)
	integer(c, &e.Offset)
	c.move(&e.Move)
	shared(c, &e.Destination)
	list(c, &e.WaitedFor, shared[string])

	shared(c, &e.State)
	c.cause(&e.Reason.Cause)
	c.cause(&e.Reason.Lookup)
	shared(c, &e.Chore)
	c.time(&e.DueAt)
	integer(c, &e.Tries)
	c.flags(&e.Queued, &e.Doubted, &e.Marked, &e.Marking, &e.Approved, &e.Lifted, &e.Suspect, &e.Accepted, &e.KeySpent, &e.AcceptedLate)

	integer(c, &e.Attempt)
	integer(c, &e.Call)
	c.unsigned(&e.Claim)
	c.time(&e.SentAt)
	c.time(&e.Deadline)
	c.position(&e.Checked)
	shared(c, &e.MarkedAs)
	c.bytes(&e.Result)
	c.stored(&e.Stored)
}

func (c *coder) stored(s *attempt.Stored) {
	c.time(&s.EnteredAt)
	c.time(&s.StateAt)
	c.time(&s.ChangedAt)
	shared(c, &s.Overturned)
	c.time(&s.OverturnedAt)
	c.unsigned(&s.PayloadStep)
	integer(c, &s.PayloadBytes)
	list(c, &s.AnswerSteps, (*coder).unsigned)
	list(c, &s.Omitted, (*coder).omission)
}

func (c *coder) omission(o *attempt.Omission) {
	shared(c, &o.Column)
	shared(c, &o.Why)
}

// list codes a count, and then each member.
func list[T any](c *coder, members *[]T, member func(*coder, *T)) {
	count := len(*members)
	integer(c, &count)
	for i := 0; i < count && c.err == nil; i++ {
		if c.reading {
			*members = append(*members, *new(T))
		}
		member(c, &(*members)[i])
	}
}

func (c *coder) move(m *attempt.Move) {
	shared(c, &m.Kind)
	c.time(&m.At)
	c.position(&m.Start)
	c.text(&m.GTID)
	shared(c, &m.From)
	c.flags(&m.Scheduled, &m.Inserted, &m.Stayed, &m.Respelled, &m.Revised, &m.NewRow)
}

func (c *coder) position(p *position.Position) {
	shared(c, &p.Server)
	shared(c, &p.File)
	c.unsigned(&p.Offset)
	integer(c, &p.FileCreated)
	shared(c, &p.GTIDs)
}

func (c *coder) cause(cause *attempt.Cause) {
	shared(c, &cause.Code)
	shared(c, &cause.Detail)
}

// detail codes all but the transfer.
func (c *coder) detail(d *Detail) {
	c.unsigned(&d.Seq)
	c.flags(&d.IsPayload, &d.Lookup)
	if d.IsPayload {
		c.bytes(&d.CallBody)
		c.bytes(&d.Fields)
		return
	}
	c.unsigned(&d.Claim)
	integer(c, &d.Attempt)
	shared(c, &d.Outcome)
	integer(c, &d.Status)
	shared(c, &d.Cause)
	c.bytes(&d.Body)
	c.time(&d.At)
}
