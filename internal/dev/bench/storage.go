package bench

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/binlane/binlane/internal/dev/rig"
)

// consumeAndWeigh adds what the ledger cost in storage. Nothing else writes to the server meanwhile.
func (p *pipeline) consumeAndWeigh(ctx context.Context, l load, run int) (sample, error) {
	before, err := p.app.logBytes(ctx)
	if err != nil {
		return nil, err
	}
	measured, err := p.consume(ctx, l, run)
	if err != nil {
		return nil, err
	}
	after, err := p.app.logBytes(ctx)
	if err != nil {
		return nil, err
	}
	state, err := p.app.schemaBytes(ctx, rig.StateSchema(p.topic.name))
	measured[binlogBytes] = float64(after-before) / float64(l.batch.count)
	measured[stateBytes] = float64(state) / float64(l.batch.count)
	return measured, err
}

// logBytes returns the size of all of the binlog's files.
func (a application) logBytes(ctx context.Context) (total int64, err error) {
	files, err := a.db.QueryContext(ctx, "SHOW BINARY LOGS")
	if err != nil {
		return 0, err
	}
	defer files.Close()
	for files.Next() {
		var size int64
		var unused sql.NullString
		if err := files.Scan(&unused, &size, &unused); err != nil {
			return 0, err
		}
		total += size
	}
	return total, files.Err()
}

// schemaBytes returns the size of the data and indexes of all of a schema's tables.
func (a application) schemaBytes(ctx context.Context, schema string) (total int64, err error) {
	const ofSchema = " FROM information_schema.tables WHERE table_schema = ?"
	var tables string
	if err := a.db.QueryRowContext(ctx, "SELECT GROUP_CONCAT(table_schema, '.', table_name)"+ofSchema, schema).Scan(&tables); err != nil {
		return 0, fmt.Errorf("list the tables of %s: %w", schema, err)
	}
	// The sizes are those of a table's last analysis.
	if err := a.exec(ctx, "ANALYZE LOCAL TABLE "+tables); err != nil {
		return 0, err
	}
	err = a.db.QueryRowContext(ctx, "SELECT SUM(data_length + index_length)"+ofSchema, schema).Scan(&total)
	return total, err
}
