package source_test

import (
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/platform/dbserver"
)

func TestARowAndAPersonNameADestinationAlike(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("가", 85)
	for _, test := range []struct{ definition, stored, typed, want, impossible string }{
		{"VARCHAR(4) COLLATE utf8mb4_general_ci", "'Kb '", "kb", "KB", "kbank"},
		{"VARCHAR(4) COLLATE utf8mb4_bin", "'kb '", "kb", "kb", ""},
		{"CHAR(3)", "'004'", "004", "004", " "},
		{"VARCHAR(4)", "NULL", "NULL", "NULL", ""},
		{"VARCHAR(2)", "' '", "null", "NULL", ""},
		{"TEXT", "'1" + long + "'", "1" + long + "2", "1" + long[3:], ""},
		{"INT(3) ZEROFILL", "4", "004", "4", "KB"},
		{"INT", "NULL", "null", "NULL", "1.5"},
		{"DECIMAL(4,1)", "4", "04", "4.0", "4.25"},
		{"ENUM('Kb', 'Toss') COLLATE utf8mb4_bin", "'Toss'", "TOSS", "Toss", "2"},
		{"ENUM('kb', 'KB') COLLATE utf8mb4_bin", "'KB'", "KB", "KB", "nh"},
		{"BINARY(2)", "X'AB00'", "AB00", "ab00", "KB"},
	} {
		t.Run(test.definition, func(t *testing.T) {
			t.Parallel()
			f := create(t, usualColumns+", bank "+test.definition)
			f.config.Destination = "bank"
			f.exec("INSERT INTO transfers (id, status, bank) VALUES (1, '', " + test.stored + ")")
			table := f.open()
			row := f.lock(table, dbserver.ForReading, "1").Rows["1"]
			equal(t, "the row's destination", row.Destination, test.want)
			equal(t, "its fields", string(row.Fields), `{"amount":"1.00"}`)
			for _, typed := range []string{test.typed, test.want} {
				got, err := table.Destination(typed)
				must(t, err)
				equal(t, "the destination "+typed, got, test.want)
			}
			_, err := table.Destination(test.impossible)
			wantError(t, err, "destination")
		})
	}
}

func TestWithoutAFitColumnThereIsNoDestination(t *testing.T) {
	t.Parallel()
	f := create(t, usualColumns)
	f.exec(insertInto + "(1, 'kim', '', NULL)")
	table := f.open()
	equal(t, "the row's destination", f.lock(table, dbserver.ForReading, "1").Rows["1"].Destination, "")
	_, err := table.Destination("NULL")
	wantError(t, err, "source.columns.destination")
	for name, want := range map[string]string{"bank": "has no column", "due": "cannot serve"} {
		f.config.Destination = name
		_, err := f.tryOpen()
		wantError(t, err, "source.columns.destination", want)
	}
}
