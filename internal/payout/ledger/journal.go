package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/journal"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Histories returns the entries of those of the transfers that have any, without their payloads.
func (l *Ledger) Histories(ctx context.Context, transfers ...string) (map[string]attempt.History, error) {
	histories := map[string]attempt.History{}
	return histories, ask(ctx, l.db, l.askHistories(transfers, histories))
}

// HistoriesWithFields is Histories, with each entry's Fields.
func (l *Ledger) HistoriesWithFields(ctx context.Context, transfers ...string) (map[string]attempt.History, error) {
	histories, err := l.Histories(ctx, transfers...)
	if err != nil {
		return nil, err
	}
	return histories, l.readAllFields(ctx, histories)
}

// readAllFields gives each entry of the histories its Fields.
func (l *Ledger) readAllFields(ctx context.Context, histories map[string]attempt.History) error {
	return l.readFields(ctx, l.db, slices.Concat(slices.Collect(maps.Values(histories))...))
}

// askHistories reads the steps that last wrote the transfers' entries, as of one moment. Such a step may also have an earlier revision of another.
func (l *Ledger) askHistories(transfers []string, into map[string]attempt.History) question {
	if len(transfers) == 0 {
		return question{}
	}
	pipeline := number(l.pipeline)
	query := "SELECT STRAIGHT_JOIN latest.step, stepped_at, journal.entries, (SELECT skew FROM pipelines WHERE id = " + pipeline + ") " +
		"FROM (SELECT DISTINCT step FROM " + l.from("PRIMARY") + " AND transfer_id IN " + dbserver.List(transfers, dbserver.Literal) + ") latest " +
		"LEFT JOIN journal ON pipeline = " + pipeline + " AND journal.step = latest.step"
	return question{query, func(rows *sql.Rows) error {
		var wanted map[string]bool
		for rows.Next() {
			if wanted == nil {
				wanted = setOf(transfers)
			}
			if err := scanStep(rows, wanted, into); err != nil {
				return err
			}
		}
		for _, h := range into {
			if slices.Contains(h, nil) {
				return fmt.Errorf("the ledger is damaged, since it lacks an earlier entry of the transfer of entry %d: %s", h[len(h)-1].Seq, restoreWhole)
			}
		}
		return rows.Err()
	}}
}

const restoreWhole = "restore the whole state schema, and run binlane recover"

func damaged(step uint64, err error) error {
	return fmt.Errorf("step %d of the ledger is damaged, since %w: %s", step, err, restoreWhole)
}

// mostOrdinal is the highest that its column holds.
const mostOrdinal = 1<<24 - 1

func scanStep(rows *sql.Rows, wanted map[string]bool, into map[string]attempt.History) error {
	var (
		step   uint64
		at     sql.NullTime
		column sql.RawBytes
		skew   time.Duration
	)
	if err := rows.Scan(&step, &at, &column, &skew); err != nil {
		return err
	}
	if !at.Valid || len(column) == 0 {
		return damaged(step, sql.ErrNoRows)
	}
	entries, err := journal.Entries(column, at.Time, wanted)
	if err != nil {
		return damaged(step, err)
	}
	for _, e := range entries {
		if e.Ordinal < 0 || e.Ordinal > mostOrdinal {
			return damaged(step, journal.ErrDamaged)
		}
		shift(e, -skew*time.Microsecond)
		h := into[e.Transfer]
		h = append(h, make(attempt.History, max(0, e.Ordinal+1-len(h)))...)
		if h[e.Ordinal] == nil || h[e.Ordinal].Revision < e.Revision {
			h[e.Ordinal] = e
		}
		into[e.Transfer] = h
	}
	return nil
}

func setOf[T comparable](values []T) map[T]bool {
	set := make(map[T]bool, len(values))
	for _, value := range values {
		set[value] = true
	}
	return set
}

// entries returns those that the ledger has of some, in their order.
func (l *Ledger) entries(ctx context.Context, refs []attempt.Ref) (entries []*attempt.Entry, err error) {
	histories, err := l.Histories(ctx, transfersOf(refs)...)
	for _, ref := range refs {
		if e := histories[ref.Transfer].Entry(ref.Seq); e != nil && err == nil {
			entries = append(entries, e)
		}
	}
	return entries, err
}

func transfersOf(refs []attempt.Ref) []string {
	transfers := make([]string, len(refs))
	for i, ref := range refs {
		transfers[i] = ref.Transfer
	}
	return transfers
}

func scanRef(rows *sql.Rows) (r attempt.Ref, err error) {
	err = rows.Scan(&r.Seq, &r.Transfer)
	return r, err
}

// askDetails visits what some steps have about the entries.
func (l *Ledger) askDetails(steps []uint64, entries []*attempt.Entry, visit func(step uint64, e *attempt.Entry, d journal.Detail)) question {
	if len(steps) == 0 {
		return question{}
	}
	bySeq := make(map[uint64]*attempt.Entry, len(entries))
	wanted := make(map[string]bool, len(entries))
	for _, e := range entries {
		bySeq[e.Seq] = e
		wanted[e.Transfer] = true
	}
	query := "SELECT step, stepped_at, details FROM journal WHERE pipeline = " + number(l.pipeline) +
		" AND step IN " + dbserver.List(slices.Compact(slices.Sorted(slices.Values(steps))), number) + " ORDER BY step"
	return question{query, eachRow(func(rows *sql.Rows) error {
		var (
			step   uint64
			at     time.Time
			column sql.RawBytes
		)
		if err := rows.Scan(&step, &at, &column); err != nil {
			return err
		}
		details, err := journal.Details(column, at, wanted)
		if err != nil {
			return damaged(step, err)
		}
		for _, d := range details {
			if e := bySeq[d.Seq]; e != nil && e.Transfer == d.Transfer {
				visit(step, e, d)
			}
		}
		return nil
	})}
}

// askPayloads gives entries their Fields, and perhaps their Body.
func (l *Ledger) askPayloads(entries []*attempt.Entry, withBodies bool) question {
	var steps []uint64
	for _, e := range entries {
		if e.PayloadStep != 0 {
			e.Body, e.Fields = nil, []byte(attempt.PrunedFields) // unless its step still has them
			steps = append(steps, e.PayloadStep)
		}
	}
	return l.askDetails(steps, entries, func(step uint64, e *attempt.Entry, d journal.Detail) {
		if !d.IsPayload || step != e.PayloadStep {
			return
		}
		e.Fields = d.Fields
		if withBodies {
			e.Body = d.CallBody
		}
	})
}

func (l *Ledger) readFields(ctx context.Context, q dbserver.Querier, entries []*attempt.Entry) error {
	return ask(ctx, q, l.askPayloads(entries, false))
}

// answers returns the entries' in order of time. One that was stored again, after a commit that was not confirmed, comes once.
func (l *Ledger) answers(ctx context.Context, q dbserver.Querier, entries []*attempt.Entry) (answers []machine.Kept, err error) {
	var steps []uint64
	for _, e := range entries {
		steps = append(steps, e.AnswerSteps...)
	}
	err = ask(ctx, q, l.askDetails(steps, entries, func(_ uint64, _ *attempt.Entry, d journal.Detail) {
		same := func(k machine.Kept) bool { return k.Seq == d.Seq && k.Claim == d.Claim && k.Outcome == d.Outcome }
		if !d.IsPayload && !slices.ContainsFunc(answers, same) {
			answers = append(answers, d.Kept)
		}
	}))
	slices.SortStableFunc(answers, func(a, b machine.Kept) int { return cmp.Compare(a.At.UnixMicro(), b.At.UnixMicro()) })
	return answers, err
}
