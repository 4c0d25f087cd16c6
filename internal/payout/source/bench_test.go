package source_test

import (
	"fmt"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
)

func BenchmarkCheckAndChange(b *testing.B) {
	server := stacktest.MySQL(b)
	app := stacktest.Open(b, server)
	dsn, err := mysql.ParseDSN(server.DSN())
	must(b, err)
	db, err := connect.Source(dsn)
	must(b, err)
	defer db.Close()
	for _, index := range []string{"due", "status,due", "user_id,status"} {
		schema := stacktest.Schema(b, app)
		stacktest.Exec(b, app, "CREATE TABLE "+schema+".transfers (id BIGINT PRIMARY KEY, user_id VARCHAR(20), status VARCHAR(20), due DATETIME, amount INT, KEY ("+index+"))")
		stacktest.Exec(b, app, "INSERT INTO "+schema+".transfers WITH RECURSIVE ids (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM ids WHERE n < 99) "+
			"SELECT a.n * 100 + b.n, a.n + b.n * 100, 'GO', '2020-01-01', 1 FROM ids a, ids b")
		table, err := source.Open(b.Context(), db, source.Config{
			Schema: schema, Table: "transfers", ID: []string{"id"}, User: "user_id", Status: "status", Fields: []string{"amount"},
			Statuses: map[source.Status][]string{source.StatusTrigger: {"GO"}, source.StatusClaimed: {"SENT"}}, MaxIDBytes: 1020, MaxFieldsBytes: 1 << 10,
		})
		must(b, err)
		for _, rows := range []int{1, 200} {
			ids := idsFrom(5001, 5000+rows)
			b.Run(fmt.Sprintf("%s/check/%d", index, rows), func(b *testing.B) {
				for b.Loop() {
					_, err := table.Check(b.Context(), ids, roomy)
					must(b, err)
				}
			})
			b.Run(fmt.Sprintf("%s/change/%d", index, rows), func(b *testing.B) {
				c := mark
				for b.Loop() {
					_, err := table.Change(b.Context(), ids, c)
					must(b, err)
					c.From, c.To = c.To, c.From
				}
			})
		}
	}
}
