package route

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/platform/follow"
	"github.com/binlane/binlane/position"
)

// Rereading is a command's pass over a route's binlog, beside the route itself. It moves no position, and does no sweep.
type Rereading struct {
	follow.Span
	// Note is the route's, or zero if it has not begun.
	Note Note
	// Keep, if set, chooses the messages by their keys.
	Keep func(key []byte) bool
	// Unlogged, if set, is told of each place where rows may have changed without a message. Otherwise the first is logged.
	Unlogged func(because string)
}

// Binlog returns that of the route's table.
func (h *Host) Binlog(r *Route) *follow.Binlog {
	return &follow.Binlog{DB: h.Source, Server: h.Server, Table: r.Table, Log: h.Log}
}

// Positions returns the store of the route's live and named positions.
func (h *Host) Positions(r *Route) *position.Store { return h.store(r) }

// Set moves the route's live position, and returns the gap that is open afterwards, if any.
func (h *Host) Set(ctx context.Context, r *Route, to position.Checkpoint, dryRun bool) (gap *position.Gap, err error) {
	err = h.steer(ctx, r, dryRun, func(s *Stored) (err error) {
		if err := s.Note.follows(r); err != nil {
			return err
		}
		s.Checkpoint, s.Gap, err = h.Binlog(r).Move(ctx, s.Live, to)
		s.Note.Refused, s.Note.Resend, gap = nil, nil, s.Gap
		return err
	})
	return gap, err
}

// Tail gives emit the messages of a part of the binlog, also those with a flaw. It writes nothing, and locks nothing.
func (h *Host) Tail(ctx context.Context, r *Route, asked Rereading, emit func(*Message) error) error {
	return h.reread(ctx, r, asked, func(_ context.Context, _ *Runner, batch []*Message) error {
		for _, m := range batch {
			if err := emit(m); err != nil {
				return err
			}
		}
		return nil
	})
}

// reread has deliver take one batch after another. At a gap it returns once all that came before is delivered.
func (h *Host) reread(ctx context.Context, r *Route, asked Rereading, deliver func(context.Context, *Runner, []*Message) error) error {
	runner := &Runner{host: h, route: r, unlogged: asked.Unlogged, renamed: asked.Note.Renamed}
	if runner.unlogged == nil {
		runner.unlogged = h.warnOnce(r)
	}
	runner.queue = queue{tail: progress{checkpoint: asked.From, note: asked.Note}, offer: func(progress, uint64) {}}
	runner.out = publisher{runner: runner, pins: h.pins(r)}
	ctx, stop := context.WithCancelCause(ctx)
	runner.lasting, runner.fail = ctx, stop
	defer runner.helpers.Wait()
	defer stop(nil)
	reading, err := r.Work.Reread(ctx, runner)
	if err != nil {
		return err
	}
	var records atomic.Int64
	runner.helpers.Go(func() {
		for {
			batch, err := runner.queue.take(ctx)
			if err == nil {
				batch = asked.kept(batch)
				records.Add(int64(len(batch)))
				err = deliver(ctx, runner, batch)
			}
			if err != nil {
				stop(err)
				return
			}
			runner.queue.finish()
		}
	})
	reader := &cdc.Reader{
		Server: h.Server, Until: asked.Until, UntilTime: asked.UntilTime, Commit: reading.Commit, Altered: reading.Altered, Parents: reading.Parents,
		Doubted: func(doubt cdc.Doubt) error {
			runner.unlogged(doubt.Gap.Detail)
			return nil
		},
	}
	ended := h.Binlog(r).ReadThrough(ctx, reader, asked.From, &records)
	unsent := runner.queue.Flush(ctx)
	return cmp.Or(context.Cause(ctx), unsent, ended)
}

func (asked *Rereading) kept(batch []*Message) (kept []*Message) {
	if asked.Keep == nil {
		return batch
	}
	for _, m := range batch {
		if asked.Keep(m.Key) {
			kept = append(kept, m)
		}
	}
	return kept
}

func (h *Host) warnOnce(r *Route) func(because string) {
	var once sync.Once
	return func(because string) {
		once.Do(func() {
			h.Log.Warn().Str("route", r.Name).Str("because", because).Msg("the log may not show every change from here on")
		})
	}
}

// rereads reports whether the runner is a command's, which holds no fence.
func (r *Runner) rereads() bool { return r.unlogged != nil }
