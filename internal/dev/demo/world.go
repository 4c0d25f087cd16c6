package demo

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

// variedRows gives the page more to show than one amount and one account.
const variedRows = `ALTER TABLE bank.transfers ALTER amount SET DEFAULT (1000 + id % 90 * 500),
	ALTER account_no SET DEFAULT (CONCAT('3333', LPAD(user_id, 9, '0')))`

// world is everything around binlane.
type world struct {
	*rig.Rig
	db      *sql.DB
	app     *rig.Application
	bank    *bank.Bank
	program sidecar.Program
	// admin is binlane's address, and page the link that opens its page. Both are the same after each start.
	admin, page string
	troubles    troubles
}

type broker interface {
	io.Closer
	Addr() string
}

func (w *world) start(ctx context.Context, o options, s *screen) error {
	ctx = stack.WithProgress(ctx, func(step string) { s.say("  %s (only the first time)", step) })
	port, err := stack.FreePort()
	if err != nil {
		return err
	}
	w.admin = fmt.Sprint("127.0.0.1:", port)
	s.say("Building binlane")
	if err := w.Build(ctx); err != nil {
		return err
	}
	s.say("Starting MySQL")
	dsn, err := w.startApplication(ctx)
	if err != nil {
		return err
	}
	kafka, err := startBroker(ctx, o, s)
	if err != nil {
		return err
	}
	w.OnClose(kafka.Close)

	s.say("Starting a bank that takes 50 to 250 ms for a transfer, and refuses a user's second call meanwhile")
	latency := func(bank.Call) time.Duration { return 50*time.Millisecond + rand.N(200*time.Millisecond) }
	if w.bank, err = w.StartBank(bank.Options{Idempotent: true, Latency: latency, Decide: w.troubles.decide}); err != nil {
		return err
	}
	// The values go into the file, so that it serves in another terminal too.
	w.program, err = w.Configure(rig.Config{
		Name: "payouts", DSN: dsn, Table: w.app.Table, Fields: []string{"amount", "account_no"},
		Brokers: []string{kafka.Addr()}, BankURL: w.bank.URL(),
		Kafka:    "session_timeout: 6s",           // the least that a broker allows by default
		Executor: "idempotent: true, timeout: 5s", // so that calls that a crash cut off can be repeated
		Sections: []string{rig.WithMarks, "schedule: {from: DELAY, due: execute_at}"},
	})
	return err
}

func (w *world) startApplication(ctx context.Context) (dsn string, err error) {
	server, db, err := w.StartMySQL(ctx, stack.MySQLOptions{})
	if err != nil {
		return "", err
	}
	w.db = db
	if w.app, err = rig.NewApplication(ctx, db, "bank", rig.Columns+", KEY (user_id)"); err != nil {
		return "", err
	}
	_, err = db.ExecContext(ctx, variedRows)
	return server.DSN(), err
}

func startBroker(ctx context.Context, o options, s *screen) (broker, error) {
	if o.apacheKafka {
		s.say("Starting Apache Kafka")
		return stack.StartKafka(ctx)
	}
	s.say("Starting an in-process Kafka broker (-kafka selects Apache Kafka)")
	return stack.StartInProcessKafka()
}

// book adds one transfer for each of users, all due at one time.
func (w *world) book(ctx context.Context, users []int, due time.Time) error {
	_, err := w.app.Book(ctx, "DELAY", due, users...)
	return err
}

func (w *world) countDone(ctx context.Context) (count int, err error) {
	err = w.db.QueryRowContext(ctx, "SELECT COUNT(*) FROM bank.transfers WHERE status = 'DONE'").Scan(&count)
	return count, err
}
