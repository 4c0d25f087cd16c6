package source

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

const (
	// A round begins with a small batch, which starts the first payments soon. Each batch costs its round trips and a
	// commit, and without an index a scan of the table, so batches double while more rows are due.
	smallestBatch, largestBatch = 200, 3200
	// batchBytes bounds the ids and users of a larger batch, so that no statement nears max_allowed_packet.
	batchBytes = 256 << 10
	// mostHeldBack ends a round, to bound its SQL. The next round begins afresh.
	mostHeldBack = 2000
	// blockedPause lets the application have the due rows, which a blocked batch keeps locked.
	blockedPause = 500 * time.Millisecond
)

// errLargeBatch means that a batch was refused, and has too many rows to try each alone while all stay locked.
var errLargeBatch = errors.New("a large batch was refused")

// round is one pass over the due rows. A row that it cannot move holds back its
// user's later rows, and no other's.
type round struct {
	// shape is the one that the rest was made with.
	shape *shape
	held  map[string]bool // by userOf
	// users, as literals, and ids are what the next batch leaves out.
	users, ids []string
	stuck      func(error)
	// cut means that the last batch ended at a blocked row.
	cut bool
	// size is that of the next batch, and most how large one may become.
	size, most int
}

// MoveDue moves the booked rows that are due to the trigger status, in short
// transactions. Each user's rows reach the binlog in due order, however many
// instances call it at once. moved is told of each batch that committed, and stuck is told at once why a row was refused or blocked.
func (t *Table) MoveDue(ctx context.Context, batchTimeout time.Duration, moved func(rows int), stuck func(error)) (err error) {
	r := &round{held: map[string]bool{}, stuck: stuck, size: smallestBatch, most: largestBatch}
	for more := true; more && err == nil && len(r.users)+len(r.ids) < mostHeldBack; {
		batch, cancel := context.WithTimeout(ctx, batchTimeout)
		var count int
		count, more, err = t.moveBatch(batch, r)
		cancel()
		if count > 0 {
			moved(count)
		}
		if r.cut && count == 0 {
			time.Sleep(blockedPause)
		}
	}
	if err != nil {
		return fmt.Errorf("move due rows: %w", err)
	}
	return nil
}

func (t *Table) moveBatch(ctx context.Context, r *round) (moved int, more bool, err error) {
	tx, s, err := t.beginOnPrimary(ctx)
	if err != nil {
		return 0, false, err
	}
	l := &Locked{found: newFound(0, 0), table: t, tx: tx}
	defer l.Release()
	first := r.shape == nil
	if first {
		r.shape = s.brief
	}
	if s.Definition != r.shape.Definition {
		return 0, false, nil // who is held back may be told apart otherwise now, so the next round begins afresh
	}
	s = r.shape
	l.shape = s

	due, err := t.dueNow(ctx, l)
	if err == nil && first {
		err = t.findUnreadable(ctx, l, due, r.stuck)
	}
	if err != nil {
		return 0, false, err
	}
	// This read takes no locks, so it also sees the rows that others hold.
	var candidates []Row
	q := query{table: s.byDue, condition: due.due + r.excluding(s), onlyWanted: true, tail: s.order() + " LIMIT " + strconv.Itoa(r.size)}
	for row, err := range t.rows(ctx, tx, s, q) {
		if err != nil {
			return 0, false, err
		}
		candidates = append(candidates, row)
	}
	if len(candidates) == 0 {
		return 0, false, nil
	}
	full := len(candidates) == r.size
	if fitting := fitInBatch(candidates); fitting < len(candidates) {
		candidates, full, r.most = candidates[:fitting], true, fitting
	}
	if err := l.groupUsers(ctx, candidates); err != nil {
		return 0, false, err
	}
	for _, row := range candidates {
		if r.held[l.userOf(row)] {
			r.ids = append(r.ids, row.ID) // SQL could not leave its user out
		}
	}
	together, err := l.movableTogether(ctx, candidates)
	if err != nil {
		return 0, false, err
	}
	if err := l.lockFree(ctx, idsOfRows(together), dbserver.ForWriting); mysqlerr.Is(err, mysqlerr.Deadlock) {
		return 0, true, nil
	} else if err != nil {
		return 0, false, err
	}
	moved, err = r.move(ctx, l, together)
	if errors.Is(err, errLargeBatch) {
		r.size, r.most = smallestBatch, smallestBatch
		return 0, true, nil
	}
	if err == nil {
		err = l.Commit()
	}
	if err != nil {
		return 0, false, err
	}
	if full && !r.cut && !s.writesSingly() {
		r.size = min(2*r.size, r.most)
	}
	return moved, full || len(together) < len(candidates) || r.cut, nil
}

// fitInBatch returns how many of the first rows may be one batch.
func fitInBatch(rows []Row) int {
	bytes := 0
	for i, row := range rows {
		bytes += len(row.ID) + len(row.User)
		if bytes > batchBytes && i >= smallestBatch {
			return i
		}
	}
	return len(rows)
}

func (r *round) move(ctx context.Context, l *Locked, candidates []Row) (int, error) {
	r.cut = false
	if err := l.dropShared(ctx); err != nil {
		return 0, err
	}
	for id := range l.Shared {
		r.stuck(fmt.Errorf("transfer %q is due, but %w", id, ErrSharedID))
	}
	contested, err := l.lockEntries(ctx, slices.Collect(maps.Keys(l.Rows)), StatusTrigger)
	if err != nil {
		return 0, err
	}
	var ids []string
	for _, seen := range candidates {
		row := l.Rows[seen.ID]
		if contested[seen.ID] || row.Status != StatusBooked || row.Unwanted || row.User != seen.User || !row.Due.Equal(seen.Due) {
			r.holdBack(l, seen)
		} else if !r.held[l.userOf(row)] {
			ids = append(ids, row.ID)
		}
	}
	w := l.table.planWrite(l.shape, StatusTrigger, ids, nil)
	if len(ids) > smallestBatch {
		if err := l.update(ctx, w, ids); !rowsFault(err) {
			return len(ids), err
		}
		return 0, errLargeBatch
	}
	unwritten, err := l.setStatus(ctx, w, ids, true)
	for _, id := range ids {
		if why := unwritten[id]; rowsFault(why) {
			r.stuck(why)
			r.holdBack(l, l.Rows[id])
			r.cut = errors.Is(why, ErrBlocked) // no row is tried after a blocked one
		}
	}
	return len(ids) - len(unwritten), err
}

func (r *round) holdBack(l *Locked, row Row) {
	if row.User == "" {
		r.ids = append(r.ids, row.ID)
	} else if !r.held[l.userOf(row)] {
		r.held[l.userOf(row)] = true
		r.users = append(r.users, literalsOf(l.shape.user, []string{row.User})...)
	}
}

func (r *round) excluding(s *shape) string {
	condition := ""
	if len(r.users) > 0 {
		condition += " AND (" + column.QuoteName(s.user.Name) + " IN (" + strings.Join(r.users, ",") + ")) IS NOT TRUE"
	}
	if len(r.ids) > 0 {
		condition += " AND NOT (" + s.idIn(r.ids) + ")"
	}
	return condition
}
