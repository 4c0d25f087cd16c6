package pipeline_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"

	_ "github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/pipeline"
	"github.com/binlane/binlane/transfer"
)

const configuration = `
name: example
source: {dsn: "${MYSQL_DSN}", table: transfers, fields: [amount], existing: execute}
state: {schema: "${STATE_SCHEMA}"}
kafka: {brokers: ["${KAFKA_BROKER}"]}
admin: {listen: "127.0.0.1:0"}
executor: {timeout: 10s, max_in_flight: 8}
writeback:
  claimed: PROCESSING
  succeeded: DONE
  rejected: FAILED
  set: {succeeded: {bank_ref: "{answer}"}}
`

// This example pays a transfer with a stored procedure. MYSQL_DSN names an empty database, as in
// "root@tcp(127.0.0.1:3306)/example", STATE_SCHEMA another for binlane, and KAFKA_BROKER is an address such as "127.0.0.1:9092".
func ExampleRun() {
	db, err := sql.Open("mysql", os.Getenv("MYSQL_DSN"))
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	for _, statement := range []string{
		"CREATE TABLE transfers (id INT PRIMARY KEY, user_id INT, status VARCHAR(16) NOT NULL, amount DECIMAL(18,2), bank_ref VARCHAR(32), KEY (status))",
		"CREATE PROCEDURE pay(payer INT, amount DECIMAL(18,2)) SELECT CONCAT('REF-', payer, '-', amount)",
		"INSERT INTO transfers VALUES (42, 7, 'PREPARATION', 10500, NULL)",
	} {
		if _, err := db.Exec(statement); err != nil {
			log.Fatal(err)
		}
	}
	path := filepath.Join(os.TempDir(), "binlane-example.yaml")
	if err := os.WriteFile(path, []byte(configuration), 0o600); err != nil {
		log.Fatal(err)
	}
	defer os.Remove(path)

	// A real program would take its context from signal.NotifyContext.
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	err = pipeline.Run(ctx, path, func(ctx context.Context, call pipeline.Call) (transfer.Outcome, error) {
		stop() // the call is finished all the same
		var fields struct{ Amount string }
		if err := json.Unmarshal(call.Fields, &fields); err != nil {
			return transfer.OutcomeUnknown, err
		}
		var reference []byte
		if err := db.QueryRowContext(ctx, "CALL pay(?, ?)", call.User, fields.Amount).Scan(&reference); err != nil {
			return transfer.OutcomeUnknown, err // it may have paid, so the call is in doubt
		}
		pipeline.SetAnswer(ctx, reference)
		return transfer.OutcomeSucceeded, nil
	})
	if err != nil {
		log.Fatal(err)
	}

	var row string
	if err := db.QueryRow("SELECT CONCAT_WS(' ', id, status, bank_ref) FROM transfers").Scan(&row); err != nil {
		log.Fatal(err)
	}
	fmt.Println(row)
	// It prints:
	//   42 DONE REF-7-10500.00
}
