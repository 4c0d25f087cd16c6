package main

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestNoTransferIsSkippedOnADemotedServerOrDuringASwap(t *testing.T) {
	t.Parallel()
	g, elsewhere := newGate(t), stacktest.MySQL(t)
	s := newScene(t, setting{
		mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{}), stateDSN: elsewhere.DSN(), bank: g.holding("1", bank.Pay()), executor: "timeout: 5m",
	})
	unlogged := func(statement string) { s.exec("SET sql_log_bin = 0; " + statement + "; SET sql_log_bin = 1") }
	p := s.serve("run")
	s.book("PREPARATION", 7, 7)
	s.awaitCall("1")

	// The server now looks like a replica that has yet to apply the second move.
	s.exec("SET GLOBAL read_only = ON")
	unlogged("UPDATE {table} SET status = 'DELAY' WHERE id = 2")
	g.open()
	s.awaitNotReady(p, "read-only")
	unlogged("RENAME TABLE {table} TO {table}_aside; UPDATE {table}_aside SET status = 'PREPARATION'")
	s.exec("SET GLOBAL read_only = OFF")
	s.awaitNotReady(p, "1146")
	unlogged("RENAME TABLE {table}_aside TO {table}")
	s.awaitPaid()
	s.stop(p)

	// A relay may read a replica, and sweep it.
	s.exec("SET GLOBAL read_only = ON")
	p = s.serve("relay")
	s.insert("PREPARATION", 8)
	if swept := ask[sweepResult](s, "sweep"); swept.Published != 1 || len(s.messages(3)) != 4 {
		t.Errorf("the sweep of a replica: %+v, and %d records in all", swept, len(s.messages(3)))
	}

	// But a sweep that a failover takes to another server gives up.
	s.stop(p)
	s.insert("PREPARATION", 9)
	s.command(0, "position", "set", "now")
	other := stacktest.Open(t, elsewhere)
	stacktest.Exec(t, other, s.sql("CREATE SCHEMA {name}; CREATE TABLE {table} (id BIGINT PRIMARY KEY, user_id BIGINT, status VARCHAR(16), amount INT, account_no INT)"))
	way := newProxy(t, s.mysql.Addr())
	s.configure(s.name+":"+password+"@tcp("+s.mysql.Addr(), "root@tcp("+way.Addr())
	s.begin("UPDATE {table} SET user_id = 2 WHERE id = 3")
	sweep := s.watch(s.program.Start("sweep"))
	s.awaitLog(sweep, "waits for an open transaction")
	way.Lead(elsewhere.Addr())
	s.awaitExit(sweep, exitFailed)
	wantWords(t, sweep.Log(), "another server during the scan")
}
