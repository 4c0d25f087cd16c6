package source

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// SetStatus writes a status to those of the ids whose rows are locked ForWriting and
// in the status from. The binlog gets the rows in due order. It returns why any
// such row was not written: a refusal, ErrBlocked or ErrPassedOver.
func (l *Locked) SetStatus(ctx context.Context, ids []string, to, from Status) (unwritten map[string]error, err error) {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		row, locked := l.Rows[id]
		return !locked || row.Status != from
	})
	l.contested, err = l.lockEntries(ctx, ids)
	if err != nil {
		return nil, err
	}
	unwritten, err = l.setStatus(ctx, slices.DeleteFunc(ids, func(id string) bool { return l.contested[id] }), to, false)
	if err != nil {
		return nil, err
	}
	for id := range l.contested {
		unwritten[id] = ErrPassedOver
	}
	return unwritten, nil
}

// setStatus tries the rows together, and then one by one to find those that fail. With
// keepOrder, a row that fails also keeps its user's later rows from being tried.
func (l *Locked) setStatus(ctx context.Context, ids []string, to Status, keepOrder bool) (unwritten map[string]error, err error) {
	err = l.update(ctx, ids, to)
	if !rowsFault(err) {
		return map[string]error{}, err
	}
	if len(ids) == 1 {
		return map[string]error{ids[0]: err}, nil
	}
	unwritten = map[string]error{}
	blocked, stopped := false, map[string]bool{}
	for _, id := range ids {
		user := l.userOf(l.Rows[id])
		if blocked || stopped[user] {
			unwritten[id] = ErrPassedOver
		} else if err := l.update(ctx, []string{id}, to); rowsFault(err) {
			unwritten[id] = err
			blocked = errors.Is(err, ErrBlocked)
			stopped[user] = keepOrder && user != ""
		} else if err != nil {
			return nil, err
		}
	}
	return unwritten, nil
}

func (l *Locked) update(ctx context.Context, ids []string, to Status) error {
	if len(ids) == 0 {
		return nil
	}
	s := l.shape
	order := s.order()
	if l.inIDOrder {
		order = " ORDER BY " + s.id.list()
	}
	_, err := l.tx.ExecContext(ctx, s.update(to, s.idIn(ids))+order)
	if mysqlerr.Is(err, mysqlerr.LockWait) && l.survivesTimeout(ctx) {
		err = ErrBlocked
	}
	if err != nil {
		return fmt.Errorf("write %s to %s: %w", statusKeys[to], l.table, withoutValues(err))
	}
	for _, id := range ids {
		row := l.Rows[id]
		row.Status = to
		l.Rows[id] = row
	}
	return nil
}

func (s *shape) update(to Status, condition string) string {
	return "UPDATE " + s.byID + " SET " + column.QuoteName(s.status.Name) + " = " + s.statuses[to][0] + s.raiseVersion() + " WHERE " + condition
}

// survivesTimeout reports whether the rows are still locked after a lock wait timed out.
func (l *Locked) survivesTimeout(ctx context.Context) (survives bool) {
	err := l.tx.QueryRowContext(ctx, "SELECT NOT @@innodb_rollback_on_timeout").Scan(&survives)
	return err == nil && survives
}
