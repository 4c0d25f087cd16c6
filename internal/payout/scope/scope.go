// Package scope remembers which settings chose a pipeline's rows, and finds the rows that only a wider one chooses.
//
// A scope stays on record while any process has it, and for a while after. So the
// instances of a rolling change may start in any order, and only the first finds a change.
package scope

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/transfer"
)

const (
	// Grace is how long a scope that nobody has stays on record, while a process runs with another.
	Grace     = time.Hour
	batchRows = 256
)

// Record is the state's record of scopes, as a process with the table's scope sees it.
type Record struct {
	State  *sql.DB
	Ledger *ledger.Ledger
	Table  *source.Table
}

// Known is what a Record holds.
type Known struct {
	// Own means that the table's scope is on record, and Owed that its relay has yet to compare the table with the ledger.
	Own, Owed bool
	// Others are the other scopes, and OthersOwed is Owed for any of them.
	Others     []source.Scope
	OthersOwed bool
}

func (r Record) own() (text, digest []byte) {
	text, _ = json.Marshal(r.Table.Scope()) // never fails
	sum := sha256.Sum256(text)
	return text, sum[:]
}

// Load reads the record.
func (r Record) Load(ctx context.Context) (known Known, err error) {
	_, digest := r.own()
	rows, err := r.State.QueryContext(ctx, "SELECT digest = ?, scope, owed FROM scopes WHERE pipeline = ?", digest, r.Ledger.PipelineID())
	if err != nil {
		return known, err
	}
	defer rows.Close()
	for rows.Next() {
		var (
			own, owed bool
			text      []byte
			other     source.Scope
		)
		if err := rows.Scan(&own, &text, &owed); err != nil {
			return known, err
		}
		if own {
			known.Own, known.Owed = true, owed
			continue
		}
		if err := json.Unmarshal(text, &other); err != nil {
			return known, err
		}
		known.Others, known.OthersOwed = append(known.Others, other), known.OthersOwed || owed
	}
	return known, rows.Err()
}

// Use puts the table's scope on record, or notes that it is still in use. Only the first takes owed.
func (r Record) Use(ctx context.Context, owed bool) error {
	text, digest := r.own()
	_, err := r.State.ExecContext(ctx, `INSERT INTO scopes (pipeline, digest, scope, owed, used_at) VALUES (?, ?, ?, ?, UTC_TIMESTAMP())
		ON DUPLICATE KEY UPDATE used_at = VALUES(used_at)`, r.Ledger.PipelineID(), digest, text, owed)
	return err
}

// Compared notes that no comparison is owed for the table's scope.
func (r Record) Compared(ctx context.Context) error {
	_, digest := r.own()
	_, err := r.State.ExecContext(ctx, "UPDATE scopes SET owed = FALSE WHERE pipeline = ? AND digest = ?", r.Ledger.PipelineID(), digest)
	return err
}

// ForgetUnused removes the other scopes that nobody has had for Grace.
func (r Record) ForgetUnused(ctx context.Context) error {
	_, digest := r.own()
	_, err := r.State.ExecContext(ctx, "DELETE FROM scopes WHERE pipeline = ? AND digest <> ? AND used_at < UTC_TIMESTAMP() - INTERVAL ? SECOND",
		r.Ledger.PipelineID(), digest, int(Grace.Seconds()))
	return err
}

// Widened names the keys by which the table's scope may choose more than each scope on record. It is "" if it cannot.
func (r Record) Widened(known Known) string {
	if known.Own {
		return ""
	}
	own := r.Table.Scope()
	var keys []string
	for _, other := range known.Others {
		count := len(keys)
		if !strings.EqualFold(own.Status, other.Status) {
			keys = append(keys, "source.columns.status")
		}
		if slices.ContainsFunc(own.Triggers, func(trigger string) bool { return !slices.Contains(other.Triggers, trigger) }) {
			keys = append(keys, "source.trigger")
		}
		if other.Where != "" && other.Where != own.Where {
			keys = append(keys, "source.where")
		}
		if len(keys) == count {
			return ""
		}
	}
	slices.Sort(keys)
	return strings.Join(slices.Compact(keys), " and ")
}

// Newcomers returns the users, by transfer, of the rows that no other scope chooses and that a comparison would send.
// It stops soon after it has more than limit.
func (r Record) Newcomers(ctx context.Context, fit dbserver.Fit, known Known, limit int) (map[string]string, error) {
	users := map[string]string{}
	var batch []string
	sift := func() error {
		unsent, err := r.Unsent(ctx, batch)
		for _, id := range batch {
			if !slices.Contains(unsent, id) {
				delete(users, id)
			}
		}
		batch = batch[:0]
		return err
	}
	for row, err := range r.Table.Beyond(ctx, fit, known.Others) {
		if err != nil {
			return nil, err
		}
		users[row.ID] = row.User
		if batch = append(batch, row.ID); len(batch) < batchRows {
			continue
		}
		if err := sift(); err != nil || len(users) > limit {
			return users, err
		}
	}
	return users, sift()
}

// Unsent returns those of the transfers that nothing in the ledger sends or keeps back. They include
// the ones that it skipped, since a row that fails source.where has records too.
func (r Record) Unsent(ctx context.Context, ids []string) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	histories, err := r.Ledger.Histories(ctx, ids...)
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		h := histories[id]
		return h.Obstacle(attempt.Move{Kind: transfer.KindSweep}) != nil || h.Suspect() || h.Find(func(e *attempt.Entry) bool { return !e.State.Ended() }) != nil
	}), err
}
