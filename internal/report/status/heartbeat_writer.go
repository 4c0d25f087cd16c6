package status

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/beat"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/internal/route"
)

const (
	heartbeatCheck = "heartbeat"
	// tickEvery must be well under the pool's wait_timeout, which frees a frozen process's lock.
	tickEvery = 2 * time.Second
	// writeEvery is for a heartbeat that has not changed. Each write goes into the binlog.
	writeEvery = 10 * time.Second
	// smallLag is the lag under which a relay's heartbeat is not written sooner for it.
	smallLag = 3 * time.Second

	pruneEvery = time.Hour
)

// HeartbeatWriter writes a running process's heartbeat.
// Set its fields, then call Start.
type HeartbeatWriter struct {
	Name    string
	Process Process
	State   *sql.DB
	Board   *health.Board
	Routes  []*route.Tracker
	// Ledger and Through are nil if there are no transfers.
	Ledger *ledger.Ledger
	// Through returns the time before which this process's relay has published every move, or zero.
	Through func() time.Time
	// Windows returns those that this process's consumer keeps to. It may be nil.
	Windows func() calendar.Calendar
	// Calls may be nil.
	Calls *CallTimer

	// conn holds the lock of session, or is nil.
	conn    *sql.Conn
	session string
	beat    heartbeat
	samples samples
	written write

	prunedAt time.Time
	running  sync.WaitGroup
}

// write is one write of the heartbeat.
type write struct {
	text        []byte
	at, through time.Time
}

func (w write) behind() bool { return w.at.Sub(w.through) >= smallLag }

// needed reports whether readers would be misled without it. They work out a stuck relay's lag themselves.
func (w write) needed(after write) bool {
	return !bytes.Equal(w.text, after.text) || w.at.Sub(after.at) > writeEvery-tickEvery/2 ||
		w.behind() != after.behind() || w.behind() && !w.through.Equal(after.through)
}

// Start returns after the first try, so that a process which is ready is seen. It goes on
// past the end of ctx, while the last calls finish, until stop says that the process has ended cleanly.
func (h *HeartbeatWriter) Start(ctx context.Context) (stop func()) {
	h.beat.Process = h.Process
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	h.tick(lasting)
	h.running.Go(func() {
		for {
			select {
			case <-beat.Next(tickEvery):
				h.tick(lasting)
			case <-lasting.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		h.running.Wait()
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), tickEvery)
		defer cancel()
		// The row stays for the relay's time. If this fails, the process reads as dead.
		h.beat.Stopped, h.beat.Checks = true, nil
		_, _ = h.update(last, h.nextWrite())
		h.release()
	}
}

var errReadOnly = errors.New("the server is read-only")

func (h *HeartbeatWriter) tick(ctx context.Context) {
	query, cancel := context.WithTimeout(ctx, 2*tickEvery)
	defer cancel()
	err := h.holdLock(query)
	if err == nil {
		err = h.count(query)
	}
	if err == nil {
		err = h.store(query)
	}
	if err == nil && time.Since(h.prunedAt) >= pruneEvery {
		err = h.prune(query)
		h.prunedAt = time.Now()
	}
	switch {
	case err == nil:
		h.Board.Warn(heartbeatCheck, nil)
	case ctx.Err() == nil && !connect.Outage(err) && !errors.Is(err, errReadOnly): // other checks tell of those
		h.Board.Warn(heartbeatCheck, fmt.Errorf("cannot write the heartbeat, so binlane status takes this process for dead (%w)", err))
	}
}

// holdLock keeps the lock, which the server frees at once when the process dies, and soon when it freezes.
func (h *HeartbeatWriter) holdLock(ctx context.Context) (err error) {
	query := "SELECT NOT @@GLOBAL.read_only"
	if h.conn == nil {
		if h.conn, err = h.State.Conn(ctx); err != nil {
			return err
		}
		h.session, h.written = rand.Text(), write{}
		query += " AND GET_LOCK('" + state.HeartbeatLock + h.session + "', 0)"
	}
	var writable bool
	err = h.conn.QueryRowContext(ctx, query).Scan(&writable)
	if err == nil && !writable {
		err = errReadOnly // a privileged account could still write to the demoted server
	}
	if err != nil {
		h.release()
	}
	return err
}

func (h *HeartbeatWriter) release() {
	if h.conn != nil {
		_ = h.conn.Raw(func(any) error { return driver.ErrBadConn }) // which closes it
		h.conn = nil
	}
}

func (h *HeartbeatWriter) count(ctx context.Context) error {
	if h.Ledger == nil {
		if !h.beat.StartedAt.IsZero() {
			return nil
		}
		return readClock(ctx, h.State, &h.beat.StartedAt)
	}
	census, err := h.Ledger.Census(ctx)
	if err != nil {
		return err
	}
	if h.beat.StartedAt.IsZero() {
		h.beat.StartedAt = census.Now
	}
	h.beat.Since = h.samples.add(census)
	return nil
}

func (h *HeartbeatWriter) nextWrite() write {
	text, _ := json.Marshal(h.beat) // it has no member that could fail
	w := write{text: text, at: time.Now()}
	if h.Through != nil {
		w.through = h.Through()
	}
	return w
}

func (h *HeartbeatWriter) store(ctx context.Context) error {
	h.beat.Checks = ownChecks(h.Board.Findings(time.Now()))
	if h.Windows != nil {
		h.beat.Closed = h.Windows()
	}
	if h.Calls != nil {
		h.beat.CallTimes = h.Calls.latest()
	}
	h.beat.Routes = nil
	for _, t := range h.Routes {
		h.beat.Routes = append(h.beat.Routes, t.Standing())
	}
	w := h.nextWrite()
	switch {
	case h.written.text == nil:
		_, err := h.State.ExecContext(ctx, "INSERT INTO "+state.HeartbeatTable+" SET "+assignments+", pipeline = ?, session = ?", h.values(w)...)
		if err != nil {
			h.release()
			return err
		}
	case w.needed(h.written):
		found, err := h.update(ctx, w)
		if err == nil && !found {
			// The state was restored. A row under the old key could collide with one that is yet to be loaded.
			h.release()
		}
		if err != nil {
			return err
		}
	default:
		return nil
	}
	h.written = w
	return nil
}

const assignments = "heartbeat = ?, seen_at = UTC_TIMESTAMP(6), read_through = UTC_TIMESTAMP(6) - INTERVAL ? MICROSECOND"

// values gives the lag and not the time, so that the clocks need not agree.
func (h *HeartbeatWriter) values(w write) []any {
	return []any{w.text, sql.NullInt64{Int64: w.at.Sub(w.through).Microseconds(), Valid: !w.through.IsZero()}, h.Name, h.session}
}

func (h *HeartbeatWriter) update(ctx context.Context, w write) (found bool, err error) {
	result, err := h.State.ExecContext(ctx, "UPDATE "+state.HeartbeatTable+" SET "+assignments+" WHERE pipeline = ? AND session = ? AND NOT @@GLOBAL.read_only", h.values(w)...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// prune deletes the rows that no report needs.
func (h *HeartbeatWriter) prune(ctx context.Context) error {
	through, err := readThrough(ctx, h.State, h.Name)
	if err == nil {
		_, err = h.State.ExecContext(ctx, "DELETE FROM "+state.HeartbeatTable+" WHERE pipeline = ? AND seen_at < UTC_TIMESTAMP(6) - INTERVAL ? SECOND "+
			"AND (read_through IS NULL OR read_through < ?)", h.Name, deadShownFor.Seconds(), through)
	}
	if err == nil && h.Ledger != nil && h.Process.Has(diagnosis.RoleRelay) && !h.prunedAt.IsZero() {
		// Or on an idle server the saved position would fall ever further behind the heartbeats.
		err = h.Ledger.Nudge(ctx)
	}
	return err
}
