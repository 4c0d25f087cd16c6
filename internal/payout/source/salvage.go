package source

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// salvage writes the status of a row whose write was refused, with those of its values that the server takes.
// It returns why the status itself cannot be written.
func (l *Locked) salvage(ctx context.Context, w write, id string, refusal error) error {
	given := w.given(id)
	if !errors.Is(refusal, errRowRefused) || len(given) == 0 {
		return refusal
	}
	try := func(targets ...int) error { return l.update(ctx, w.only(id, targets...), []string{id}) }
	// One value is usually at fault. A constraint may need the others to come with the status.
	for n, suspect := range given {
		err := try(slices.Delete(slices.Clone(given), n, n+1)...)
		if err == nil {
			w.values[id][suspect] = value{omitted: errors.Unwrap(refusal)}
		}
		if !errors.Is(err, errRowRefused) || len(given) == 1 {
			return err
		}
	}
	if err := try(); err != nil {
		return err
	}
	for _, i := range given {
		err := try(i)
		if err != nil && !rowsFault(err) {
			return err
		}
		if err != nil {
			w.values[id][i] = value{omitted: errors.Unwrap(err)}
		}
	}
	return nil
}

// execute undoes a write of values at which a lax server warns, since it has then stored others.
// It also takes as the row's refusal the errors that a value can cause, though a status alone would not.
func (l *Locked) execute(ctx context.Context, update string, hasValues bool) (sql.Result, error) {
	if !hasValues {
		return l.tx.ExecContext(ctx, update)
	}
	result, err := dbserver.ExecWithoutWarnings(ctx, l.tx, "SAVEPOINT binlane_values;"+update+" LIMIT 0", update)
	switch {
	case errors.Is(err, dbserver.ErrWarned):
		if _, err := l.tx.ExecContext(ctx, "ROLLBACK TO binlane_values"); err != nil {
			return nil, err
		}
		return nil, refusedValue("the server would store another value")
	case mysqlerr.Is(err, mysqlerr.ColumnDenied):
		return nil, refusedValue("the account may not write the column")
	case mysqlerr.Is(err, mysqlerr.RowTooLarge):
		return nil, refusedValue("the row would be too large")
	case mysqlerr.Is(err, mysqlerr.NoPartition):
		return nil, refusedValue("no partition takes the value")
	}
	return result, err
}

// refusedValue is an errRowRefused with a cause of its own.
type refusedValue string

func (r refusedValue) Error() string { return string(r) }

func (refusedValue) Unwrap() error { return errRowRefused }
