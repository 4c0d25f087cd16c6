package column_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc/column"
)

// This example reads each column of a row by a query, in the form that the binlog would give too.
// MYSQL_DSN names an empty database, as in "root@tcp(127.0.0.1:3306)/example".
func Example() {
	ctx := context.Background()
	server, err := mysql.ParseDSN(os.Getenv("MYSQL_DSN"))
	if err != nil {
		log.Fatal(err)
	}
	db, err := sql.Open("mysql", server.FormatDSN())
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	for _, statement := range []string{
		"CREATE TABLE orders (id INT PRIMARY KEY, amount DECIMAL(18,2), paid_at TIMESTAMP NULL)",
		"INSERT INTO orders VALUES (1, 10500, FROM_UNIXTIME(1772379000))",
	} {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			log.Fatal(err)
		}
	}

	layout, err := column.Load(ctx, db, server.DBName, "orders")
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range layout.Columns {
		var raw []byte
		if err := db.QueryRowContext(ctx, "SELECT "+c.Select()+" FROM orders").Scan(&raw); err != nil {
			log.Fatal(err)
		}
		value, err := c.AppendQueryJSON(nil, raw)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %s\n", c.Name, value)
	}
	// It prints:
	//   id: 1
	//   amount: "10500.00"
	//   paid_at: "2026-03-01T15:30:00Z"
}
