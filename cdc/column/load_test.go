package column

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestLoadNeedsOnlySelect(t *testing.T) { forEachServer(t, testLoadNeedsOnlySelect) }

func testLoadNeedsOnlySelect(t *testing.T, d *database) {
	const table = "odd `name`'s"
	d.run(t, "CREATE TABLE "+QuoteName(table)+` (
		amount DECIMAL(18,2) UNSIGNED, id BIGINT(5), `+"`이름``s`"+` VARCHAR(10) CHARACTER SET euckr, token BINARY(4),
		status ENUM('a', 'b unsigned') CHARACTER SET latin1 NOT NULL, due DATETIME(3) /*!80023 INVISIBLE */ /*M! INVISIBLE */, PRIMARY KEY (token, id))`)
	got, err := Load(t.Context(), d.account(t, "SELECT ON "+QuoteName(table)), d.schema, table)
	must(t, err)
	if d.value(t, "SELECT @@lower_case_table_names") == "0" {
		// Before MySQL 8, and in MariaDB, information_schema's names compare without case.
		d.run(t, "CREATE TABLE "+QuoteName(strings.ToUpper(table))+" (other INT PRIMARY KEY)")
		if diff := cmp.Diff(*got, *d.load(t, table)); diff != "" {
			t.Errorf("(-alone +beside a table in upper case)\n%s", diff)
		}
	}
	want := Layout{Key: []int{3, 1}, Columns: []Column{
		{Name: "amount", Type: "decimal", Nullable: true, Unsigned: true, Length: 18, Scale: 2},
		{Name: "id", Type: "bigint"},
		{Name: "이름`s", Type: "varchar", Nullable: true, Length: 10, Bytes: 20, Charset: "euckr", Collation: "euckr_korean_ci", CollationID: 19},
		{Name: "token", Type: "binary", Length: 4, Bytes: 4},
		{Name: "status", Type: "enum", Charset: "latin1", Collation: "latin1_swedish_ci", CollationID: 8, Labels: []string{"a", "b unsigned"}},
		{Name: "due", Type: "datetime", Nullable: true, Scale: 3},
	}}
	if diff := cmp.Diff(want, *got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestLoadRefuses(t *testing.T) { forEachServer(t, testLoadRefuses) }

func testLoadRefuses(t *testing.T, d *database) {
	d.run(t, "CREATE TABLE t (a INT, b INT); CREATE TABLE hidden (b INT, a INT /*!80023 INVISIBLE */ /*M! INVISIBLE */); CREATE VIEW v AS SELECT * FROM t")
	for _, c := range []struct{ name, grant, schema, table string }{
		{"a missing table", "SELECT ON *", d.schema, "missing"},
		{"a missing schema", "SELECT ON *.*", d.schema + "x", "t"},
		{"a grant on another table", "SELECT ON v", d.schema, "t"},
		{"a grant other than SELECT", "INSERT ON t", d.schema, "t"},
		{"a grant on some columns", "SELECT (a) ON t", d.schema, "t"},
		{"a grant on the visible columns", "SELECT (b) ON hidden", d.schema, "hidden"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := Load(t.Context(), d.account(t, c.grant), c.schema, c.table)
			if !errors.Is(err, ErrNoTable) {
				t.Errorf("the error is %v, want ErrNoTable", err)
			}
			wantError(t, err, "GRANT SELECT ON `"+c.schema+"`.`"+c.table+"`")
		})
	}
	t.Run("a view", func(t *testing.T) {
		_, err := Load(t.Context(), d.DB, d.schema, "v")
		wantError(t, err, "it is a view")
	})
}

func TestLoadIgnoresAndKeepsSessionSettings(t *testing.T) {
	t.Parallel()
	d := sharedDatabase(t)
	d.with(t, "sql_generate_invisible_primary_key=ON").run(t, "CREATE TABLE t (é ENUM('😀', '😁'), b INT)")
	d.run(t, "CREATE TABLE u (a INT, b INT, PRIMARY KEY (b, a))")
	const hide = "show_gipk_in_create_table_and_information_schema"
	awkward := d.with(t, awkwardSession+"; sql_select_limit=1; sql_require_primary_key=ON; sql_safe_updates=ON; "+hide+"=OFF")
	for _, table := range []string{"t", "u"} {
		if diff := cmp.Diff(*d.load(t, table), *awkward.load(t, table)); diff != "" {
			t.Errorf("table %s (-default +awkward)\n%s", table, diff)
		}
	}
	if got := awkward.value(t, "SELECT @@"+hide); got != "0" {
		t.Errorf("Load left %s at %s", hide, got)
	}
}

func TestLoadSpellsLabelsThatInformationSchemaMangles(t *testing.T) {
	forEachServer(t, testLoadSpellsLabelsThatInformationSchemaMangles)
}

func testLoadSpellsLabelsThatInformationSchemaMangles(t *testing.T, d *database) {
	d.run(t, "CREATE TABLE t (a ENUM('ok', '😀', 'why?'), b SET('x', 'y😁') CHARACTER SET utf16, c ENUM('x', 'é') CHARACTER SET binary, plain ENUM('é'))")

	exact, err := Load(t.Context(), d.account(t, "SELECT ON t", "CREATE TEMPORARY TABLES ON *"), d.schema, "t")
	must(t, err)
	for i, want := range [][]string{{"ok", "😀", "why?"}, {"x", "y😁"}, {"x", "é"}, {"é"}} {
		if c := exact.Columns[i]; !slices.Equal(c.Labels, want) || c.Check() != nil {
			t.Errorf("%s has the labels %q and the error %v, want %q", c.Name, c.Labels, c.Check(), want)
		}
	}

	inexact, err := Load(t.Context(), d.account(t, "SELECT ON t"), d.schema, "t")
	must(t, err)
	for _, c := range inexact.Columns[:3] {
		wantError(t, c.Check(), "CREATE TEMPORARY TABLES")
	}
	must(t, inexact.Columns[3].Check())
}

func TestLoadSpellsLabelsUnderGTIDsOfMySQL57(t *testing.T) {
	t.Parallel()
	testLoadSpellsLabelsThatInformationSchemaMangles(t, newDatabase(t, stacktest.SharedMySQL(t, "5.7", true)))
}
