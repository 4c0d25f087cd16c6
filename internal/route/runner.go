package route

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/platform/follow"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/position"
)

const saveEvery = 500 * time.Millisecond

// Runner is one route's work under one fence. Its methods are for the route's Work, and safe for concurrent use.
type Runner struct {
	host     *Host
	route    *Route
	queue    queue
	holder   *follow.Holder[progress]
	out      publisher
	skips    skips
	receipts *receipts
	// doubts is for the callbacks of Read alone.
	doubts *doubts
	// helpers run until lasting ends, which is after the work has. They end the work through fail.
	helpers sync.WaitGroup
	lasting context.Context
	fail    context.CancelCauseFunc
	// bookmarks is for prepare alone.
	bookmarks *bookmarks
	// resend is nil unless the runner began before messages that were dealt with.
	resend *Resend
	// renamed is the note's.
	renamed *position.Checkpoint
	// ended is the place of the latest acknowledged checkpoint.
	ended atomic.Pointer[Place]
	// committing is set while the Work handles a transaction, and repeating while that is such a one.
	committing, repeating atomic.Bool
	// unlogged takes the doubts of a command's runner, and is nil in any other.
	unlogged func(because string)
}

// runOnce returns nil at a gap or a new sweep, once that is on record.
func (h *Host) runOnce(ctx context.Context, r *Route) error {
	stored, err := read(ctx, h.store(r).Take)
	if err != nil || stored.Gap != nil {
		return err
	}
	runner := &Runner{host: h, route: r, resend: stored.Note.Resend, renamed: stored.Note.Renamed}
	from := progress{checkpoint: stored.Checkpoint, note: stored.Note}
	runner.holder = follow.New(follow.Config[progress]{
		Store: h.store(r), Live: stored.Live, From: from, Output: &runner.queue, SaveEvery: saveEvery, Prepare: runner.prepare,
	})
	runner.queue = queue{tail: from, offer: runner.holder.Offer}
	runner.out = publisher{runner: runner, pins: h.pins(r)}
	runner.skips.grant(stored.Note.Skipped)
	if err := Briefly(ctx, func(ctx context.Context) error { return runner.recall(ctx, &stored) }); err != nil {
		return err
	}
	if r.SweepFirst && stored.Note.Sweep.Number == 0 {
		runner.Update((*Note).openSweep)
	}
	defer func() {
		for _, part := range []Part{PartRefusal, PartDelivery, PartSweep} {
			r.Tracker.Block(part, nil, "")
		}
	}()
	err = runner.run(ctx)
	if loss, lost := errors.AsType[*topic.Loss](err); lost {
		return runner.recordLoss(ctx, stored.Fence, loss)
	}
	return err
}

// recall loads what the route has written, and sees to it that there is a bookmark before it writes more.
func (r *Runner) recall(ctx context.Context, stored *Stored) (err error) {
	if err := r.out.pins.load(ctx); err != nil {
		return err
	}
	r.receipts = newReceipts(r.host, r.route, stored.Note.Topics, r.out.pins.pinned)
	if r.bookmarks, err = r.host.loadBookmarks(ctx, r.route.Name, stored); err != nil {
		return err
	}
	note := stored.Note
	note.Topics = r.receipts.all()
	return r.bookmarks.pass(ctx, stored.Checkpoint, note, true)
}

func (r *Runner) run(ctx context.Context) error {
	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// Publishing outlasts ctx, so that a stop leaves little to repeat.
	publishing, abort := context.WithCancel(context.WithoutCancel(ctx))
	r.lasting, r.fail = publishing, stop
	defer r.helpers.Wait()
	defer abort()
	r.helpers.Go(func() {
		err := Contain(func() error { return r.out.run(publishing) })
		stop(err)
		r.queue.fail(err)
	})
	r.helpers.Go(func() { stop(Contain(func() error { return r.receipts.watch(publishing) })) })
	return r.holder.Run(working, func(ctx context.Context) error {
		return Contain(func() error { return r.route.Work.Run(ctx, r) })
	})
}

// prepare acts on the progress that Kafka has acknowledged, and returns the checkpoint that stores it.
func (r *Runner) prepare(ctx context.Context, done progress) (position.Checkpoint, error) {
	if !done.through.IsZero() {
		r.route.Tracker.Advance(done.through)
	}
	r.ended.Store(new(PlaceOf(done.checkpoint.Position)))
	note := done.note
	if len(note.Skipped) > 0 && !note.Sweep.Open && done.through.After(note.SkippedAt) {
		// The route is past all that the operator can have meant.
		r.skips.grant(nil)
		r.Update(func(n *Note) { n.Skipped, n.SkippedAt = nil, time.Time{} })
	}
	note.Skipped = r.skips.ahead(&done)
	note.Refused = nil
	if refused := r.out.parkedBy(); refused != nil {
		note.Refused = &refused.Row
	}
	note.Topic, note.Topics = r.route.Topic, r.receipts.all()
	if again := note.Resend; again != nil && !again.covers(done.checkpoint.Position) && (!note.Sweep.Open || note.Sweep.Number != again.Sweep) {
		note.Resend = nil
	}
	return note.on(done.checkpoint), r.bookmarks.pass(ctx, done.checkpoint, note, false)
}

// Send waits while too much waits for Kafka. It keeps the messages, and may change the slice.
func (r *Runner) Send(ctx context.Context, messages ...*Message) error {
	for _, m := range messages {
		m.logged = r.committing.Load()
	}
	if r.resend != nil {
		messages = slices.DeleteFunc(messages, func(m *Message) bool { return r.resend.spares(m) && r.dealtWith(m) })
	}
	return r.queue.add(ctx, messages...)
}

// dealtWith reports whether a message comes only for the sake of a loss.
func (r *Runner) dealtWith(m *Message) bool {
	if m.logged {
		return r.repeating.Load()
	}
	return r.Note().Sweep.Number == r.resend.Sweep
}

// Note returns the note with every update so far.
func (r *Runner) Note() Note { return r.queue.progress().note }

// Update changes the note, which is saved once the messages sent so far have ended. change must replace a slice, not write to it.
func (r *Runner) Update(change func(*Note)) {
	r.queue.advance(func(p *progress) {
		was := p.note.Sweep
		change(&p.note)
		if is := p.note.Sweep; is.Open != was.Open || !slices.Equal(is.After, was.After) {
			p.swept = p.sent
		}
	})
}

// Sync returns once the updates so far are saved.
func (r *Runner) Sync(ctx context.Context) error {
	if err := r.queue.Flush(ctx); err != nil {
		return err
	}
	return r.holder.Save(ctx)
}

// Partitions creates a topic if need be, and returns the count that its keys are hashed over. It must come before Send.
func (r *Runner) Partitions(ctx context.Context, topic string) (int, error) {
	err := r.out.open(ctx, topic)
	return r.out.pins.open[topic], err
}

// Covered returns a gap unless a session's server has all that comes before the route's position.
func (r *Runner) Covered(ctx context.Context, session position.Session) error {
	ours := r.queue.progress().checkpoint.Position
	end, err := position.Current(ctx, session)
	if err == nil && end.Server != ours.Server && !end.Reached(ours) {
		return &cdc.Gap{Cause: cdc.CauseServer, At: ours, Detail: "another server answers, and may lack rows from before the route's position"}
	}
	return err
}

// Block is Tracker.Block.
func (r *Runner) Block(part Part, why error, subject string) {
	r.route.Tracker.Block(part, why, subject)
}

// Retry takes a step until it succeeds, meets a gap or ctx ends, and meanwhile says that it holds a part up.
func (r *Runner) Retry(ctx context.Context, part Part, step func(context.Context) error) error {
	for {
		err := Briefly(ctx, step)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if _, atGap := errors.AsType[*cdc.Gap](err); atGap {
			return err
		}
		r.Block(part, err, "")
		if err == nil {
			return nil
		}
		Pause(ctx, pauseAfterError)
	}
}

// Misfit takes the failure to bind a layout from the binlog, and returns what ends the reading. That is a gap only once the table's
// present layout fits. Until then the configuration may be wrong, and a gap would cost the changes that its correction brings back.
func (r *Runner) Misfit(ctx context.Context, failure error, fits func(context.Context) error) error {
	if _, atGap := errors.AsType[*cdc.Gap](failure); !atGap {
		return failure
	}
	if r.rereads() {
		return cmp.Or(Briefly(ctx, fits), failure)
	}
	return cmp.Or(r.Retry(ctx, PartHalted, fits), failure)
}

// Reading has the callbacks of a cdc.Reader. Only Commit is required.
type Reading struct {
	Commit  func(*cdc.Transaction) error
	Altered func(cdc.Alteration) error
	Passed  func(position.Position) error
	Parents func(added bool) ([]cdc.Parent, error)
}

// Read follows the binlog from the route's position on, through outages. It returns a gap, or the error of ctx or a callback.
// It returns nil once it has opened a sweep, for the next runner to do.
func (r *Runner) Read(ctx context.Context, reading Reading) error {
	doubts := newDoubts(r)
	r.doubts = doubts
	reader := cdc.Reader{
		Doubted: func(doubt cdc.Doubt) error { return doubts.add(ctx, doubt) },
		Server:  r.host.Server, Share: r.host.Share, Quiet: quiet, FindsPrepared: true, Altered: reading.Altered, Parents: reading.Parents,
		Connected: func(position.Position) { r.Block(PartReading, nil, "") },
		Commit: func(tx *cdc.Transaction) error {
			r.queue.advance(func(p *progress) { p.through = tx.CommittedAt })
			r.committing.Store(true)
			r.repeating.Store(r.resend.covers(tx.Start))
			defer r.committing.Store(false)
			return reading.Commit(tx)
		},
		Passed: func(at position.Position, through time.Time) error {
			r.queue.advance(func(p *progress) { p.through = through })
			if err := doubts.passed(ctx, at); err != nil || reading.Passed == nil {
				return err
			}
			return reading.Passed(at)
		},
		Progress: func(checkpoint position.Checkpoint) error {
			r.route.furthest = &checkpoint.Position
			r.queue.advance(func(p *progress) { p.checkpoint, p.read = checkpoint, p.sent })
			return doubts.passed(ctx, checkpoint.Position)
		},
	}
	for {
		reader.Furthest = r.route.furthest
		err := r.follow(ctx, reader, r.queue.progress().checkpoint)
		if errors.Is(err, errSweepOpened) {
			return nil
		}
		if !errors.Is(err, cdc.ErrConnection) || ctx.Err() != nil {
			return err
		}
		r.Block(PartReading, err, "")
		Pause(ctx, pauseAfterError)
	}
}
