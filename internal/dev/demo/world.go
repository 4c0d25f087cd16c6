package demo

import (
	"context"
	"database/sql"
	_ "embed"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	_ "github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

//go:embed binlane.yaml
var configuration string

// world is everything around binlane.
type world struct {
	app     application
	bank    *bank.Bank
	program sidecar.Program
	// admin is binlane's address, and page the link that opens its page. Both are the same after each start.
	admin, page string
	troubles    troubles
	closers     []func() error
}

type broker interface {
	io.Closer
	Addr() string
}

func (w *world) start(ctx context.Context, o options, s *screen) error {
	ctx = stack.WithProgress(ctx, func(step string) { s.say("  %s (only the first time)", step) })
	folder, err := os.MkdirTemp("", "binlane-demo-")
	if err != nil {
		return err
	}
	w.closers = append(w.closers, func() error { return os.RemoveAll(folder) })
	w.program = sidecar.Program{Path: filepath.Join(folder, "binlane"), Config: filepath.Join(folder, "binlane.yaml")}
	port, err := stack.FreePort()
	if err != nil {
		return err
	}
	w.admin = fmt.Sprint("127.0.0.1:", port)
	s.say("Building binlane")
	if err := sidecar.Build(ctx, w.program.Path); err != nil {
		return err
	}
	dsn, err := w.startMySQL(ctx, s)
	if err != nil {
		return err
	}
	kafka, err := startBroker(ctx, o, s)
	if err != nil {
		return err
	}
	w.closers = append(w.closers, kafka.Close)

	s.say("Starting a bank that takes 50 to 250 ms for a transfer, and refuses a user's second call meanwhile")
	latency := func(bank.Call) time.Duration { return 50*time.Millisecond + rand.N(200*time.Millisecond) }
	if w.bank, err = bank.Start(bank.Options{Idempotent: true, Latency: latency, Decide: w.troubles.decide}); err != nil {
		return err
	}
	w.closers = append(w.closers, w.bank.Close)
	// The values go into the file, so that it serves in another terminal too.
	values := map[string]string{"MYSQL_DSN": dsn, "KAFKA_BROKERS": kafka.Addr(), "BANK_URL": w.bank.URL()}
	return os.WriteFile(w.program.Config, []byte(os.Expand(configuration, func(name string) string { return values[name] })), 0o600)
}

func (w *world) startMySQL(ctx context.Context, s *screen) (dsn string, err error) {
	s.say("Starting MySQL")
	server, err := stack.StartMySQL(ctx, stack.MySQLOptions{})
	if err != nil {
		return "", err
	}
	w.closers = append(w.closers, server.Close)
	if w.app.db, err = sql.Open("mysql", server.DSN()+"?multiStatements=true"); err != nil {
		return "", err
	}
	w.closers = append(w.closers, w.app.db.Close)
	return server.DSN(), w.app.createTable(ctx)
}

func startBroker(ctx context.Context, o options, s *screen) (broker, error) {
	if o.apacheKafka {
		s.say("Starting Apache Kafka")
		return stack.StartKafka(ctx)
	}
	s.say("Starting an in-process Kafka broker (-kafka selects Apache Kafka)")
	return stack.StartInProcessKafka()
}

func (w *world) close() {
	for _, closeOne := range slices.Backward(w.closers) {
		_ = closeOne()
	}
}
