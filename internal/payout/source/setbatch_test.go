package source_test

import (
	"fmt"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// The server gives a choice between values one type, and converts each to it.
func TestRowsThatAreWrittenTogetherGetWhatEachWouldAlone(t *testing.T) {
	t.Parallel()
	samples := []struct{ column, old, first, second, reading string }{
		{"BIT(8)", "200", "1", "2", "c + 0"},
		{"BIT(1)", "1", "true", "false", "c + 0"},
		{"BIT(64)", "18446744073709551614", "18446744073709551615", "7", "CAST(c AS UNSIGNED)"},
		{"FLOAT", "1234567", "1.5", "2", "c + 0"},
		{"DOUBLE", "0.1e0 + 0.2e0", "1e-30", "2", "c"},
		{"BIGINT UNSIGNED", "18446744073709551614", "18446744073709551615", "1", "c"},
		{"ENUM('2','1','x')", "'1'", "2", "x", "c"},
		{"JSON", "JSON_ARRAY(1.10, DATE '2020-01-01')", "[1]", "2", "CONCAT(c, JSON_TYPE(JSON_EXTRACT(c, '$[1]')) <=> 'DATE')"},
	}
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns+", c INT")
		f.insertMany(3, "n", "'PROCESSING'", "NULL")
		f.config.Set.Succeeded = f.assign("c", "{answer.c}")
		for _, sample := range samples {
			f.exec("ALTER TABLE transfers DROP c, ADD c " + sample.column)
			table := f.open()
			given := answers{"1": {"c": sample.first}, "2": {"c": sample.second}}
			written := func(batches ...[]string) string {
				f.exec("UPDATE transfers SET status = 'PROCESSING', c = " + sample.old)
				for _, ids := range batches {
					f.succeed(table, given, ids...)
				}
				return f.text(fmt.Sprintf("SELECT GROUP_CONCAT(%s ORDER BY id) FROM transfers", sample.reading))
			}
			alone := written([]string{"1"}, []string{"2"}, []string{"3"})
			if together := written([]string{"1", "2", "3"}); together != alone {
				t.Errorf("%s is %s, and alone %s", sample.column, together, alone)
			}
		}
	})
}
