package target

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/position"
)

// Peek returns the stored progress, which is zero before the first start.
func (t *Target) Peek(ctx context.Context) (Progress, error) {
	progress, _, err := t.load(ctx)
	return progress, err
}

func (t *Target) load(ctx context.Context) (progress Progress, fence uint64, err error) {
	var text []byte
	err = t.State.QueryRowContext(ctx, "SELECT progress, fence FROM targets WHERE target = ?", t.key()).Scan(&text, &fence)
	if errors.Is(err, sql.ErrNoRows) {
		return progress, 0, nil
	} else if err != nil {
		return progress, 0, fmt.Errorf("load the target's progress: %w", err)
	}
	if err := json.Unmarshal(text, &progress); err != nil {
		return progress, 0, fmt.Errorf("the target's stored progress is damaged: %w", err)
	}
	return progress, fence, nil
}

// take deposes the holder of the fence.
func (t *Target) take(ctx context.Context) (Progress, uint64, error) {
	result, err := t.State.ExecContext(ctx, "INSERT INTO targets (target, progress, fence) VALUES (?, '{}', LAST_INSERT_ID(1)) "+
		"ON DUPLICATE KEY UPDATE fence = LAST_INSERT_ID(fence + 1)", t.key())
	if err != nil {
		return Progress{}, 0, fmt.Errorf("take the target's progress: %w", err)
	}
	taken, _ := result.LastInsertId() // the driver always has it
	progress, _, err := t.load(ctx)
	return progress, uint64(taken), err
}

// save returns position.ErrFenced if fence is no longer the current one. next is the fence afterwards.
func (t *Target) save(ctx context.Context, progress []byte, fence, next uint64) error {
	result, err := t.State.ExecContext(ctx, "UPDATE targets SET progress = ?, fence = ? WHERE target = ? AND fence = ?", progress, next, t.key(), fence)
	if err != nil {
		return fmt.Errorf("save the target's progress: %w", err)
	}
	if found, _ := result.RowsAffected(); found == 0 {
		return position.ErrFenced
	}
	return nil
}

func (p *Progress) encode() []byte {
	text, _ := json.Marshal(p) // it has no member that could fail
	return text
}

// Skip gives up the oldest record that has failed, and returns its place. If there is none
// it gives up the records that Kafka has lost, and returns nil.
func (t *Target) Skip(ctx context.Context, dryRun bool) (*Place, error) {
	ctx, cancel := context.WithTimeout(ctx, route.QueryTimeout)
	defer cancel()
	for {
		progress, fence, err := t.load(ctx)
		stuck := progress.Stuck
		switch {
		case err != nil:
			return nil, err
		case stuck != nil:
			progress.Stuck, progress.Partitions[stuck.Partition] = nil, progress.Partitions[stuck.Partition].without(stuck.Offset, stuck.Offset+1)
		case progress.Lost != nil:
			// The snapshot that was under way may be among them, so nothing may be removed for lacking a record in it.
			progress.Lost, progress.Swept, progress.SweptSince = nil, max(progress.Swept, *progress.Lost), ""
		default:
			return nil, route.ErrNothingRefused
		}
		if dryRun {
			return stuck, nil
		}
		if err := t.save(ctx, progress.encode(), fence, fence+1); !errors.Is(err, position.ErrFenced) {
			return stuck, err
		}
	}
}
