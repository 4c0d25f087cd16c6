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

// keepsUpWithin is the lag at which a lookout still counts as being at the log's end.
const keepsUpWithin = time.Second

var errReadingAhead = errors.New("the route is still reading ahead in the binlog, for what became of its rows")

// Place is where a change is: in which log and file, at which transaction's offset, and which of its changes.
// The zero value comes before all others.
type Place [3]uint64

// PlaceOf returns the place of a transaction's first change.
func PlaceOf(tx *cdc.Transaction) Place {
	extension := path.Ext(tx.Start.File)
	number, _ := strconv.ParseUint(strings.TrimPrefix(extension, "."), 10, 32) // the server numbers each file
	log := crc32.ChecksumIEEE([]byte(tx.Start.Server + strings.TrimSuffix(tx.Start.File, extension)))
	return Place{uint64(log)<<32 | number, tx.Start.Offset, 0}
}

// Next returns the place of the following change.
func (p Place) Next() Place { return Place{p[0], p[1], p[2] + 1} }

// Before reports whether p is known to come before another place. Two logs have no order.
func (p Place) Before(other Place) bool {
	return (p == Place{} || p[0]>>32 == other[0]>>32) && slices.Compare(p[:], other[:]) < 0
}

// Lookout reads the log ahead of a route, and is never held up by Kafka. It sees no further than the next gap.
type Lookout struct {
	host *Host
	// Close ends the reading before the runner does.
	Close func()

	mu sync.Mutex
	at position.Position
	// through is the time of what was last read. It is zero until the lookout has once been seen at the log's end.
	through time.Time
	blind   bool
	moved   chan struct{} // nil while nobody waits
}

// Look starts a lookout at the route's position. It lasts as long as the publishing, which may ask it.
// ended is called after the last call of commit. An error from commit that is no gap ends the runner.
func (r *Runner) Look(commit func(*cdc.Transaction) error, ended func()) *Lookout {
	ctx, stop := context.WithCancel(r.lasting)
	from := r.queue.progress().checkpoint
	l := &Lookout{host: r.host, Close: stop, at: from.Position}
	reader := cdc.Reader{Server: r.host.Server, Share: r.host.Share, Quiet: quiet, FindsPrepared: true, Commit: commit}
	reader.Doubted = func(cdc.Doubt) error { return nil }
	reader.Progress = func(checkpoint position.Checkpoint) error { from = checkpoint; return nil }
	reader.Passed = func(at position.Position, through time.Time) error {
		l.change(func() {
			l.at = at
			if !l.through.IsZero() {
				l.through = through
			}
		})
		return nil
	}
	r.helpers.Go(func() {
		defer ended()
		defer stop()
		for ; ctx.Err() == nil; Pause(ctx, pauseAfterError) {
			err := Contain(func() error { return reader.Follow(ctx, from) })
			if _, atGap := errors.AsType[*cdc.Gap](err); atGap {
				l.change(func() { l.blind = true })
				<-ctx.Done()
			} else if ctx.Err() == nil && !errors.Is(err, cdc.ErrConnection) {
				r.fail(err)
			}
		}
	})
	return l
}

func (l *Lookout) change(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
	if l.moved != nil {
		close(l.moved)
		l.moved = nil
	}
}

// KeepsUp reports whether the lookout is within a second of the log's end. It asks no server.
func (l *Lookout) KeepsUp() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.through).Abs() < keepsUpWithin
}

// Await returns once the lookout has seen all that is committed by now, or all that it can.
func (l *Lookout) Await(ctx context.Context) error {
	conn, err := l.host.Source.Conn(ctx)
	if err != nil {
		return err
	}
	asked := time.Now()
	end, err := position.Current(ctx, conn)
	_ = conn.Close()
	for err == nil {
		moved := l.short(end, asked)
		if moved == nil {
			return nil
		}
		select {
		case <-moved:
		case <-ctx.Done():
			err = errReadingAhead
		}
	}
	return err
}

// short returns what to wait for, or nil if the lookout has reached the end that the log had at a time.
func (l *Lookout) short(end position.Position, then time.Time) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.blind || l.at.Server == end.Server && l.at.Reached(end) {
		l.through = then
		return nil
	}
	if l.moved == nil {
		l.moved = make(chan struct{})
	}
	return l.moved
}
