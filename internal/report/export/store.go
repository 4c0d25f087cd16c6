package export

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Entry is a period of a job, with what has become of its file.
type Entry struct {
	Period
	Progress
	// Cause is why it is held.
	Cause string
	// At is when it came to its stage. By is the operator who last took it in hand, or "".
	At time.Time
	By string
}

// account is a job's row in the state.
type account struct {
	// next is where the first period without an entry begins, and last the name of the one before.
	next time.Time
	last string
	count
	// witnessed means that Kafka has been given the count, so that finding none there is a loss.
	witnessed bool
	// recoveredAt is the latest binlane recover that the job has allowed for.
	recoveredAt time.Time
	// forgottenUntil is the end of the latest period that was sent from outcomes which the state may have lost since.
	forgottenUntil time.Time
	// seenAt is when the last round began, and skew what the ledger's was then.
	seenAt time.Time
	skew   time.Duration
	// failure is that of the latest try, or "", and failures counts those in a row.
	failure  string
	failures int
	retryAt  time.Time
}

// store keeps one job's account and entries. It locks nothing of the ledger's.
type store struct {
	db       *sql.DB
	pipeline int
	job      string
}

const (
	ofJob        = " WHERE pipeline = ? AND job = ?"
	entryColumns = "name, since, until, due_at, stage, token, draft, manifest, cause, changed_at, changed_by"
	isOpen       = "stage IN ('owed', 'begun', 'arrived')"
)

var errTakenOver = errors.New("another process, or an operator, has taken this period over")

// recordError is a failure of the state or of Kafka, and none of the receiver's.
type recordError struct{ error }

func (e recordError) Unwrap() error { return e.error }

// execer is the pool, or a transaction.
type execer interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

func (s store) now(ctx context.Context) (now time.Time, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT UTC_TIMESTAMP(6)").Scan(&now)
	return now, err
}

// account returns nil for a job that has not begun.
func (s store) account(ctx context.Context) (*account, error) {
	a := &account{}
	const columns = "next_since, last_name, tries, first_since, tried_until, witnessed, recovered_at, forgotten_until, seen_at, skew, failure, failures, retry_at"
	err := s.db.QueryRowContext(ctx, "SELECT "+columns+" FROM export_jobs"+ofJob, s.pipeline, s.job).
		Scan(&a.next, &a.last, &a.Tries, &a.First, &a.Until, &a.witnessed, &a.recoveredAt, &a.forgottenUntil, &a.seenAt, &a.skew, &a.failure, &a.failures, &a.retryAt)
	a.skew *= time.Microsecond
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return a, err
}

func (s store) create(ctx context.Context, first, now time.Time, skew time.Duration, receiver []byte) error {
	_, err := s.db.ExecContext(ctx, "INSERT INTO export_jobs (pipeline, job, receiver, first_since, next_since, tried_until, recovered_at, retry_at, seen_at, skew, failure) "+
		"VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, '')", s.pipeline, s.job, receiver, first, first, first, now, now, now, skew.Microseconds())
	return err
}

// sendingTo names the pipeline's jobs that have a receiver, the one that ran last first.
func (s store) sendingTo(ctx context.Context, receiver []byte) ([]string, error) {
	return dbserver.Collect(ctx, s.db, dbserver.ScanText, "SELECT job FROM export_jobs WHERE pipeline = ? AND receiver = ? ORDER BY seen_at DESC", s.pipeline, receiver)
}

// rename leaves a process that has the former name nothing to send. The new name's witness has no count yet.
func (s store) rename(ctx context.Context, name string) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		if err := mustChange(s.change(ctx, tx, "export_jobs", "job = ?, witnessed = FALSE", "TRUE", name)); err != nil {
			return err
		}
		_, err := s.change(ctx, tx, "export_periods", "job = ?", "TRUE", name)
		return err
	})
}

// change updates the job's rows of a table. set's values come first in args, and then those of the condition.
func (s store) change(ctx context.Context, on execer, table, set, condition string, args ...any) (changed bool, err error) {
	result, err := on.ExecContext(ctx, "UPDATE "+table+" SET "+set+" WHERE "+condition+" AND pipeline = ? AND job = ?", append(args, s.pipeline, s.job)...)
	if err != nil {
		return false, err
	}
	count, err := result.RowsAffected()
	return count > 0, err
}

func (s store) changeAccount(ctx context.Context, on execer, set string, args ...any) error {
	_, err := s.change(ctx, on, "export_jobs", set, "TRUE", args...)
	return err
}

func (s store) changeEntries(ctx context.Context, on execer, set, condition string, args ...any) (changed bool, err error) {
	return s.change(ctx, on, "export_periods", "changed_at = UTC_TIMESTAMP(6), "+set, condition, args...)
}

func (s store) transact(ctx context.Context, work func(tx *sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func mustChange(changed bool, err error) error {
	if err == nil && !changed {
		return errTakenOver
	}
	return err
}

// entries takes what follows AND in a query.
func (s store) entries(ctx context.Context, rest string, args ...any) ([]Entry, error) {
	scan := func(rows *sql.Rows) (e Entry, err error) {
		var manifest []byte
		err = rows.Scan(&e.Name, &e.Since, &e.Until, &e.Due, &e.Stage, &e.Token, &e.Draft, &manifest, &e.Cause, &e.At, &e.By)
		if err == nil {
			err = json.Unmarshal(manifest, &e.Manifest)
		}
		return e, err
	}
	return dbserver.Collect(ctx, s.db, scan, "SELECT "+entryColumns+" FROM export_periods"+ofJob+" AND "+rest, append([]any{s.pipeline, s.job}, args...)...)
}

// entry returns the first, or nil.
func (s store) entry(ctx context.Context, rest string, args ...any) (*Entry, error) {
	found, err := s.entries(ctx, rest+" LIMIT 1", args...)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// named may have other bounds than the name has now, if it is from another schedule or for a lost time.
func (s store) named(ctx context.Context, name string) (*Entry, error) {
	return s.entry(ctx, "name = ? ORDER BY since DESC", name)
}

func (s store) oldestOpen(ctx context.Context) (*Entry, error) {
	return s.entry(ctx, isOpen+" ORDER BY since")
}

func (s store) insert(ctx context.Context, tx *sql.Tx, p Period, stage Stage, by string) error {
	_, err := tx.ExecContext(ctx, "INSERT INTO export_periods (pipeline, job, "+entryColumns+") VALUES (?, ?, ?, ?, ?, ?, ?, '', '', 'null', '', UTC_TIMESTAMP(6), ?)",
		s.pipeline, s.job, p.Name, p.Since, p.Until, p.Due, stage, by)
	return err
}

// enter makes the period that follows the account's last one owed.
func (s store) enter(ctx context.Context, p Period) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		if err := mustChange(s.change(ctx, tx, "export_jobs", "next_since = ?, last_name = ?", "next_since = ?", p.Until, p.Name, p.Since)); err != nil {
			return err
		}
		return s.insert(ctx, tx, p, Owed, "")
	})
}

// add gives a period an entry, in place of the entries within it.
func (s store) add(ctx context.Context, p Period, stage Stage, by string) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM export_periods"+ofJob+" AND since >= ? AND since < ?", s.pipeline, s.job, p.Since, p.Until); err != nil {
			return err
		}
		return s.insert(ctx, tx, p, stage, by)
	})
}

// forget removes a period's entry if that is owed.
func (s store) forget(ctx context.Context, p Period) error {
	_, err := s.db.ExecContext(ctx, "DELETE FROM export_periods"+ofJob+" AND since = ? AND until = ? AND stage = 'owed'", s.pipeline, s.job, p.Since, p.Until)
	return err
}

// raise fails unless the count is the one that the caller has seen, which it is not after a restore or another process's try.
func (s store) raise(ctx context.Context, tx *sql.Tx, was, is count) error {
	return mustChange(s.change(ctx, tx, "export_jobs", "tries = ?, tried_until = ?", "tries = ?", is.Tries, is.Until, was.Tries))
}

// markDelivered takes the period, and the held ones within another.
func (s store) markDelivered(ctx context.Context, p, within Period, by string, was, is count) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		if err := s.raise(ctx, tx, was, is); err != nil {
			return err
		}
		_, err := s.changeEntries(ctx, tx, "stage = 'delivered', cause = '', changed_by = ?", "(since = ? OR stage = 'held' AND since >= ? AND since < ?)",
			by, p.Since, within.Since, within.Until)
		return err
	})
}

// begin takes an entry that is owed.
func (s store) begin(ctx context.Context, p Period, try Progress, was, is count) error {
	manifest, _ := try.Manifest.encoded()
	return s.transact(ctx, func(tx *sql.Tx) error {
		if err := s.raise(ctx, tx, was, is); err != nil {
			return err
		}
		return mustChange(s.changeEntries(ctx, tx, "stage = ?, token = ?, draft = ?, manifest = ?", "stage = 'owed' AND since = ? AND until = ?",
			try.Stage, try.Token, try.Draft, manifest, p.Since, p.Until))
	})
}

// note believes a try even if its period is held by now, since it knows what the holder could not.
func (s store) note(ctx context.Context, p Period, try Progress) error {
	_, err := s.changeEntries(ctx, s.db, "stage = ?, cause = ''", "since = ? AND token = ? AND (stage IN ('begun', 'held') OR stage = 'arrived' AND ?)",
		try.Stage, p.Since, try.Token, try.Stage == Delivered)
	return err
}

// hold leaves alone an entry that has moved on.
func (s store) hold(ctx context.Context, p Period, from Progress, cause string) error {
	_, err := s.changeEntries(ctx, s.db, "stage = 'held', cause = ?", "since = ? AND stage = ? AND token = ?", cause, p.Since, from.Stage, from.Token)
	return err
}

// distrust holds each period that began before a time and is not known to have arrived, and takes the account's count and recovery.
func (s store) distrust(ctx context.Context, before time.Time, cause string, a *account) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		if err := s.changeAccount(ctx, tx, "tries = ?, tried_until = ?, recovered_at = ?, forgotten_until = ?", a.Tries, a.Until, a.recoveredAt, a.forgottenUntil); err != nil {
			return err
		}
		_, err := s.changeEntries(ctx, tx, "stage = 'held', token = '', cause = ?", "stage IN ('owed', 'begun') AND since < ?", cause, before)
		return err
	})
}
