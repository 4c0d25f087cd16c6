package check_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/report/check"
	"github.com/binlane/binlane/position"
)

// TestEachServer has one server of each kind, since they are slow to start. The first
// step mends its settings, and each of the others leaves them as it found them.
func TestEachServer(t *testing.T) {
	t.Parallel()
	stacktest.EachVersion(t, func(t *testing.T, version string) {
		flags := []string{
			"--binlog-format=MIXED", "--binlog-row-image=MINIMAL", "--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2",
			"--binlog-ignore-db=unlogged", "--log-slave-updates=OFF", "--loose-binlog-row-value-options=PARTIAL_JSON", "--binlog-expire-logs-seconds=86400",
		}
		if version == "5.7" || version == "8.0" {
			flags[len(flags)-1] = "--expire-logs-days=1"
		}
		server := stacktest.OwnMySQL(t, stack.MySQLOptions{Version: version, Flags: flags})
		for _, step := range []struct {
			name string
			run  func(*testing.T, *stack.MySQL)
		}{
			{"each statement cures its finding", eachStatementCures},
			{"nothing is changed", nothingIsChanged},
			{"roles", grantsThroughARole},
			{"filters", aSchemaThatIsNotLogged},
			{"foreign keys", cascades},
			{"gaps", gaps},
			{"routes", routes},
			{"replicas", replicas},
		} {
			t.Run(step.name, func(t *testing.T) { step.run(t, server) })
		}
	})
}

func eachStatementCures(t *testing.T, server *stack.MySQL) {
	f := create(t, server, "("+usualColumns+", detail JSON) ENGINE=MyISAM")
	f.Writes, f.Table.Due, f.Table.Statuses[source.StatusBooked], f.Table.Fields = true, "due", []string{"DELAY"}, []string{"detail"}
	found := f.check().wantWrong("binlog_format", "binlog_row_image", "grant_replication_client", "table", "state")
	found.want("grant_replication_slave", check.Unchecked)
	found.want("columns", check.Unchecked)

	persist := "SET PERSIST"
	if server.Version() == "5.7" || server.IsMariaDB() {
		persist = "SET GLOBAL"
	}
	found = f.cure(found.want("table", check.Wrong, "GRANT SELECT, UPDATE"))
	f.exec("REVOKE UPDATE ON {table} FROM {name}")
	for _, next := range []struct{ check, found, refusal string }{
		{"engine", "MyISAM", "ENGINE=InnoDB"},
		{"binlog_format", "MIXED", persist + " binlog_format"},
		{"binlog_row_image", "MINIMAL", persist + " binlog_row_image"},
		{"grant_replication_client", "may not", "GRANT REPLICATION CLIENT"},
		{"grant_update", "may not", "GRANT UPDATE"},
		{"grant_replication_slave", "may not", "GRANT REPLICATION SLAVE"},
	} {
		f.wantRefusal(next.refusal)
		found = f.cure(found.want(next.check, check.Wrong, next.found))
	}
	if persist == "SET PERSIST" {
		found = f.cure(found.want("binlog_row_value_options", check.Wrong, "PARTIAL_JSON", "detail"))
	}
	f.wantRefusal("1044")
	found = f.cure(found.want("state", check.Wrong, "lacks SELECT, INSERT, UPDATE, CREATE"))
	found.wantWrong()
	f.mustStart()

	for name, words := range map[string]string{
		"sync_binlog": "sync_binlog is 0", "binlog_retention": "keeps 24 hours", "state_durability": "is 2", "index": "(status, due, id)",
	} {
		f.cure(found.want(name, check.Advice, words))
	}
	if server.Version() == "8.4" {
		found.want("gtid_mode", check.Advice, "failover")
	}
}

func nothingIsChanged(t *testing.T, server *stack.MySQL) {
	f := granted(t, server, "("+usualColumns+")")
	f.Writes, f.Existing = true, "execute"
	f.exec("INSERT INTO {table} (id, user_id, status) VALUES (1, 7, 'PREPARATION'); GRANT ALL ON *.* TO {name}")
	// Every write to a schema, a table or a row would reach the binlog.
	checkLeavesNoTrace := func() findings {
		before := f.end()
		found := f.check().wantWrong()
		if after := f.end(); after != before {
			t.Errorf("the binlog went from %s to %s", before, after)
		}
		return found
	}
	checkLeavesNoTrace().want("position", check.OK, "none yet")
	f.mustStart()
	checkLeavesNoTrace().want("position", check.OK, "can go on")
}

func grantsThroughARole(t *testing.T, server *stack.MySQL) {
	f := create(t, server, "("+usualColumns+")")
	f.Writes = true
	if server.Version() == "5.7" { // which has no roles, but has patterns
		f.exec("GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {name}; GRANT ALL ON `{name}%`.* TO {name}")
	} else {
		f.exec("CREATE ROLE {name}_role; " + strings.ReplaceAll(grants, "{to}", "{name}_role") + "; GRANT {name}_role TO {name}")
		f.check().wantWrong("grant_replication_client", "table", "state") // it is not active yet
		f.exec(map[bool]string{false: "SET DEFAULT ROLE ALL TO {name}", true: "SET DEFAULT ROLE {name}_role FOR {name}"}[server.IsMariaDB()])
	}
	f.check().wantWrong()
}

func aSchemaThatIsNotLogged(t *testing.T, server *stack.MySQL) {
	f := granted(t, server, "("+usualColumns+")")
	f.exec("CREATE SCHEMA unlogged; CREATE TABLE unlogged.transfers LIKE {table}; GRANT SELECT ON unlogged.transfers TO {name}")
	f.Table.Schema = "unlogged"
	f.check().wantWrong("binlog_filters").want("binlog_filters", check.Wrong, "remove binlog-ignore-db=unlogged")
	f.wantRefusal("binlog-ignore-db")
}

func cascades(t *testing.T, server *stack.MySQL) {
	f := granted(t, server, "("+usualColumns+")")
	f.exec(`ALTER TABLE {table} ADD payee BIGINT, ADD FOREIGN KEY (payee) REFERENCES {name}.users (id) ON UPDATE CASCADE,
		ADD FOREIGN KEY (id) REFERENCES {name}.users (id) ON DELETE CASCADE`)
	f.check().want("foreign_keys", check.OK)

	for i, c := range []struct{ action, change string }{
		{"ON UPDATE CASCADE", "UPDATE {name}.users SET id = 8 WHERE id = 7"},
		{"ON DELETE SET NULL", "DELETE FROM {name}.users WHERE id = 7"},
	} {
		f.exec(fmt.Sprintf(`DELETE FROM {table}; DELETE FROM {name}.users; INSERT INTO {name}.users VALUES (1), (7);
			INSERT INTO {table} (id, user_id, status) VALUES (1, 7, 'DONE');
			ALTER TABLE {table} ADD CONSTRAINT payer%d FOREIGN KEY (user_id) REFERENCES {name}.users (id) %s`, i, c.action))
		before := f.end()
		f.exec(c.change)
		// The finding must match what this server really logs.
		if found := f.check(); f.rowEventsSince(before) > 1 {
			found.want("foreign_keys", check.OK, "logs")
		} else {
			f.cure(found.wantWrong("foreign_keys").want("foreign_keys", check.Wrong, "user_id", c.action))
		}
		f.exec("DROP TABLE {table}; CREATE TABLE {table} (" + usualColumns + ")")
	}
}

func (f *fixture) rowEventsSince(from position.Position) (count int) {
	f.t.Helper()
	rows, err := f.root.QueryContext(f.t.Context(), fmt.Sprintf("SHOW BINLOG EVENTS IN '%s' FROM %d", from.File, from.Offset))
	must(f.t, err)
	defer rows.Close()
	for rows.Next() {
		var kind, unused string
		must(f.t, rows.Scan(&unused, &unused, &kind, &unused, &unused, &unused))
		if strings.HasPrefix(kind, "Update_rows") || strings.HasPrefix(kind, "Delete_rows") {
			count++
		}
	}
	must(f.t, rows.Err())
	return count
}

// purge removes the file of a position.
func (f *fixture) purge(saved position.Position) {
	f.t.Helper()
	stacktest.Eventually(f.t, "the purge, which spares a file while a reader has it", func() bool {
		f.exec("PURGE BINARY LOGS TO '" + f.end().File + "'")
		_, err := f.root.ExecContext(f.t.Context(), "SHOW BINLOG EVENTS IN '"+saved.File+"' LIMIT 1")
		return err != nil
	})
}

func gaps(t *testing.T, server *stack.MySQL) {
	f := granted(t, server, "("+usualColumns+")")
	s, saved := f.mustStart(), f.end()
	f.exec("FLUSH BINARY LOGS")
	f.check().wantWrong().want("position", check.OK, saved.File)

	f.purge(saved)
	f.check().wantWrong("position").want("position", check.Wrong, "gap", "purged", "binlane sweep")

	must(t, s.positions.ReportGap(t.Context(), position.Gap{Cause: "statement", Detail: "a write was logged as a statement"}))
	f.check().wantWrong("position").want("position", check.Wrong, "logged as a statement")
	f.SweepOnGap = true
	f.check().wantWrong().want("position", check.Advice, "by itself")
	f.exec("UPDATE {name}_state.checkpoints SET gap_cause = 'ids'") // which no relay sweeps unasked
	f.check().wantWrong("position").want("position", check.Wrong, "binlane sweep")
}

func replicas(t *testing.T, server *stack.MySQL) {
	f := granted(t, server, "("+usualColumns+")")
	f.check().want("primary", check.OK)

	f.exec("SET GLOBAL read_only = ON")
	f.check().wantWrong("primary", "log_replica_updates", "state")
	f.wantRefusal("_updates is OFF")
	f.Executes = false
	f.check().want("primary", check.Advice, "tail and relay")
	f.exec("SET GLOBAL read_only = OFF")

	// Only the applier is started, so nothing connects to this address.
	host, port, err := net.SplitHostPort(stacktest.ClosedAddress(t))
	must(t, err)
	follow := "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %s; START REPLICA SQL_THREAD"
	if server.Version() == "5.7" || server.IsMariaDB() {
		follow = "CHANGE MASTER TO MASTER_HOST = '%s', MASTER_PORT = %s; START SLAVE SQL_THREAD"
	}
	f.exec(fmt.Sprintf(follow, host, port))
	f.check().wantWrong("log_replica_updates").want("primary", check.Advice, "also replicates")
}

// The table and the procedure stand in for those of Amazon RDS, as its manual describes them.
func TestAManagedServerWithoutABinlog(t *testing.T) {
	t.Parallel()
	server := stacktest.OwnMySQL(t, stack.MySQLOptions{Version: "5.7", Flags: []string{"--skip-log-bin", "--basedir=/rdsdbbin/mysql"}})
	f := granted(t, server, "("+usualColumns+")")
	f.exec(`CREATE TABLE mysql.rds_configuration (name VARCHAR(100), value VARCHAR(100));
		INSERT INTO mysql.rds_configuration VALUES ('binlog retention hours', NULL);
		CREATE PROCEDURE mysql.rds_set_configuration(setting VARCHAR(100), hours INT) UPDATE mysql.rds_configuration SET value = hours WHERE name = setting`)
	found := f.check().wantWrong("log_bin")
	found.want("log_bin", check.Wrong, "OFF", "parameter group")
	found.want("binlog_retention", check.Unchecked, "rds_show_configuration")
	f.wantRefusal("log_bin is OFF")

	f.exec("GRANT SELECT ON mysql.rds_configuration TO {name}")
	f.cure(f.check().want("binlog_retention", check.Advice, "NULL")).want("binlog_retention", check.OK, "168")
}

func TestAServerThatCannotBeUsedIsWrong(t *testing.T) {
	t.Parallel()
	f := granted(t, stacktest.MySQL(t), "("+usualColumns+")")
	f.StateDSN.Passwd += "x"
	found := f.check().wantWrong("state")
	found.want("state", check.Wrong, "password", "state.dsn")
	found.want("key", check.OK)

	f.SourceDSN.Passwd += "x"
	found = f.check().wantWrong("connection")
	found.want("connection", check.Wrong, "password", "source.dsn")
	found.want("state", check.Unchecked)
	found.want("kafka", check.OK)

	// One refuses connections, and the other takes them but never answers.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	for _, address := range []string{stacktest.ClosedAddress(t), silent.Addr().String()} {
		f.SourceDSN.Addr, f.StateDSN.Addr = address, address
		f.useKafka(address)
		found = f.check().wantWrong("connection", "kafka")
		found.want("connection", check.Wrong, "cannot reach MySQL", address)
		found.want("kafka", check.Wrong, "cannot reach Kafka", address)
		found.want("topic", check.Unchecked)
	}
}

func TestAnAccountNeedsRoomForTheConnectionsOfAProcess(t *testing.T) {
	t.Parallel()
	f := granted(t, stacktest.MySQL(t), "("+usualColumns+")")
	f.check().want("max_connections", check.OK, "at most 24")
	f.exec("ALTER USER {name} WITH MAX_USER_CONNECTIONS 20")
	f.cure(f.check().want("max_connections", check.Advice, "may have 20"))
}
