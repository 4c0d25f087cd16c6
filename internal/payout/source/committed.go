package source

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/table"
)

const (
	// chunkRows bounds the rows that one Chunk passes over, and longChunkRows those of a step of EachUnfinished.
	chunkRows, longChunkRows = 2000, 20_000
	// mostUnfinished bounds the ids that EachUnfinished holds at once.
	mostUnfinished = 100_000
)

// readCommitted runs reads that lock no row, on the primary.
func (t *Table) readCommitted(ctx context.Context, read func(*sql.Tx, *shape) error) error {
	tx, s, err := t.beginOnPrimary(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := read(tx, s); err != nil {
		return fmt.Errorf("read %s: %w", t, err)
	}
	return nil
}

// Committed returns rows as they were last committed. It neither takes nor waits for a row's lock, so
// it must not decide on money. An id that is in neither map has no row.
func (t *Table) Committed(ctx context.Context, ids []string, withFields bool) (rows map[string]Row, unnamable map[string]bool, err error) {
	rows, unnamable = make(map[string]Row, len(ids)), map[string]bool{}
	err = t.readCommitted(ctx, func(tx *sql.Tx, s *shape) error {
		if !withFields {
			s = s.brief
		}
		for row, err := range t.rows(ctx, tx, s, s.withIDs(ids)) {
			if err != nil {
				return err
			}
			if other, shared := rows[row.ID]; shared {
				row = oneOfShared(other, row)
			}
			rows[row.ID] = row
		}
		for _, id := range ids {
			if _, found := rows[id]; !found && s.id.unnamable(id) {
				unnamable[id] = true
			}
		}
		return nil
	})
	return rows, unnamable, err
}

// Chunk is one step of a walk through the table by id. It returns the ids of the step's rows that
// are in the trigger or the claimed status, and where the next step begins. "" stands for both ends of the table.
func (t *Table) Chunk(ctx context.Context, from string) (ids []string, next string, err error) {
	return t.chunk(ctx, from, chunkRows)
}

// EachUnfinished visits the ids of all rows in the trigger or the claimed status, some at a time.
// It walks through the table only if no index gives them, or if they are very many.
func (t *Table) EachUnfinished(ctx context.Context, visit func(ids []string) error) error {
	ids, all, err := t.Unfinished(ctx, mostUnfinished)
	if err != nil {
		return err
	}
	if all {
		return visit(ids)
	}
	for from, more := "", true; more; more = from != "" {
		if ids, from, err = t.chunk(ctx, from, longChunkRows); err != nil {
			return err
		}
		if err := visit(ids); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) chunk(ctx context.Context, from string, rows int) (ids []string, next string, err error) {
	err = t.readCommitted(ctx, func(tx *sql.Tx, s *shape) error {
		within := "TRUE"
		if start := s.id.constants([]string{from}); from != "" && len(start) > 0 { // the columns may have changed since
			within = s.id.from(start)
		}
		next, err = s.boundary(ctx, tx, " WHERE "+within+" ORDER BY "+s.id.list(), rows)
		if err != nil {
			return err
		}
		if next != "" {
			within += " AND " + s.id.before(s.id.constants([]string{next}))
		}
		ids, err = s.wantedIDs(ctx, tx, s.byID, within+" AND "+s.unfinished(), "")
		return err
	})
	return ids, next, err
}

// LastChunk returns where a Chunk has to begin to cover the highest ids.
func (t *Table) LastChunk(ctx context.Context) (from string, err error) {
	err = t.readCommitted(ctx, func(tx *sql.Tx, s *shape) error {
		from, err = s.boundary(ctx, tx, " ORDER BY "+strings.Join(s.id.names(""), " DESC, ")+" DESC", chunkRows-2*boundaryChoice)
		return err
	})
	return from, err
}

// boundaryChoice is how many ids are tried for a boundary, since SQL cannot name each.
const boundaryChoice = 50

// boundary returns an id that lies about so many rows on, or "".
func (s *shape) boundary(ctx context.Context, tx *sql.Tx, order string, rows int) (string, error) {
	ids, err := s.ids(ctx, tx, fmt.Sprintf("%s%s LIMIT %d, %d", s.byID, order, rows, boundaryChoice))
	for _, id := range ids {
		if id != "" && len(s.id.constants([]string{id})) > 0 {
			return id, nil
		}
	}
	return "", err
}

// Unfinished returns the ids of all rows in the trigger or the claimed status, if an index
// gives them and they are at most so many. Otherwise all is false.
func (t *Table) Unfinished(ctx context.Context, most int) (ids []string, all bool, err error) {
	err = t.readCommitted(ctx, func(tx *sql.Tx, s *shape) error {
		if !s.statusIndexed {
			return nil
		}
		// For a list of statuses, MySQL may misjudge the index and read all of it.
		seen := map[string]bool{}
		for _, status := range slices.Concat(s.statuses[StatusTrigger], s.statuses[StatusClaimed]) {
			condition := table.OneOf([]string{column.QuoteName(s.status.Name)}, constants{status})
			found, err := s.wantedIDs(ctx, tx, s.byStatus, condition, " LIMIT "+strconv.Itoa(most+1))
			if err != nil || len(found) > most {
				return err
			}
			found = slices.DeleteFunc(found, func(id string) bool { return seen[id] }) // its row has moved on meanwhile
			for _, id := range found {
				seen[id] = true
			}
			ids = append(ids, found...)
		}
		all = len(ids) <= most
		return nil
	})
	if err != nil || !all {
		return nil, false, err
	}
	return ids, true, nil
}

func (s *shape) unfinished() string { return s.has(StatusTrigger, StatusClaimed) }

func (s *shape) wantedIDs(ctx context.Context, tx *sql.Tx, table, condition, tail string) (ids []string, err error) {
	q := query{table: table, condition: condition, onlyWanted: true, tail: tail}
	err = s.despiteFailures(ctx, tx, q.among(), func(s *shape) (err error) {
		ids, err = s.ids(ctx, tx, q.from(s))
		return err
	})
	return ids, err
}

func (s *shape) ids(ctx context.Context, tx dbserver.Querier, from string) ([]string, error) {
	return s.selectIDs(ctx, tx, s.id.selection(""), from)
}

func (s *shape) selectIDs(ctx context.Context, tx dbserver.Querier, selection, from string) (ids []string, err error) {
	result, err := tx.QueryContext(ctx, "SELECT "+selection+" FROM "+from)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for result.Next() {
		var raw []byte
		if err := result.Scan(&raw); err != nil {
			return nil, err
		}
		id, err := s.id.read(raw)
		if err != nil {
			return nil, fmt.Errorf("the id of a row cannot be read: %w", err)
		}
		ids = append(ids, id)
	}
	return ids, result.Err()
}
