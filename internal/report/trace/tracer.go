package trace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/report/status"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// Timeout is how long a trace waits for the source or for Kafka, before it says what it can without.
const Timeout = 2 * time.Second

// ErrTooLong refuses an id that no row can have.
var ErrTooLong = fmt.Errorf("an id has at most %d bytes", transfer.MaxIDBytes)

// Tracer traces one pipeline's transfers. It is safe for concurrent use.
type Tracer struct {
	Settings
	// Table is nil if NoTable says why it could not be opened, and Ledger likewise.
	Table             *source.Table
	Ledger            *ledger.Ledger
	NoTable, NoLedger error
	Positions         *position.Store
	Kafka             *connect.Kafka
	// Status is asked only about a transfer that waits.
	Status func(context.Context) (status.Report, error)
}

// Trace takes an id in any spelling. It fails only if neither the row nor the ledger can be read.
func (t *Tracer) Trace(ctx context.Context, typed string) (*Trace, error) {
	if len(typed) > transfer.MaxIDBytes {
		return nil, ErrTooLong
	}
	f, err := t.read(ctx, typed)
	if err != nil {
		return nil, err
	}
	return f.explain(), ctx.Err()
}

func (t *Tracer) read(ctx context.Context, typed string) (*facts, error) {
	f, err := t.readOnce(ctx, typed)
	if err != nil || !f.ledgerRead {
		return f, err
	}
	if !f.settled() {
		t.readUpstream(ctx, f)
	}
	t.steady(ctx, f)
	t.readWaits(ctx, f)
	f.note("the removals of its row", t.readReuse(ctx, f))
	if f.story.Cut {
		f.unread = append(f.unread, "the oldest answers or decisions: there are too many")
	}
	return f, nil
}

// readOnce reads the row first: whatever that shows has happened before the ledger is read.
func (t *Tracer) readOnce(ctx context.Context, typed string) (*facts, error) {
	f := &facts{Settings: &t.Settings, id: typed, now: time.Now().UTC()}
	noRow := t.readRow(ctx, f)
	noStory := t.readStory(ctx, f, typed)
	if noRow != nil && noStory != nil {
		return nil, noStory
	}
	f.rowRead = f.note("the row", noRow)
	f.ledgerRead = f.note("the ledger", noStory)
	return f, nil
}

// mostRereads bounds the wait for a transfer to keep still.
const mostRereads = 3

// steady reads the row and the story again, until the story is the same before and after the row.
// Otherwise a row from before a move could be set beside the entry of that move, and seem withdrawn.
func (t *Tracer) steady(ctx context.Context, f *facts) {
	for range mostRereads {
		before := f.story.Entries
		if f.rowRead {
			f.rowRead = f.note("the row", t.readRow(ctx, f))
		}
		if !f.note("the ledger", t.readStory(ctx, f, f.id)) {
			f.searched = nil
			return
		}
		if unchanged(before, f.story.Entries) {
			return
		}
	}
}

func unchanged(before, after attempt.History) bool {
	return slices.EqualFunc(before, after, func(a, b *attempt.Entry) bool { return a.Seq == b.Seq && a.ChangedAt.Equal(b.ChangedAt) })
}

// notes say what could not be read, and why.
type notes struct{ unread []string }

// note reports whether something was read, and otherwise keeps the cause.
func (n *notes) note(what string, err error) (read bool) {
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("its server did not answer in time")
	}
	if err != nil && !slices.Contains(n.unread, what+": "+err.Error()) {
		n.unread = append(n.unread, what+": "+err.Error())
	}
	return err == nil
}

func (t *Tracer) readRow(ctx context.Context, f *facts) (err error) {
	if t.Table == nil {
		return t.NoTable
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	f.row, err = t.Table.Peek(ctx, f.id)
	if f.row == nil {
		if len(f.story.Entries) == 0 {
			f.id = t.Table.ID(f.id)
		}
		return err
	}
	f.id = f.row.ID
	f.note("the row's fields", f.row.Problem)
	return nil
}

func (t *Tracer) readStory(ctx context.Context, f *facts, typed string) error {
	if t.Ledger == nil {
		return t.NoLedger
	}
	story, err := t.Ledger.Story(ctx, f.id)
	if err == nil && len(story.Entries) == 0 && f.row == nil && typed != f.id {
		// The id column may have had another type when the entry was made.
		story, err = t.Ledger.Story(ctx, typed)
		if len(story.Entries) > 0 {
			f.id = typed
		}
	}
	if err == nil {
		f.story, f.now = story, story.Now
	}
	return err
}

// readUpstream follows a record's way through the relay and Kafka. The ledger is read after it, so that one which is moving is not missed.
func (t *Tracer) readUpstream(ctx context.Context, f *facts) {
	if report, err := t.Status(ctx); f.note("the pipeline's status", err) {
		f.report = report
	}
	if !f.awaitsRecord() {
		return
	}
	live, err := t.Positions.Peek(ctx)
	f.relayAt = live
	if !f.note("the relay's position", err) {
		f.report.LagSeconds = nil
	}
	lane, err := t.Ledger.Directory.FindLane(ctx, f.row.User)
	if err == nil {
		searching, cancel := context.WithTimeout(ctx, Timeout)
		defer cancel()
		f.searched, err = t.search(searching, lane, f.id)
	}
	f.noKafka = !f.note("Kafka", err)
}

// readWaits reads what the transfer has to pass in the ledger.
func (t *Tracer) readWaits(ctx context.Context, f *facts) {
	if s := f.searched; !f.awaitsRecord() {
		f.searched = nil
	} else if s != nil && f.last(s.made) != nil {
		s.record = nil
	}
	var err error
	if e := f.live(); e != nil {
		err = t.readWay(ctx, f, e.User, e.Seq, f.destinationOf(e))
	} else if f.awaitsRecord() {
		var lane string
		if lane, err = t.Ledger.Directory.FindLane(ctx, f.row.User); err == nil {
			err = t.readWay(ctx, f, lane, math.MaxInt64, f.row.Destination)
		}
	} else {
		f.way, err = t.Ledger.Way(ctx)
	}
	f.note("its lane", err)
}

func (t *Tracer) readWay(ctx context.Context, f *facts, lane string, seq uint64, destination string) (err error) {
	if f.place, err = t.Ledger.Place(ctx, lane, seq); err != nil {
		return err
	}
	destinations := []string{destination}
	if head := f.place.Head; head != nil {
		destinations = slices.Insert(destinations, 0, cmp.Or(f.destinationOf(head), destination))
		histories, err := t.Ledger.Histories(ctx, head.Transfer)
		if err != nil {
			return err
		}
		f.headHistory = histories[head.Transfer]
	}
	f.way, err = t.Ledger.Way(ctx, destinations...)
	return err
}
