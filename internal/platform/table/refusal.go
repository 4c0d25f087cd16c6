package table

import "github.com/binlane/binlane/internal/platform/mysqlerr"

// WithoutValues keeps the texts that name a table, a column or a constraint at most, since they tell what to correct in a route.
func WithoutValues(err error) error {
	return mysqlerr.WithoutValues(err,
		mysqlerr.SchemaDenied, mysqlerr.UnknownTable, mysqlerr.UnknownColumn,
		mysqlerr.NullValue, mysqlerr.NoDefault, mysqlerr.OutOfRange, mysqlerr.Truncated, mysqlerr.TooLong, mysqlerr.CheckViolated)
}
