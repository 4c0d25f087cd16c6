package bench

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/dev/rig"
)

// A shape is a kind of table on which the commands are timed. Its rows are numbered in the column n, which binlane
// does not know: first those that were done before binlane came, then those that it has paid, and then those that are booked.
type shape struct {
	name, title string
	// old counts the first kind of row, and each counts each of the others.
	old, each int
	// wide adds 30 columns and 4 KB of text. textKeys makes the ids UUIDs in no order, and the users names.
	wide, textKeys bool
	// unindexed leaves out the index on the status and the due time.
	unindexed bool
	distance  time.Duration
}

var shapes = []shape{
	{name: "small", title: "a small table", old: 1000, each: 200},
	{name: "large", title: "a large table", old: 1_000_000, each: 20_000},
	{name: "unindexed", title: "a table without an index on its status", old: 500_000, each: 20_000, unindexed: true},
	{name: "wide", title: "wide rows", old: 30_000, each: 10_000, wide: true},
	{name: "text", title: "text ids and users", old: 200_000, each: 20_000, textKeys: true},
	{name: "far", title: "a distant MySQL", old: 100_000, each: 10_000, textKeys: true, distance: 4 * time.Millisecond},
}

func (s shape) paid() idRange { return idRange{s.old + 1, s.old + s.each} }

func (s shape) booked() idRange { return idRange{s.old + s.each + 1, s.old + 2*s.each} }

// columns returns each column's definition, and the SQL for its value.
func (s shape) columns() (definitions, values []string) {
	add := func(definition, value string) {
		definitions, values = append(definitions, definition), append(values, value)
	}
	user := fmt.Sprintf("1 + CRC32(n) %% %d", max(1, s.each/4))
	if s.textKeys {
		add("id CHAR(36) PRIMARY KEY", "BIN_TO_UUID(UNHEX(LEFT(SHA2(n, 256), 32)))")
		add("user_id VARCHAR(64) NOT NULL", "CONCAT('Customer-', "+user+")")
	} else {
		add("id BIGINT PRIMARY KEY", "n")
		add("user_id BIGINT NOT NULL", user)
	}
	add("n INT NOT NULL UNIQUE", "n")
	add("status VARCHAR(16) NOT NULL", fmt.Sprintf("IF(n <= %d, 'DONE', 'RESERVATION')", s.old))
	add("amount DECIMAL(18,2) NOT NULL", "1000 + n % 90 * 500")
	add("currency CHAR(3) NOT NULL", "'KRW'")
	add("bank_code CHAR(3) NOT NULL", "LPAD(n % 20, 3, '0')")
	add("account_no VARCHAR(34) NOT NULL", "CONCAT('3333', LPAD(n, 9, '0'))")
	add("execute_at DATETIME(6) NOT NULL", fmt.Sprintf("IF(n <= %d, '2020-01-01', '2037-01-01') + INTERVAL n SECOND", s.old))
	if s.wide {
		for i := range 30 {
			add(fmt.Sprintf("extra%d VARCHAR(40)", i), fmt.Sprintf("LEFT(SHA2(n + %d, 256), 20)", i))
		}
		add("document TEXT", "REPEAT(SHA2(n, 256), 64)")
	}
	if !s.unindexed {
		definitions = append(definitions, "KEY (status, execute_at)")
	}
	return definitions, values
}

// create replaces the scene's table, and keeps its rows out of the binlog.
func (s shape) create(ctx context.Context, app application) error {
	definitions, values := s.columns()
	if err := app.exec(ctx, "DROP TABLE bank.transfers"); err != nil {
		return err
	}
	if _, err := rig.NewApplication(ctx, app.db, "bank", strings.Join(definitions, ", ")); err != nil {
		return err
	}
	var statements []string
	for first, last := 1, s.booked().last; first <= last; first += rowsPerInsert {
		statements = append(statements, unlogged(fmt.Sprintf(`INSERT /*+ SET_VAR(cte_max_recursion_depth = %d) */ INTO bank.transfers
			WITH RECURSIVE numbers (n) AS (SELECT %d UNION ALL SELECT n + 1 FROM numbers WHERE n < %d) SELECT %s FROM numbers`,
			rowsPerInsert, first, min(first+rowsPerInsert-1, last), strings.Join(values, ", "))))
	}
	return app.write(ctx, append(statements, "ANALYZE LOCAL TABLE bank.transfers"))
}

func unlogged(statement string) string {
	return "SET sql_log_bin = 0; " + statement + "; SET sql_log_bin = 1"
}

func (r idRange) where() string { return fmt.Sprintf(" WHERE n BETWEEN %d AND %d", r.first, r.last) }

func (r idRange) set(assignments string) string {
	return "UPDATE bank.transfers SET " + assignments + r.where()
}
