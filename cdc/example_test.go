package cdc_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc"
)

// This example writes to a table, and reads the changes back from the binlog. MYSQL_DSN names
// an empty database, as in "root@tcp(127.0.0.1:3306)/example".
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
	execute := func(statement string) {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			log.Fatal(err)
		}
	}
	execute("CREATE TABLE orders (id INT PRIMARY KEY, status VARCHAR(16) NOT NULL)")

	// The checkpoint says where to begin, and which tables to follow.
	start, err := cdc.Now(ctx, db, server, cdc.Table{Schema: server.DBName, Name: "orders"})
	if err != nil {
		log.Fatal(err)
	}
	execute("INSERT INTO orders VALUES (1, 'new')")
	execute("UPDATE orders SET status = 'paid'")
	end, err := cdc.End(ctx, db, server)
	if err != nil {
		log.Fatal(err)
	}

	// A service leaves Until out, and saves each checkpoint that Progress gives it.
	reader := cdc.Reader{Server: server, Until: &end}
	reader.Commit = func(tx *cdc.Transaction) error {
		for change, err := range tx.Changes() {
			if err != nil {
				return err
			}
			if change.After == nil {
				continue // the row was deleted
			}
			const statusColumn = 1
			status, err := change.After.AppendText(nil, statusColumn)
			if err != nil {
				return err
			}
			fmt.Printf("a row of %s is %s\n", change.Table.Name, status)
		}
		return nil
	}
	if err := reader.Follow(ctx, start); err != nil {
		log.Fatal(err)
	}
	// It prints:
	//   a row of orders is new
	//   a row of orders is paid
}
