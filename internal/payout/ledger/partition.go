package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// ErrFenced means that the partition must be taken anew: another instance has
// taken it, or the ledger has lost some of this one's intake.
var ErrFenced = errors.New("another instance has taken the partition")

// Ownership is the right to take in one partition, and to claim in its lanes.
type Ownership struct {
	Partition int
	Fence     uint64
}

// Take deposes a partition's owner, and returns the offset to go on from.
func (l *Ledger) Take(ctx context.Context, partition int) (owned Ownership, offset int64, err error) {
	owned.Partition = partition
	err = l.transact(ctx, func(b *batch) error {
		if _, err := b.tx.ExecContext(ctx, "UPDATE partitions SET fence = fence + 1 WHERE pipeline = ? AND part = ?", l.pipeline, partition); err != nil {
			return err
		}
		return b.tx.QueryRowContext(ctx, "SELECT fence, next_offset FROM partitions WHERE pipeline = ? AND part = ?", l.pipeline, partition).
			Scan(&owned.Fence, &offset)
	})
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("the pipeline's topic was pinned with no partition %d", partition)
	}
	return owned, offset, err
}

// stillOwned lets the stored offset be ahead, as after a commit whose answer was lost. One
// that is behind was restored from a backup, and moving it on would skip what the backup lacks.
const stillOwned = " WHERE pipeline = ? AND part = ? AND fence = ? AND next_offset >= ?"

// Owns returns ErrFenced where an Intake from offset would.
func (l *Ledger) Owns(ctx context.Context, owned Ownership, offset int64) error {
	err := l.db.QueryRowContext(ctx, "SELECT part FROM partitions"+stillOwned, l.pipeline, owned.Partition, owned.Fence, offset).Scan(new(int))
	if errors.Is(err, sql.ErrNoRows) {
		return ErrFenced
	}
	return err
}

func (b *batch) moveOffset(ctx context.Context, owned Ownership, from, next int64) error {
	moved, err := matched(b.tx.ExecContext(ctx, "UPDATE partitions SET next_offset = ?"+stillOwned, next, b.pipeline, owned.Partition, owned.Fence, from))
	if err == nil && !moved {
		return ErrFenced
	}
	return err
}

// fences returns the current fence of each partition.
func (b *batch) fences(ctx context.Context, partitions []int) (map[int]uint64, error) {
	fences := map[int]uint64{}
	rows, err := b.tx.QueryContext(ctx, "SELECT part, fence FROM partitions WHERE pipeline = ? AND part IN ("+placeholders(len(partitions))+")",
		arguments(b.pipeline, partitions)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var owned Ownership
		if err := rows.Scan(&owned.Partition, &owned.Fence); err != nil {
			return nil, err
		}
		fences[owned.Partition] = owned.Fence
	}
	return fences, rows.Err()
}
