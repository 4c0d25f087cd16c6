package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
)

// These bound what one transaction of Prune does under the pipeline's lock.
const (
	pruneEntries = 128
	pruneAnswers = 512
	pruneBytes   = 1 << 20
)

// Prune removes the bodies, fields and answers of one batch of entries that have been over for
// longer than retention. It leaves all else, changed_at too, which a recovery reads. more means
// that it should be called again. It takes the pipeline's lock only if it has work.
//
// It passes each entry once, in order. One that is still in use then is spared, and looked at again
// when it could first have been over for long enough.
func (l *Ledger) Prune(ctx context.Context, retention time.Duration) (pruned int, more bool, err error) {
	var p pruning
	if err = p.choose(ctx, l, retention); err == nil && len(p.seqs) > 0 {
		err = l.transact(ctx, func(b *batch) (err error) {
			pruned, err = p.run(ctx, b)
			return err
		})
	}
	if err != nil {
		return 0, false, fmt.Errorf("prune the ledger: %w", err)
	}
	return pruned, len(p.seqs) > 0, nil
}

// pruning is one batch.
type pruning struct {
	cutoff time.Time
	seqs   []uint64
	// passed is the last entry that was passed, once the batch is done.
	passed uint64
}

type aged struct {
	seq   uint64
	since time.Time
	size  int
}

func (p *pruning) choose(ctx context.Context, l *Ledger, retention time.Duration) error {
	var now time.Time
	err := l.db.QueryRowContext(ctx, "SELECT UTC_TIMESTAMP(6), COALESCE(MAX(last_seq), 0) FROM prunings WHERE pipeline = ?", l.pipeline).Scan(&now, &p.passed)
	if err != nil {
		return err
	}
	p.cutoff = now.Add(-retention)
	scan := func(rows *sql.Rows) (a aged, err error) {
		err = rows.Scan(&a.seq, &a.since, &a.size)
		return a, err
	}
	const size = "COALESCE(LENGTH(body), 0) + COALESCE(LENGTH(fields), 0)"
	found, err := collect(ctx, l.db, scan, "SELECT seq, in_use_at, "+size+" FROM spared FORCE INDEX (by_time) LEFT JOIN entries USING (pipeline, seq) "+
		"WHERE pipeline = ? AND in_use_at < ? ORDER BY in_use_at LIMIT ?", l.pipeline, p.cutoff, pruneEntries)
	if err == nil && len(found) == 0 {
		found, err = collect(ctx, l.db, scan, "SELECT seq, entered_at, "+size+" FROM entries FORCE INDEX (PRIMARY) WHERE pipeline = ? AND seq > ? ORDER BY seq LIMIT ?",
			l.pipeline, p.passed, pruneEntries)
	}
	for i, bytes := 0, 0; i < len(found) && found[i].since.Before(p.cutoff) && bytes < pruneBytes; i++ {
		p.seqs, p.passed, bytes = append(p.seqs, found[i].seq), max(p.passed, found[i].seq), bytes+found[i].size
	}
	return err
}

// use is what an entry is still needed for.
type use struct {
	seq uint64
	// over means that it has ended, and has no call running and no writeback due.
	over, sent bool
	changedAt  time.Time
}

func (p *pruning) run(ctx context.Context, b *batch) (pruned int, err error) {
	scan := func(rows *sql.Rows) (u use, err error) {
		err = rows.Scan(&u.seq, &u.over, &u.sent, &u.changedAt)
		return u, err
	}
	uses, err := collect(ctx, b.tx, scan, "SELECT seq, turn IS NULL AND chore = 'none', fields IS NOT NULL OR body IS NOT NULL, changed_at FROM entries FORCE INDEX (PRIMARY)"+among(p.seqs),
		arguments(b.pipeline, p.seqs)...)
	if err != nil {
		return 0, err
	}
	var (
		old    []uint64
		spared []use
	)
	for _, u := range uses {
		switch {
		case !u.over:
			spared = append(spared, use{seq: u.seq, changedAt: b.now})
		case !u.changedAt.Before(p.cutoff):
			spared = append(spared, u)
		case u.sent:
			old = append(old, u.seq)
		}
	}
	if done, err := b.strip(ctx, old); !done {
		return 0, err
	}
	return len(old), p.note(ctx, b, spared)
}

// strip is not done if the entries have more answers than one transaction may delete.
func (b *batch) strip(ctx context.Context, seqs []uint64) (done bool, err error) {
	if len(seqs) == 0 {
		return true, nil
	}
	deleted, err := b.tx.ExecContext(ctx, "DELETE FROM answers"+among(seqs)+" ORDER BY seq, claim, outcome LIMIT ?", append(arguments(b.pipeline, seqs), pruneAnswers)...)
	if err != nil {
		return false, err
	}
	if count, err := deleted.RowsAffected(); err != nil || count == pruneAnswers {
		return false, err
	}
	_, err = b.tx.ExecContext(ctx, "UPDATE entries FORCE INDEX (PRIMARY) SET body = NULL, fields = '"+attempt.PrunedFields+"'"+among(seqs), arguments(b.pipeline, seqs)...)
	return err == nil, err
}

// note stores how far pruning has come, and what it has to come back to.
func (p *pruning) note(ctx context.Context, b *batch, spared []use) error {
	if _, err := b.tx.ExecContext(ctx, "DELETE FROM spared"+among(p.seqs), arguments(b.pipeline, p.seqs)...); err != nil {
		return err
	}
	insert := inserter{to: b.tx, head: "INSERT INTO spared (pipeline, seq, in_use_at)"}
	for _, u := range spared {
		if err := insert.add(ctx, 0, b.pipeline, u.seq, u.changedAt); err != nil {
			return err
		}
	}
	if err := insert.finish(ctx); err != nil {
		return err
	}
	_, err := b.tx.ExecContext(ctx, "INSERT INTO prunings (pipeline, last_seq) VALUES (?, ?) ON DUPLICATE KEY UPDATE last_seq = VALUES(last_seq)", b.pipeline, p.passed)
	return err
}

func among(seqs []uint64) string {
	return " WHERE pipeline = ? AND seq IN (" + placeholders(len(seqs)) + ")"
}
