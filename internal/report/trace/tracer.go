package trace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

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
	f := &facts{Settings: &t.Settings, id: typed, now: time.Now().UTC()}
	// The row comes first: whatever it shows has happened before the ledger is read.
	noRow := t.readRow(ctx, f)
	noStory := t.readStory(ctx, f, typed)
	if noRow != nil && noStory != nil {
		return nil, noStory
	}
	f.rowRead = f.note("the row", noRow)
	f.ledgerRead = f.note("the ledger", noStory)
	if f.ledgerRead && !f.settled() {
		t.readWaits(ctx, f)
	}
	if f.ledgerRead {
		f.note("the removals of its row", t.readReuse(ctx, f))
	}
	if f.story.Cut {
		f.unread = append(f.unread, "the oldest answers or decisions: there are too many")
	}
	return f.explain(), ctx.Err()
}

// note reports whether something was read, and otherwise keeps the cause.
func (f *facts) note(what string, err error) (read bool) {
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("its server did not answer in time")
	}
	if err != nil {
		f.unread = append(f.unread, what+": "+err.Error())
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
		f.id = t.Table.ID(f.id)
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

// readWaits follows a record's way, from the relay through Kafka to the ledger, so that one which is moving is not missed.
func (t *Tracer) readWaits(ctx context.Context, f *facts) {
	if report, err := t.Status(ctx); f.note("the pipeline's status", err) {
		f.report = report
	}
	lane, seq, destination := "", uint64(math.MaxInt64), ""
	if f.awaitsRecord() {
		live, err := t.Positions.Peek(ctx)
		f.relayAt = live
		if !f.note("the relay's position", err) {
			f.report.LagSeconds = nil
		}
		lane, err = t.Ledger.Directory.FindLane(ctx, f.row.User)
		if err == nil {
			searching, cancel := context.WithTimeout(ctx, Timeout)
			f.searched, err = t.search(searching, lane, f.id)
			cancel()
		}
		f.note("Kafka", err)
		destination = f.row.Destination
	}
	if !f.note("the ledger", t.readStory(ctx, f, f.id)) {
		f.searched = nil
	}
	if e := f.live(); e != nil {
		lane, seq, destination = e.User, e.Seq, f.destinationOf(e)
	}
	if !f.awaitsRecord() {
		f.searched = nil
	}
	if lane != "" {
		f.note("its lane", t.readWay(ctx, f, lane, seq, destination))
	}
}

func (t *Tracer) readWay(ctx context.Context, f *facts, lane string, seq uint64, destination string) (err error) {
	if f.place, err = t.Ledger.Place(ctx, lane, seq); err != nil {
		return err
	}
	destinations := []string{destination}
	if head := f.place.Head; head != nil {
		destinations = slices.Insert(destinations, 0, cmp.Or(f.destinationOf(head), destination))
	}
	f.way, err = t.Ledger.Way(ctx, destinations...)
	return err
}
