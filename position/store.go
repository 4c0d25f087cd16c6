package position

import (
	"context"
	"database/sql"
	_ "embed" // for the tables' definitions
	"errors"
	"fmt"
	"strings"
	"time"
)

// LiveTable is the table that holds live checkpoints. A reader whose store is
// on the server that it follows must not count writes to it as progress.
const LiveTable = "checkpoints"

// The most characters that are kept of a gap.
const causeLength, detailLength = 32, 4000

var (
	// ErrNotFound means that there is no such checkpoint.
	ErrNotFound = errors.New("no such position")
	// ErrFenced means that the fence has moved or a gap is open, so nothing was written.
	ErrFenced = errors.New("the position was taken over")
)

// Gap says why the log cannot be trusted from a checkpoint on.
type Gap struct {
	// Cause is a short fixed word, such as "purged".
	Cause string `json:"cause"`
	// Detail is a sentence for the operator.
	Detail string `json:"detail"`
}

// Live is a reader's current checkpoint.
type Live struct {
	Checkpoint Checkpoint
	// Fence grows whenever the right to move the checkpoint changes hands.
	Fence uint64
	// Gap is nil unless a gap is open.
	Gap     *Gap
	SavedAt time.Time
}

// Store keeps one reader's checkpoints in three tables of a MySQL database, which any number of readers may share.
type Store struct {
	db     *sql.DB
	reader string
}

// NewStore returns the store of the named reader. The pool must have a database that
// [Store.CreateTables] has prepared, and parseTime and clientFoundRows on, in UTC.
func NewStore(db *sql.DB, reader string) *Store {
	return &Store{db: db, reader: reader}
}

//go:embed tables.sql
var tables string

// CreateTables creates those of the store's tables that the pool's database lacks. It is safe to call at every start.
func (s *Store) CreateTables(ctx context.Context) error {
	for statement := range strings.SplitSeq(strings.TrimSuffix(tables, ";\n"), ";\n") {
		if _, err := s.db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("create the tables for positions: %w", err)
		}
	}
	return nil
}

// Create stores the reader's first checkpoint. It fails if there is one.
func (s *Store) Create(ctx context.Context, checkpoint Checkpoint, gap *Gap) error {
	cause, detail := gap.columns()
	return s.write(ctx, checkpoint, func(tx *sql.Tx, place, digest []byte) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO checkpoints (reader, checkpoint, layouts, fence, gap_cause, gap_detail, saved_at)
			VALUES (?, ?, ?, 0, ?, ?, UTC_TIMESTAMP(6))`, s.reader, place, digest, cause, detail)
		return describe("save the first position", err)
	})
}

// write stores a checkpoint's layouts together with the change that stores the rest.
func (s *Store) write(ctx context.Context, checkpoint Checkpoint, change func(tx *sql.Tx, place, digest []byte) error) error {
	place, digest, err := checkpoint.split()
	if err != nil {
		return err
	}
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return describe("save the position", err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := change(tx, place, digest); err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO checkpoint_layouts (reader, layouts) VALUES (?, ?) ON DUPLICATE KEY UPDATE layouts = VALUES(layouts)`,
		s.reader, append([]byte{}, checkpoint.Layouts...))
	if err == nil {
		err = tx.Commit()
	}
	return describe("save the position", err)
}

// Load returns the live checkpoint, or ErrNotFound before Create.
func (s *Store) Load(ctx context.Context) (Live, error) {
	return s.load(ctx, "l.layouts FROM checkpoints JOIN checkpoint_layouts l USING (reader)")
}

// Peek is Load without the checkpoint's layouts, which can be large. It is for watching: no reader can go on from it.
func (s *Store) Peek(ctx context.Context) (Live, error) { return s.load(ctx, "NULL FROM checkpoints") }

func (s *Store) load(ctx context.Context, layoutsFrom string) (Live, error) {
	var (
		live          Live
		data, layouts []byte
		cause, detail sql.NullString
	)
	err := s.db.QueryRowContext(ctx, "SELECT checkpoint, fence, gap_cause, gap_detail, saved_at, "+layoutsFrom+" WHERE reader = ?",
		s.reader).Scan(&data, &live.Fence, &cause, &detail, &live.SavedAt, &layouts)
	if err != nil {
		return Live{}, describe("load the position", err)
	}
	if cause.Valid {
		live.Gap = &Gap{Cause: cause.String, Detail: detail.String}
	}
	live.Checkpoint, err = decodeCheckpoint(data)
	if err == nil && len(layouts) > 0 {
		live.Checkpoint.Layouts = layouts
	}
	return live, err
}

// Save moves the checkpoint. It returns ErrFenced if fence is no longer the current
// one, and while a gap is open, when Take gives every caller the same fence.
func (s *Store) Save(ctx context.Context, fence uint64, checkpoint Checkpoint) error {
	const update = `UPDATE checkpoints SET checkpoint = ?, layouts = ?, saved_at = UTC_TIMESTAMP(6)
		WHERE reader = ? AND fence = ? AND gap_cause IS NULL`
	place, digest, err := checkpoint.split()
	if err != nil {
		return err
	}
	if err := fenced(s.db.ExecContext(ctx, update+" AND layouts = ?", place, digest, s.reader, fence, digest)); !errors.Is(err, ErrFenced) {
		return err
	}
	return s.write(ctx, checkpoint, func(tx *sql.Tx, place, digest []byte) error {
		return fenced(tx.ExecContext(ctx, update, place, digest, s.reader, fence))
	})
}

// Replace sets the checkpoint and the gap (nil for none), unless fence is no
// longer the current one. The fence becomes fence+1, which deposes its holder.
func (s *Store) Replace(ctx context.Context, fence uint64, checkpoint Checkpoint, gap *Gap) error {
	cause, detail := gap.columns()
	return s.write(ctx, checkpoint, func(tx *sql.Tx, place, digest []byte) error {
		return fenced(tx.ExecContext(ctx, `UPDATE checkpoints
			SET checkpoint = ?, layouts = ?, gap_cause = ?, gap_detail = ?, fence = fence + 1, saved_at = UTC_TIMESTAMP(6)
			WHERE reader = ? AND fence = ?`, place, digest, cause, detail, s.reader, fence))
	})
}

// Take deposes the holder of the fence and returns the checkpoint with a new
// one. While a gap is open it leaves the fence alone, for the sweep to use.
func (s *Store) Take(ctx context.Context) (Live, error) {
	for {
		live, err := s.Load(ctx)
		if err != nil || live.Gap != nil {
			return live, err
		}
		// Save does not change the fence, so the checkpoint is loaded again below.
		err = fenced(s.db.ExecContext(ctx, `UPDATE checkpoints SET fence = fence + 1 WHERE reader = ? AND fence = ?`,
			s.reader, live.Fence))
		if errors.Is(err, ErrFenced) {
			continue
		}
		if err != nil {
			return Live{}, err
		}
		taken, err := s.Load(ctx)
		if err != nil || taken.Fence == live.Fence+1 {
			return taken, err
		}
	}
}

// ReportGap opens a gap, or keeps the one that is open. Either way it moves the
// fence, so that a sweep which began earlier cannot clear it. It returns
// ErrNotFound before Create.
func (s *Store) ReportGap(ctx context.Context, gap Gap) error {
	cause, detail := gap.columns()
	result, err := s.db.ExecContext(ctx, `UPDATE checkpoints
		SET gap_cause = COALESCE(gap_cause, ?), gap_detail = COALESCE(gap_detail, ?), fence = fence + 1
		WHERE reader = ?`, cause, detail, s.reader)
	return describe("record the gap", matched(result, err, sql.ErrNoRows))
}

// columns makes any text fit, so that its wording never keeps a gap off the record.
func (g *Gap) columns() (cause, detail sql.NullString) {
	if g == nil {
		return cause, detail
	}
	fit := func(text string, characters int) sql.NullString {
		return sql.NullString{String: fmt.Sprintf("%.*s", characters, strings.ToValidUTF8(text, "\uFFFD")), Valid: true}
	}
	return fit(g.Cause, causeLength), fit(g.Detail, detailLength)
}

func fenced(result sql.Result, err error) error {
	return matched(result, describe("save the position", err), ErrFenced)
}

// matched returns none if an update found no row.
func matched(result sql.Result, err, none error) error {
	if err != nil {
		return err
	}
	found, err := result.RowsAffected()
	if err == nil && found == 0 {
		return none
	}
	return err
}

func describe(action string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, sql.ErrNoRows):
		return ErrNotFound
	default:
		return fmt.Errorf("%s: %w", action, err)
	}
}
