package rig

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	// Account is each row's account number, unless the row is given another.
	Account = "3333011234567"

	// Columns are those of the usual table.
	Columns = `id BIGINT PRIMARY KEY, user_id BIGINT, status VARCHAR(16) NOT NULL, amount DECIMAL(18,2) NOT NULL DEFAULT 10500,
		account_no VARCHAR(34) NOT NULL DEFAULT '` + Account + `', execute_at TIMESTAMP(6) NOT NULL DEFAULT NOW(6), KEY (status, execute_at)`
)

// Application stands for the system that owns the table of transfers, and knows nothing of binlane. It is for one goroutine.
type Application struct {
	// Table has the schema's name in it.
	Table string
	// LastID is the id of the latest row. Ids count from 1.
	LastID int
	// Expected holds each user's transfers that must be paid, in order.
	Expected map[string][]string

	// DB is the server that it writes to. Replace it after a failover.
	DB *sql.DB
}

// NewApplication creates the table "transfers", and its schema if that is missing.
func NewApplication(ctx context.Context, db *sql.DB, schema, columns string) (*Application, error) {
	a := &Application{Table: schema + ".transfers", Expected: map[string][]string{}, DB: db}
	if _, err := db.ExecContext(ctx, fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS %s; CREATE TABLE %s (%s)", schema, a.Table, columns)); err != nil {
		return nil, fmt.Errorf("create %s: %w", a.Table, err)
	}
	return a, nil
}

// Insert adds a row for each of users, in one statement, and returns their ids.
// Without a due time it does not name execute_at, so the table need not have that column.
func (a *Application) Insert(ctx context.Context, status string, due time.Time, users ...int) ([]string, error) {
	columns, shared := "id, user_id, status", "'"+status+"'"
	if !due.IsZero() {
		columns += ", execute_at"
		shared += fmt.Sprintf(", FROM_UNIXTIME(%d)", due.Unix())
	}
	ids, rows := make([]string, len(users)), make([]string, len(users))
	for i, user := range users {
		a.LastID++
		ids[i] = strconv.Itoa(a.LastID)
		rows[i] = fmt.Sprintf("(%d, %d, %s)", a.LastID, user, shared)
	}
	_, err := a.DB.ExecContext(ctx, fmt.Sprintf("INSERT INTO %s (%s) VALUES %s", a.Table, columns, strings.Join(rows, ",")))
	return ids, err
}

// Book is Insert, for transfers that must be paid.
func (a *Application) Book(ctx context.Context, status string, due time.Time, users ...int) ([]string, error) {
	ids, err := a.Insert(ctx, status, due, users...)
	if err != nil {
		return nil, err
	}
	for i, user := range users {
		a.Expect(user, ids[i])
	}
	return ids, nil
}

// Expect notes that a user's transfers must be paid, after those noted before.
func (a *Application) Expect(user int, ids ...string) {
	key := strconv.Itoa(user)
	a.Expected[key] = append(a.Expected[key], ids...)
}

// Spread returns the users of count transfers: 1 to users, again and again.
func Spread(count, users int) []int {
	all := make([]int, count)
	for i := range all {
		all[i] = 1 + i%users
	}
	return all
}
