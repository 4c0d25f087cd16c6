package ledger

import (
	"context"
	"database/sql"
	"time"
)

// pipelineRow is the part of a pipeline's row that its transactions change.
type pipelineRow struct {
	lastSeq    uint64
	nextCallAt time.Time
	// writes is what witnesses remember.
	writes uint64
	// stoppedAt is zero unless all calls wait for a recovery.
	stoppedAt, recoveredAt time.Time
	gate                   string
}

const pipelineColumns = "last_seq, next_call_at, writes, stopped_at, recovered_at, COALESCE(gate, '')"

// scanPipeline reads pipelineColumns, and what follows them into more.
func scanPipeline(result *sql.Row, more ...any) (row pipelineRow, err error) {
	var nextCallAt, stoppedAt, recoveredAt sql.NullTime
	err = result.Scan(append([]any{&row.lastSeq, &nextCallAt, &row.writes, &stoppedAt, &recoveredAt, &row.gate}, more...)...)
	row.nextCallAt, row.stoppedAt, row.recoveredAt = nextCallAt.Time, stoppedAt.Time, recoveredAt.Time
	return row, err
}

func (b *batch) storePipeline(ctx context.Context) error {
	row := &b.row
	if *row == b.stored && b.tally == (tally{}) {
		return nil
	}
	_, err := b.tx.ExecContext(ctx, "UPDATE pipelines SET last_seq = ?, next_call_at = ?, writes = ?, stopped_at = ?, recovered_at = ?, gate = ?"+
		b.tally.assignments()+" WHERE id = ?",
		row.lastSeq, nullTime(row.nextCallAt), row.writes, nullTime(row.stoppedAt), nullTime(row.recoveredAt), []byte(row.gate), b.pipeline)
	return err
}
