package source

import (
	"context"
	"errors"
	"fmt"
	"slices"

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

// asRefusalOfValues is for the errors that a value can cause, though a status alone would not.
func asRefusalOfValues(err error) error {
	switch {
	case mysqlerr.Is(err, mysqlerr.ColumnDenied):
		return fmt.Errorf("%w, since the account may not write the column", errRowRefused)
	case mysqlerr.Is(err, mysqlerr.RowTooLarge):
		return fmt.Errorf("%w, since the row would be too large", errRowRefused)
	case mysqlerr.Is(err, mysqlerr.NoPartition):
		return fmt.Errorf("%w, since no partition takes the value", errRowRefused)
	}
	return err
}
