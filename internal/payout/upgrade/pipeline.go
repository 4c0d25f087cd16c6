package upgrade

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
)

// pipeline is one of those that share the state.
type pipeline struct {
	id   int
	name string
	// lastSeq is that of its last entry.
	lastSeq  uint64
	importer *ledger.Importer
}

func readPipelines(ctx context.Context, db *sql.DB) (all []*pipeline, err error) {
	rows, err := db.QueryContext(ctx, "SELECT id, name FROM v7_pipelines ORDER BY id")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		p := &pipeline{}
		if err := rows.Scan(&p.id, &p.name); err != nil {
			return nil, err
		}
		// As a subquery, this would read all entries.
		if err := db.QueryRowContext(ctx, "SELECT COALESCE(MAX(seq), 0) FROM v7_entries WHERE pipeline = ?", p.id).Scan(&p.lastSeq); err != nil {
			return nil, err
		}
		all = append(all, p)
	}
	return all, rows.Err()
}

// keptColumns of pipelines mean what they did. The counts by state are not among them, since they could be wrong.
const keptColumns = "id, name, source_table, source_server, topic, partitions, last_seq, nudges, writes, stopped_at, recovered_at, " +
	"identity, topic_id, wanted_partitions, topic_round"

// carryPipelines stores all but the entries. It leaves a pipeline that has some of those already.
func carryPipelines(ctx context.Context, db *sql.DB, pipelines []*pipeline) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	for _, statement := range []string{
		// An old process that had no heartbeat yet may have found the new table empty, and begun its pipeline there.
		"DELETE FROM pipelines WHERE last_step = 0",
		"INSERT IGNORE INTO partitions (pipeline, part, next_offset) SELECT pipeline, part, next_offset FROM v7_partitions",
		// That release kept only the end of the latest loss.
		"INSERT IGNORE INTO losses (pipeline, recovered_at, since) SELECT id, recovered_at, recovered_at FROM v7_pipelines WHERE recovered_at IS NOT NULL",
	} {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	for _, p := range pipelines {
		board, err := p.readBoard(ctx, tx)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, "INSERT INTO pipelines ("+keptColumns+", board) SELECT "+keptColumns+", ? FROM v7_pipelines "+
			"WHERE id = ? AND id NOT IN (SELECT id FROM pipelines WHERE last_step > 0)", board, p.id)
		if err != nil {
			return err
		}
	}
	return tx.Commit()
}

// readBoard returns the pipeline's pauses and breakers as a board's JSON. An old gate has the same members, and the
// demands of instances, which are gone.
func (p *pipeline) readBoard(ctx context.Context, tx *sql.Tx) ([]byte, error) {
	rows, err := tx.QueryContext(ctx, "SELECT '', gate FROM v7_pipelines WHERE id = ? AND gate <> '' "+
		"UNION ALL SELECT destination, gate FROM v7_gates WHERE pipeline = ?", p.id, p.id)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var board gate.Board
	for rows.Next() {
		var (
			destination string
			encoded     []byte
			g           gate.Gate
		)
		if err := rows.Scan(&destination, &encoded); err != nil {
			return nil, err
		}
		if json.Unmarshal(encoded, &g) != nil {
			return nil, fmt.Errorf("a gate of the pipeline %q is not the JSON that binlane wrote: %s", p.name, mend)
		}
		board.Gates.Set(destination, g)
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	return json.Marshal(board)
}
