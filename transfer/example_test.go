package transfer_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/transfer"
)

// This example reads the value of a record on binlane's topic, as a consumer of your own would.
func Example() {
	record, err := transfer.Parse([]byte(`{
		"v": 1, "event_id": "5d41402abc4b2a76b9719d911017c592", "transfer_id": "42", "user_id": "7",
		"from": "DELAY", "to": "PREPARATION", "committed_at": "2026-03-01T15:30:00Z",
		"source": {"kind": "binlog", "table": "bank.transfers", "file": "binlog.000001", "offset": 1500},
		"fields": {"amount": "10500.00"}
	}`))
	if err != nil {
		log.Fatal(err)
	}
	// Records repeat, and the row may have changed since, so read the row before you pay.
	fmt.Printf("look at transfer %s of user %s, which had %s\n", record.TransferID, record.UserID, record.Fields)
	// Output: look at transfer 42 of user 7, which had {"amount": "10500.00"}
}

// This example makes records from the binlog. MYSQL_DSN names an empty database, as in "root@tcp(127.0.0.1:3306)/example".
func ExampleRule() {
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
	execute("CREATE TABLE transfers (id INT PRIMARY KEY, user_id INT, status VARCHAR(16) NOT NULL, amount DECIMAL(18,2))")
	rule := transfer.Rule{
		Table:     cdc.Table{Schema: server.DBName, Name: "transfers"},
		ID:        "id",
		User:      "user_id",
		Status:    "status",
		Fields:    []string{"amount"},
		IsTrigger: func(_ *column.Column, status []byte) (bool, error) { return string(status) == "PREPARATION", nil },
	}

	start, err := cdc.Now(ctx, db, server, rule.Table)
	if err != nil {
		log.Fatal(err)
	}
	execute("INSERT INTO transfers VALUES (42, 7, 'DELAY', 10500)")
	execute("UPDATE transfers SET status = 'PREPARATION'") // the only move to the trigger status
	execute("UPDATE transfers SET status = 'DONE'")
	end, err := cdc.End(ctx, db, server)
	if err != nil {
		log.Fatal(err)
	}

	emit := func(record *transfer.Record) error {
		fmt.Printf("transfer %s moved from %s to %s with %s\n", record.TransferID, record.From, record.To, record.Fields)
		return nil
	}
	reader := cdc.Reader{
		Server:  server,
		Until:   &end,
		Altered: rule.Admit,
		Commit:  func(tx *cdc.Transaction) error { return rule.Fold(tx, transfer.KindBinlog, emit) },
	}
	if err := reader.Follow(ctx, start); err != nil {
		log.Fatal(err)
	}
	// It prints:
	//   transfer 42 moved from "DELAY" to "PREPARATION" with {"amount":"10500.00"}
}
