package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

var errReadOnly = errors.New("the state's server is read-only, so it may be a replica: wait for the failover to end, or point state.dsn at a primary")

// header is a pipeline's row and those of its partitions.
type header struct {
	pipelineRow
	partitions []partitionRow
	topic      Topic
	numbers    machine.Numbers
	// steadyAt is that of the owners' latest step. An edit's time could hide a step of the clock.
	steadyAt time.Time
	// now is the server's time after the rows were read.
	now      time.Time
	readOnly bool
	server   uint64
}

// pipelineRow is the part that an edit may change.
type pipelineRow struct {
	// writes counts decisions, and is raised past every witness by a stop and a recovery.
	writes uint64
	// stoppedAt is zero unless all calls wait for a recovery.
	stoppedAt, recoveredAt time.Time
	skew                   time.Duration
	board                  gate.Board
}

type partitionRow struct {
	holder        gate.Holder
	fence, claims uint64
	witnessed     bool
}

// The ways to lock a header. Whoever locks both kinds of row takes the pipeline's first.
const (
	unlocked  = ""
	shareLock = " LOCK IN SHARE MODE"
	writeLock = " FOR UPDATE"
)

// readHeader takes one round trip.
func (l *Ledger) readHeader(ctx context.Context, q dbserver.Querier, pipelineLock, partitionsLock string) (h header, err error) {
	questions := []question{l.askPipeline(&h, pipelineLock), l.askPartitions(&h, partitionsLock)}
	if pipelineLock == unlocked {
		slices.Reverse(questions) // whatever changes after a fence was read moves that fence
	}
	// A statement's time is its start, which for the ones above may be long before they got their locks.
	clock := question{"SELECT UTC_TIMESTAMP(6), @@GLOBAL.read_only, @@GLOBAL.server_id", eachRow(func(rows *sql.Rows) error { return rows.Scan(&h.now, &h.readOnly, &h.server) })}
	if err := ask(ctx, q, append(questions, clock)...); err != nil {
		return h, fmt.Errorf("read the ledger: %w", err)
	}
	h.numbers.Partitions = len(h.partitions)
	return h, nil
}

func (l *Ledger) header(ctx context.Context) (header, error) {
	return l.readHeader(ctx, l.db, unlocked, unlocked)
}

// scanNumbers reads last_seq and last_step, and what follows them into more.
func (h *header) scanNumbers(rows *sql.Rows, more ...any) error {
	var numbers machine.Numbers
	err := rows.Scan(append([]any{&numbers.Entry, &numbers.Step}, more...)...)
	h.numbers.Entry = max(h.numbers.Entry, numbers.Entry)
	h.numbers.Step = max(h.numbers.Step, numbers.Step)
	return err
}

func (l *Ledger) askPipeline(h *header, lock string) question {
	query := "SELECT last_seq, last_step, writes, stopped_at, recovered_at, skew, COALESCE(board, '{}'), " +
		"topic, topic_id, partitions, wanted_partitions, topic_round FROM pipelines WHERE id = " + number(l.pipeline) + lock
	return question{query, func(rows *sql.Rows) error {
		if !rows.Next() {
			return errors.Join(rows.Err(), fmt.Errorf("the state no longer has this pipeline: start binlane again (%w)", sql.ErrNoRows))
		}
		var (
			stoppedAt, recoveredAt sql.NullTime
			board                  []byte
		)
		t := &h.topic
		if err := h.scanNumbers(rows, &h.writes, &stoppedAt, &recoveredAt, &h.skew, &board, &t.Name, &t.ID, &t.Partitions, &t.Wanted, &t.Round); err != nil {
			return err
		}
		h.stoppedAt, h.recoveredAt = stoppedAt.Time, recoveredAt.Time
		h.skew *= time.Microsecond
		return json.Unmarshal(board, &h.board)
	}}
}

func (l *Ledger) askPartitions(h *header, lock string) question {
	query := "SELECT last_seq, last_step, steady_at, holder, fence, claims, witnessed, next_offset FROM partitions WHERE pipeline = " + number(l.pipeline) + " ORDER BY part" + lock
	return question{query, eachRow(func(rows *sql.Rows) error {
		var (
			p        partitionRow
			offset   int64
			steadyAt sql.NullTime
		)
		err := h.scanNumbers(rows, &steadyAt, &p.holder, &p.fence, &p.claims, &p.witnessed, &offset)
		if steadyAt.Time.After(h.steadyAt) {
			h.steadyAt = steadyAt.Time
		}
		h.partitions, h.topic.Offsets = append(h.partitions, p), append(h.topic.Offsets, offset)
		return err
	})}
}

func (h *header) stopped() bool { return !h.stoppedAt.IsZero() }

// holders returns those that have partitions.
func (h *header) holders() (holders []gate.Holder) {
	for _, p := range h.partitions {
		if p.holder != 0 && !slices.Contains(holders, p.holder) {
			holders = append(holders, p.holder)
		}
	}
	return holders
}

// lowest returns the partition whose row has a holder's fence, or -1.
func (h *header) lowest(holder gate.Holder) int {
	return slices.IndexFunc(h.partitions, func(p partitionRow) bool { return p.holder == holder })
}

func encodeBoard(b gate.Board) []byte {
	encoded, _ := json.Marshal(b) // it has no member that could fail
	return encoded
}
