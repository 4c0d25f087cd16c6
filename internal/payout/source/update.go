package source

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// SetStatus writes a status to those of the ids whose rows are locked ForWriting and
// in the status from. The binlog gets the rows in due order. It returns why any
// such row was not written: a refusal, ErrSharedID, ErrBlocked or ErrPassedOver.
func (l *Locked) SetStatus(ctx context.Context, ids []string, to, from Status) (unwritten map[string]error, err error) {
	w := l.table.planWrite(l.shape, to, ids, l.Results)
	asked := ids
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		row, locked := l.Rows[id]
		return !locked || row.Status != from
	})
	if l.shape.writesSingly() {
		slices.SortStableFunc(ids, func(a, b string) int { return l.Rows[a].Due.Compare(l.Rows[b].Due) })
	}
	l.contested, err = l.lockEntries(ctx, ids, to)
	if err != nil {
		return nil, err
	}
	unwritten, err = l.setStatus(ctx, w, slices.DeleteFunc(ids, func(id string) bool { return l.contested[id] }), false)
	if err != nil {
		return nil, err
	}
	for id := range l.contested {
		unwritten[id] = ErrPassedOver
	}
	for _, id := range asked {
		if l.Shared[id] {
			unwritten[id] = ErrSharedID
		}
	}
	w.noteOmissions(&l.found)
	return unwritten, nil
}

// setStatus tries the rows together, and then one by one to find those that fail. With
// keepOrder, a row that fails also keeps its user's later rows from being tried.
func (l *Locked) setStatus(ctx context.Context, w write, ids []string, keepOrder bool) (unwritten map[string]error, err error) {
	unwritten = map[string]error{}
	if len(ids) > 1 && !l.shape.writesSingly() {
		if err := l.update(ctx, w, ids); !rowsFault(err) {
			return unwritten, err
		}
	}
	blocked, stopped := false, map[string]bool{}
	for _, id := range ids {
		user := l.userOf(l.Rows[id])
		if l.Rows[id].Status == w.to {
			continue // by an earlier part of a large write
		}
		if blocked || stopped[user] {
			unwritten[id] = ErrPassedOver
		} else if err := l.salvage(ctx, w, id, l.update(ctx, w, []string{id})); rowsFault(err) {
			unwritten[id] = err
			blocked = errors.Is(err, ErrBlocked)
			stopped[user] = keepOrder && user != ""
		} else if err != nil {
			return nil, err
		}
	}
	return unwritten, nil
}

func (l *Locked) update(ctx context.Context, w write, ids []string) error {
	s := l.shape
	order := s.order()
	if len(ids) == 1 {
		order = ""
	} else if l.inIDOrder {
		order = " ORDER BY " + s.id.list()
	}
	statement := w.statement(ids, s.idIn(ids), order)
	if half := len(ids) / 2; len(statement) > mostUpdateBytes && half > 0 && w.to != StatusTrigger {
		if err := l.update(ctx, w, ids[:half]); err != nil {
			return err
		}
		return l.update(ctx, w, ids[half:])
	}
	result, err := l.execute(ctx, statement, slices.ContainsFunc(ids, func(id string) bool { return len(w.given(id)) > 0 }))
	if err == nil {
		err = wroteAtMost(result, len(ids))
	}
	if mysqlerr.Is(err, mysqlerr.LockWait) && l.survivesTimeout(ctx) {
		err = ErrBlocked
	}
	if err != nil {
		return fmt.Errorf("write %s to %s: %w", statusKeys[w.to], l.table, withoutValues(err))
	}
	for _, id := range ids {
		row := l.Rows[id]
		row.Status = w.to
		l.Rows[id] = row
	}
	return nil
}

// survivesTimeout reports whether the rows are still locked after a lock wait timed out.
func (l *Locked) survivesTimeout(ctx context.Context) (survives bool) {
	err := l.tx.QueryRowContext(ctx, "SELECT NOT @@innodb_rollback_on_timeout").Scan(&survives)
	return err == nil && survives
}
