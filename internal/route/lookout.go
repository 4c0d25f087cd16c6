package route

import (
	"context"
	"errors"
	"hash/crc32"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/position"
)

var (
	errReadingAhead = errors.New("the route is still reading ahead in the binlog, for what became of its rows")
	// errAstray ends a runner. Both readers of the next begin at one place, in one server's log.
	errAstray = errors.New("the binlog must be read again from the route's position, since another server has answered")
)

// Place is where a change is: in which log and file, at which transaction's offset, and which of its changes.
// A Lookout knows their order.
type Place [3]uint64

// PlaceOf returns the place of the first change from a position on.
func PlaceOf(at position.Position) Place {
	extension := path.Ext(at.File)
	number, _ := strconv.ParseUint(strings.TrimPrefix(extension, "."), 10, 32) // the server numbers each file
	log := crc32.ChecksumIEEE([]byte(at.Server + strings.TrimSuffix(at.File, extension)))
	return Place{uint64(log)<<32 | number, at.Offset, 0}
}

// Next returns the place of the following change.
func (p Place) Next() Place { return Place{p[0], p[1], p[2] + 1} }

func (p Place) log() uint64 { return p[0] >> 32 }

// Lookout reads one server's log ahead of a route, and is never held up by Kafka. It sees no further than the next gap.
type Lookout struct {
	runner *Runner
	// Close ends the reading before the runner does.
	Close func()

	mu sync.Mutex
	// at is zero until it has read something. logs has those that it has been in: several if the server's log_bin has changed.
	at    position.Position
	logs  []uint64
	blind bool
	moved chan struct{} // nil while nobody waits
}

// Look starts a lookout at the route's position. It lasts as long as the publishing, which may ask it.
// ended is called after the last call of commit. An error from commit that is no gap ends the runner.
func (r *Runner) Look(commit func(*Lookout, *cdc.Transaction) error, ended func()) *Lookout {
	ctx, stop := context.WithCancel(r.lasting)
	from := r.queue.progress().checkpoint
	l := &Lookout{runner: r, Close: stop}
	reader := cdc.Reader{
		Server: r.host.Server, Share: r.host.Share, Quiet: quiet, FindsPrepared: true, Doubted: ignoreDoubt,
		Progress: func(checkpoint position.Checkpoint) error { from = checkpoint; return nil },
		Passed:   func(at position.Position, _ time.Time) error { return l.move(at) },
		Commit: func(tx *cdc.Transaction) error {
			if err := l.move(tx.Start); err != nil {
				return err
			}
			return commit(l, tx)
		},
	}
	r.helpers.Go(func() {
		defer ended()
		defer stop()
		for ; ctx.Err() == nil; Pause(ctx, pauseAfterError) {
			err := Contain(func() error { return r.follow(ctx, reader, from) })
			if ctx.Err() != nil || errors.Is(err, cdc.ErrConnection) {
				continue
			}
			if _, atGap := errors.AsType[*cdc.Gap](err); atGap {
				l.goBlind()
			} else {
				r.fail(err)
			}
			<-ctx.Done()
		}
	})
	return l
}

func (l *Lookout) move(to position.Position) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.logs != nil && to.Server != l.at.Server {
		return errAstray
	}
	if to.File != l.at.File && !slices.Contains(l.logs, PlaceOf(to).log()) {
		l.logs = append(l.logs, PlaceOf(to).log())
	}
	l.at = to
	l.announce()
	return nil
}

func (l *Lookout) goBlind() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.blind = true
	l.announce()
}

func (l *Lookout) announce() {
	if l.moved != nil {
		close(l.moved)
		l.moved = nil
	}
}

// Precedes reports whether a place is known to come before another. The zero value comes before all that the lookout has been to.
func (l *Lookout) Precedes(p, other Place) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p.log() == other.log() {
		return slices.Compare(p[:], other[:]) < 0
	}
	rank := slices.Index(l.logs, p.log())
	return (p == Place{} || rank >= 0) && rank < slices.Index(l.logs, other.log())
}

// Ended returns a place before which the log has no message that the route may yet publish. It is zero in a command.
func (l *Lookout) Ended() Place {
	if ended := l.runner.ended.Load(); ended != nil {
		return *ended
	}
	return Place{}
}

// Await returns once the lookout has seen all that is committed by now, or all that it can.
// It ends the runner if a message is from a place that the lookout has not been to, since it cannot tell what followed that.
func (l *Lookout) Await(ctx context.Context, messages []*Message) error {
	conn, err := l.runner.host.Source.Conn(ctx)
	if err != nil {
		return err
	}
	end, err := position.Current(ctx, conn)
	_ = conn.Close()
	if err != nil {
		return err
	}
	at, moved := l.toward(end)
	for ; moved != nil; at, moved = l.toward(end) {
		select {
		case <-moved:
		case <-ctx.Done():
			return errReadingAhead
		}
	}
	for _, m := range messages {
		transaction := Place{m.Place[0], m.Place[1]}
		if m.Place != (Place{}) && !l.Precedes(transaction, at.Next()) {
			l.runner.fail(errAstray)
			return errAstray
		}
	}
	return nil
}

// toward returns where the lookout is, and what to wait for, unless it has reached an end or cannot.
func (l *Lookout) toward(end position.Position) (Place, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.blind || l.at.Server == end.Server && l.at.Reached(end) {
		return PlaceOf(l.at), nil
	}
	if l.moved == nil {
		l.moved = make(chan struct{})
	}
	return Place{}, l.moved
}
