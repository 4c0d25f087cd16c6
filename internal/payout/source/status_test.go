package source_test

import (
	"encoding/hex"
	"testing"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// A row that the relay takes for triggered must be so for the row check too, and the other way round.
func TestTheLogAndTheTableAgreeOnAStatus(t *testing.T) {
	for name, c := range map[string]struct {
		column, trigger string
		// stored is SQL, and text is that value as the binlog gives it.
		stored, text string
		want         bool
	}{
		"other case":         {"VARCHAR(20)", "GO", "'go'", "go", true},
		"exact case":         {"VARCHAR(20) COLLATE utf8mb4_bin", "GO", "'go'", "go", false},
		"padded":             {"VARCHAR(20) COLLATE utf8mb4_general_ci", "GO", "'GO '", "GO ", true},
		"not padded":         {"VARCHAR(20)", "GO", "'GO '", "GO ", false},
		"Korean":             {"VARCHAR(20) CHARACTER SET euckr", "준비", "'준비'", "준비", true},
		"label":              {"ENUM('WAIT','GO')", "go", "'GO'", "GO", true},
		"label by number":    {"ENUM('WAIT','GO')", "2", "'GO'", "GO", true},
		"number as label":    {"ENUM('2','1')", "1", "'1'", "1", true},
		"number not a label": {"ENUM('2','1')", "1", "'2'", "2", false},
		"number":             {"TINYINT", "02", "2", "2", true},
		"digits as text":     {"VARCHAR(20)", "0", "'zero'", "zero", false},
		"bit":                {"BIT(2)", "2", "2", "2", true},
		"binary":             {"BINARY(4)", "GO", "'GO'", hex.EncodeToString([]byte("GO\x00\x00")), true},
		"SQL as status":      {"VARCHAR(20)", "' OR ''='", "'other'", "other", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := create(t, "id INT PRIMARY KEY, user_id INT, amount INT, due DATE, status "+c.column)
			f.config.Statuses = map[source.Status][]string{source.StatusTrigger: {c.trigger}}
			f.exec(insertInto + "(1, 1, " + c.stored + ", NULL)")
			table := f.open()
			equal(t, "triggered in the table", f.lock(table, dbserver.ForReading, "1").Rows["1"].Status == source.StatusTrigger, c.want)

			layout, err := column.Load(t.Context(), f.app, f.config.Schema, "transfers")
			must(t, err)
			test := table.TriggerTest(t.Context())
			for range 2 { // the second answer is remembered
				which, err := test(&layout.Columns[4], []byte(c.text))
				must(t, err)
				equal(t, "triggered in the log", which > 0, c.want)
				triggered, err := table.Is(t.Context(), source.StatusTrigger, c.text)
				must(t, err)
				equal(t, "triggered in a record", triggered, c.want)
			}
			booked, err := table.Is(t.Context(), source.StatusBooked, "")
			must(t, err)
			equal(t, "in a status that is not configured", booked, false)
		})
	}
}
