package source_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// Each table has more rows than one chunk, and i counts them from 0.
func TestAWalkFindsEachRowOnceWhateverItsID(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		ids := map[string]string{
			"BIGINT UNSIGNED": "18446744073709551615 - i",
			"DECIMAL(30,2)":   "i / 4 - 100",
			"BIT(16)":         "i * 7",
			"BINARY(16)":      "LEFT(UNHEX(SHA2(i, 256)), 16)",
			"VARCHAR(40)":     "IF(i = 0, '', CONCAT(ELT(1 + i % 4, 'a', 'B', 'é', 'Z'''), i))",
			// Every other one has a character with two codes, so that no constant stands for it.
			"VARCHAR(40) CHARACTER SET cp932": "CONCAT(CONVERT(LPAD(i, 4, '0') USING cp932), IF(i % 2 = 0, _cp932 X'8790', _cp932 X'41'))",
		}
		f := createOn(t, server, usualColumns)
		if strings.Contains(f.text("SELECT VERSION()"), "MariaDB") {
			ids["UUID"], ids["INET6"] = "CONCAT(LEFT(MD5(i), 12), '1', MID(MD5(i), 14, 3), '8', RIGHT(MD5(i), 15))", "CONCAT('::', HEX(i))"
		}
		f.exec("CREATE TABLE n (d INT) SELECT 0 AS d" + strings.Repeat(" UNION ALL SELECT 0", 45))
		f.exec("CREATE TABLE numbers (i INT UNSIGNED) SELECT @i := @i + 1 AS i FROM n x, n y, (SELECT @i := -1) AS z")
		for idType, id := range ids {
			f.exec("DROP TABLE transfers; CREATE TABLE transfers (" + strings.Replace(usualColumns, "BIGINT", idType, 1) + ");" +
				"INSERT INTO transfers (id, status) SELECT " + id + ", ELT(1 + i % 3, 'PREPARATION', 'processing', 'DONE') FROM numbers")
			table := f.open()
			first, next, err := table.Chunk(t.Context(), "")
			must(t, err)
			second, end, err := table.Chunk(t.Context(), next)
			must(t, err)
			indexed, all, err := table.Unfinished(t.Context(), 1411)
			must(t, err)
			if walked := slices.Sorted(slices.Values(slices.Concat(first, second))); next == "" || end != "" || !all || len(walked) != 1411 ||
				!slices.Equal(walked, slices.Sorted(slices.Values(indexed))) {
				t.Errorf("%s: chunks of %d and %d rows, parted at %q; the index gives %d", idType, len(first), len(second), next, len(indexed))
			}
			rows, unnamable, err := table.Committed(t.Context(), second, true)
			must(t, err)
			if len(rows)+len(unnamable) != len(second) || (len(unnamable) > 0) != strings.Contains(idType, "cp932") {
				t.Errorf("%s: of %d rows, %d were read and %d cannot be named", idType, len(second), len(rows), len(unnamable))
			}
		}
		_, all, err := f.open().Unfinished(t.Context(), 1410)
		must(t, err)
		equal(t, "whether it gives more rows than it may", all, false)
	})
}

func TestStatusesAndTermsAreReadAsTheyAreWritten(t *testing.T) {
	t.Parallel()
	f := create(t, strings.NewReplacer("BIGINT", "ENUM('z', 'a')", "status VARCHAR(20)", "status BINARY(12)").Replace(usualColumns))
	f.config.Fields = []string{"Amount", "status", "due", "user_id"}
	f.exec(insertInto + "('z', 1, 'CANCELLED', NULL), ('a', 1, 'PREPARATION', NULL)")
	table := f.open()
	ids, next, err := table.Chunk(t.Context(), "")
	must(t, err)
	equal(t, "the one chunk", append(ids, next), []string{"a", ""})
	rows, _, err := table.Committed(t.Context(), []string{"z"}, false)
	must(t, err)
	in, err := table.InStatus(t.Context(), rows["z"], "VOID", "CANCELLED")
	must(t, err)
	if written := table.Written(rows["z"]); !in || written != "CANCELLED" {
		t.Errorf("the status is %q, and found: %v", written, in)
	}
	var keys []string
	for _, term := range table.Terms() {
		keys = append(keys, term.Key)
	}
	equal(t, "the terms", keys, []string{"Amount", "user_id"})
}
