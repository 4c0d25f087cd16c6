package table_test

import (
	"database/sql"
	"testing"

	"github.com/binlane/binlane/cdc/column"
)

func TestEachOfManyRowsGetsTheTypesOfItsOwnDocument(t *testing.T) {
	t.Parallel()
	const rows = 1000
	for key, columns := range map[string][]int{"a": {0}, "a, b": {0, 1}, "b, a": {1, 0}} {
		made, exec := create(t, "a VARCHAR(9) CHARSET utf8mb3, b INT, doc JSON, PRIMARY KEY ("+key+")")
		exec(`INSERT INTO $t WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000)
			SELECT n, n % 3, IF(n % 3 = 0, JSON_ARRAY(1.5e0), JSON_ARRAY(1.5)) FROM numbers`)
		tx, err := made.Begin(t.Context(), sql.LevelDefault)
		must(t, err)
		var right int
		for row, err := range tx.ExactRows(t.Context(), []int{0, 1, 2}, columns, "") {
			must(t, err)
			if isDouble := column.ScalarType(row.Types[2][0]) == column.ScalarDouble; isDouble == (string(row.Raw[1]) == "0") {
				right++
			}
		}
		tx.Release()
		if right != rows {
			t.Errorf("with the key (%s), %d of %d documents have their types", key, right, rows)
		}
	}
}
