package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/transfer"
)

// byOperator ends the reason of an entry that was decided.
const byOperator = "by an operator"

// kinds orders the events of one moment, which is one commit.
var kinds = []Kind{KindMove, KindDecision, KindEntry, KindCall, KindAnswer, KindLookup, KindState, KindWriteback}

func (f *facts) events() []Event {
	events := []Event{}
	for _, e := range f.story.Entries {
		events = append(events, f.eventsOf(e)...)
	}
	for _, d := range f.story.Decisions {
		events = append(events, Event{At: d.At, Kind: KindDecision, By: d.By, Note: d.Note,
			Text: strings.Replace(d.What, " ", " --as ", 1) + ", " + signed(d.Signature)})
	}
	if s := f.searched; s != nil && s.record != nil {
		from := s.move.Source
		events = append(events, f.moveEvents(attempt.Move{Kind: from.Kind, At: s.move.CommittedAt, Start: from.Start(), GTID: from.GTID}, 0, s.record)...)
	}
	slices.SortStableFunc(events, func(a, b Event) int {
		return cmp.Or(a.At.Compare(b.At), slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind))
	})
	return fold(events)
}

func (f *facts) eventsOf(e *attempt.Entry) []Event {
	entry := Event{At: e.EnteredAt, Kind: KindEntry, Entry: e.Seq, Text: fmt.Sprintf("entry %d, in the lane of user %s", e.Seq, name(e.User))}
	if e.Offset >= 0 {
		entry.Record = &Record{e.Partition, e.Offset}
		entry.Text += fmt.Sprintf(", from Kafka's partition %d at offset %d", e.Partition, e.Offset)
	}
	events := append(f.moveEvents(e.Move, e.Seq, nil), entry)
	if e.Call > 0 && !e.SentAt.IsZero() {
		events = append(events, f.calls(e)...)
	}
	for _, a := range f.story.Answers {
		if a.Seq == e.Seq {
			events = append(events, f.answer(e, a))
		}
	}
	if e.State != transfer.StateWaiting && e.State != transfer.StateSending {
		events = append(events, Event{At: f.endedAt(e), Kind: KindState, Entry: e.Seq, State: e.State, Text: fmt.Sprintf("entry %d is %s%s", e.Seq, e.State, aside(diagnosis.Reason(e.Reason)))})
	}
	if text := f.wrote(e); text != "" {
		events = append(events, Event{At: e.ChangedAt, Kind: KindWriteback, Entry: e.Seq, Text: text})
	}
	for _, o := range e.Omitted {
		events = append(events, Event{At: e.ChangedAt, Kind: KindWriteback, Entry: e.Seq, Text: "column " + name(o.Column) + " was left out: " + o.Why})
	}
	return events
}

func (f *facts) moveEvents(m attempt.Move, seq uint64, waiting *Record) []Event {
	e := Event{At: m.At, Kind: KindMove, Entry: seq, Record: waiting}
	switch m.Kind {
	case transfer.KindBinlog, transfer.KindReplay:
		e.Position = m.Start.String()
		e.GTID = m.GTID
		e.Text = "the row moved to " + anyOf(f.Trigger)
		if m.Revised {
			e.Text = "a column of source.where changed"
		} else if m.Respelled {
			e.Text = "the row got another spelling of its user"
		}
		e.Text += ", at " + e.Position + aside(e.GTID)
		if m.Kind == transfer.KindReplay {
			e.Text += "; a replay published it"
		}
	case transfer.KindSweep:
		e.Text = "a sweep found the row in " + anyOf(f.Trigger)
	default:
		return nil // the entry's reason, or a decision, says what made it
	}
	return []Event{e}
}

// calls has the latest, and the first in doubt if that was repeated. Of any other, the ledger keeps only the answer.
func (f *facts) calls(e *attempt.Entry) []Event {
	key := f.Rules.Key(e.Transfer, e.Attempt)
	call := Event{At: e.SentAt, Kind: KindCall, Entry: e.Seq, Key: key, Body: string(e.Fields)}
	rest := ", with the key " + name(key)
	if e.Destination != "" {
		rest += ", to " + name(e.Destination)
	}
	if e.Marked {
		rest += "; the row was marked " + name(e.MarkedAs) + " first"
	}
	call.Pruned = e.Pruned()
	if call.Pruned {
		call.Body = ""
		rest += "; its fields and answers are pruned (state.retention)"
	}
	call.Text = fmt.Sprintf("call %d%s", e.Call, rest)
	if !e.Doubted {
		return []Event{call}
	}
	call.Text = "a call" + rest
	// Only the deadline is stored. With another executor.timeout since, the time is only near.
	at := f.Rules.SendBy(e).Add(-attempt.SendWindow)
	if at.Before(e.SentAt) || at.After(e.ChangedAt) {
		at = e.ChangedAt
	}
	return []Event{call, {At: at, Kind: KindCall, Entry: e.Seq, Key: key, Text: fmt.Sprintf("call %d, a repeat with the same key and body", e.Call)}}
}

func (f *facts) answer(e *attempt.Entry, a machine.Kept) Event {
	event := Event{At: a.At, Kind: KindAnswer, Entry: a.Seq, Key: f.Rules.Key(e.Transfer, a.Attempt), Outcome: a.Outcome, Status: a.Status, Body: string(a.Body)}
	if a.Lookup {
		event.Kind = KindLookup
	}
	event.Text = string(a.Outcome) + aside(a.Cause) + ", for the key " + name(event.Key)
	return event
}

// decision returns the one that ended an entry, or nil.
func (f *facts) decision(e *attempt.Entry) *ledger.Signed {
	what := string(machine.VerbResolve) + " " + string(e.State)
	if e.State == transfer.StateExcluded {
		what = string(machine.VerbExclude)
	}
	i := slices.IndexFunc(f.story.Decisions, func(d ledger.Signed) bool { return d.What == what && !d.At.Before(e.EnteredAt) })
	if i < 0 || !e.Reason.ByOperator() {
		return nil
	}
	return &f.story.Decisions[i]
}

// endedAt returns when an entry came to its state. Its last change may be later, as for a writeback.
func (f *facts) endedAt(e *attempt.Entry) time.Time {
	if d := f.decision(e); d != nil {
		return d.At
	}
	for _, a := range f.story.Answers {
		if a.Seq == e.Seq && string(a.Outcome) == string(e.State) {
			return a.At
		}
	}
	return e.ChangedAt
}

// wrote says what came of the standing entry's writeback. The ledger knows only that it is over, so the row has to tell.
func (f *facts) wrote(e *attempt.Entry) string {
	want := source.StatusSucceeded
	writes := e.State == transfer.StateSucceeded && f.Rules.WritesSucceeded
	if e.State == transfer.StateRejected {
		want, writes = source.StatusRejected, f.Rules.WritesRejected
	}
	switch {
	case !writes || e.Chore != attempt.ChoreNone || e != f.standing():
		return ""
	case f.row == nil:
		return "no writeback is outstanding"
	case f.rowIs(want) || f.rowIs(source.StatusSucceeded): // the two outcomes may share a status
		return "the row has the status " + name(Text(f.row.StatusJSON))
	}
	return "no writeback is outstanding, but the row has the status " + name(Text(f.row.StatusJSON))
}

// fold makes one event of a run of equal answers.
func fold(events []Event) []Event {
	folded := events[:0]
	for _, e := range events {
		if n := len(folded) - 1; n >= 0 && e.Kind == KindAnswer && folded[n].Text == e.Text && folded[n].Body == e.Body && folded[n].Entry == e.Entry {
			folded[n].Again = append(folded[n].Again, e.At)
		} else {
			folded = append(folded, e)
		}
	}
	return folded
}
