package target

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/mysqlsession"
)

// lenientRows leave room for their warnings among the 64 that a server keeps by default.
const lenientRows = 30

var (
	strictMode  = "SET sql_mode = " + mysqlsession.Copy.Mode
	lenientMode = strings.Replace(strictMode, "STRICT_ALL_TABLES,", "", 1)
)

// changesAValue are the warnings with which a lenient server stores something else than it was given.
var changesAValue = []int{
	mysqlerr.NullValue, mysqlerr.NullReplaced, mysqlerr.OutOfRange, mysqlerr.Truncated,
	mysqlerr.NoDefault, mysqlerr.BadValue, mysqlerr.TooLong,
}

// isStrictness reports whether an error may be only a warning to a lenient server.
func isStrictness(err error) bool {
	return !collided(err) && (mysqlerr.AboutTheRow(err) || mysqlerr.Is(err, mysqlerr.NoDefault, mysqlerr.BadArgument))
}

// upsertLeniently writes what only a lenient session could have left in the source: an ENUM without a label, an
// empty geometry, a generated value that came with a warning, or what ADD COLUMN made up. Any other warning refuses the rows.
func (tx *copyTx) upsertLeniently(ctx context.Context, u *upsert) error {
	tx.copy.relaxed.Store(true)
	if err := tx.Exec(ctx, lenientMode); err != nil {
		return err
	}
	for rows := range slices.Chunk(u.rows, lenientRows) {
		if err := tx.excuse(ctx, u, rows); err != nil {
			return err
		}
	}
	return tx.Exec(ctx, strictMode)
}

func (tx *copyTx) excuse(ctx context.Context, u *upsert, rows []string) error {
	if err := tx.Exec(ctx, tx.statement(u, rows)); err != nil {
		return err
	}
	var count int
	if err := tx.QueryRowContext(ctx, "SHOW COUNT(*) WARNINGS").Scan(&count); err != nil {
		return err
	}
	seen, err := tx.judgeWarnings(ctx, slices.Concat(u.odd, u.plan.derived))
	switch half := len(rows) / 2; {
	case err != nil || seen == count:
		return err
	case half == 0:
		return refusal{fmt.Errorf("it has %d warnings, and the server shows %d: raise its max_error_count", count, seen)}
	default: // writing a row again changes nothing
		if err := tx.excuse(ctx, u, rows[:half]); err != nil {
			return err
		}
		return tx.excuse(ctx, u, rows[half:])
	}
}

// judgeWarnings returns how many the server shows, and fails if one is about the value of a column that is not excused.
func (tx *copyTx) judgeWarnings(ctx context.Context, excused []int) (seen int, err error) {
	warnings, err := tx.QueryContext(ctx, "SHOW WARNINGS")
	if err != nil {
		return 0, err
	}
	defer warnings.Close()
	for ; warnings.Next(); seen++ {
		var level, text string
		var number int
		if err := warnings.Scan(&level, &number, &text); err != nil {
			return 0, err
		}
		names := func(i int) bool { return strings.Contains(text, "'"+tx.Columns[i].Name+"'") }
		switch {
		case !slices.Contains(changesAValue, number):
		case number == mysqlerr.BadValue: // which quotes the value
			return 0, refusal{fmt.Errorf("a column cannot hold its value (warning %d)", number)}
		case !slices.ContainsFunc(excused, names):
			return 0, refusal{fmt.Errorf("%s (warning %d)", text, number)}
		}
	}
	return seen, warnings.Err()
}
