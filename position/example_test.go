package position_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/position"
)

// This example keeps a reader's checkpoint, and shows that an instance which was replaced cannot move it.
// MYSQL_DSN names an empty database, as in "root@tcp(127.0.0.1:3306)/example".
func Example() {
	ctx := context.Background()
	server, err := mysql.ParseDSN(os.Getenv("MYSQL_DSN"))
	if err != nil {
		log.Fatal(err)
	}
	server.ParseTime = true
	server.ClientFoundRows = true
	db, err := sql.Open("mysql", server.FormatDSN())
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	store := position.NewStore(db, "orders")
	if err := store.CreateTables(ctx); err != nil {
		log.Fatal(err)
	}
	// A real reader has its checkpoints from package cdc.
	checkpoint := position.Checkpoint{Position: position.Position{File: "binlog.000001", Offset: 4}}
	if err := store.Create(ctx, checkpoint, nil); err != nil {
		log.Fatal(err)
	}

	// An instance takes the fence when it starts, and needs it for each save.
	first, err := store.Take(ctx)
	if err != nil {
		log.Fatal(err)
	}
	checkpoint.Position.Offset = 1500
	if err := store.Save(ctx, first.Fence, checkpoint); err != nil {
		log.Fatal(err)
	}

	second, err := store.Take(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("the second instance goes on from", second.Checkpoint.Position)
	if err := store.Save(ctx, first.Fence, checkpoint); errors.Is(err, position.ErrFenced) {
		fmt.Println("the first can no longer save")
	}
	// It prints:
	//   the second instance goes on from binlog.000001:1500
	//   the first can no longer save
}
