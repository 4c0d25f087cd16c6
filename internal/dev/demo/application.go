package demo

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// application stands for the legacy system. It books transfers, and knows nothing of binlane.
type application struct {
	db *sql.DB
	// booked holds each user's transfers in the order in which they must be paid.
	booked map[string][]string
	count  int
}

func (a *application) createTable(ctx context.Context) error {
	a.booked = map[string][]string{}
	_, err := a.db.ExecContext(ctx, `CREATE SCHEMA bank; CREATE TABLE bank.transfers (
		id BIGINT PRIMARY KEY, user_id BIGINT NOT NULL, status VARCHAR(16) NOT NULL, amount DECIMAL(18,2) NOT NULL,
		account_no VARCHAR(34) NOT NULL, execute_at TIMESTAMP(6) NOT NULL, KEY due (status, execute_at))`)
	return err
}

// book adds one transfer for each of users, all due at one time.
func (a *application) book(ctx context.Context, users []int, due time.Time) error {
	rows := make([]string, len(users))
	for i, user := range users {
		a.count++
		a.booked[strconv.Itoa(user)] = append(a.booked[strconv.Itoa(user)], strconv.Itoa(a.count))
		rows[i] = fmt.Sprintf("(%d, %d, 'DELAY', %d, '3333%09d', FROM_UNIXTIME(%d))", a.count, user, 1000+a.count%90*500, user, due.Unix())
	}
	_, err := a.db.ExecContext(ctx, "INSERT INTO bank.transfers VALUES "+strings.Join(rows, ","))
	return err
}

func (a *application) allDone(ctx context.Context) (done bool, err error) {
	err = a.db.QueryRowContext(ctx, "SELECT NOT EXISTS (SELECT 1 FROM bank.transfers WHERE status <> 'DONE')").Scan(&done)
	return done, err
}
