package main

import (
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// Every new session begins with these values. Each is one that an administrator may set.
const (
	unusualGlobals = `autocommit = 0, completion_type = 'RELEASE', sql_safe_updates = 1, sql_select_limit = 0, max_join_size = 1, sql_auto_is_null = 1,
		sql_buffer_result = 1, sql_quote_show_create = 0, unique_checks = 0, foreign_key_checks = 0, time_zone = '-09:30', lc_messages = 'de_DE',
		lc_time_names = 'ko_KR', character_set_server = 'latin1', wait_timeout = 4, net_read_timeout = 4, net_write_timeout = 4, lock_wait_timeout = 1,
		innodb_lock_wait_timeout = 1000, group_concat_max_len = 4, auto_increment_increment = 7, auto_increment_offset = 3, div_precision_increment = 0,
		default_storage_engine = 'MyISAM', default_tmp_storage_engine = 'MEMORY', max_sort_length = 8, max_prepared_stmt_count = 0, max_error_count = 0,
		explicit_defaults_for_timestamp = 0, init_connect = 'SET NAMES sjis; SET character_set_results = utf16, completion_type = ''CHAIN''',`
	unusualOnMySQL = `max_execution_time = 1, range_optimizer_max_mem_size = 1, optimizer_switch = 'use_index_extensions=off,derived_merge=off'
		/*!80030 , sql_require_primary_key = 1, sql_generate_invisible_primary_key = 1, show_gipk_in_create_table_and_information_schema = 0 */,
		sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH,HIGH_NOT_PRECEDENCE,NO_UNSIGNED_SUBTRACTION'`
	unusualOnMariaDB = `max_statement_time = 4, idle_transaction_timeout = 1000, in_predicate_conversion_threshold = 2, innodb_snapshot_isolation = 1,
		optimizer_switch = 'extended_keys=off', sql_mode = 'ORACLE,EMPTY_STRING_IS_NULL,NO_BACKSLASH_ESCAPES,HIGH_NOT_PRECEDENCE'`
)

func (s *scene) wantCheckToPass() {
	s.t.Helper()
	p := s.watch(s.program.Start("check"))
	if p.ExitCode() != 0 {
		s.t.Fatalf("check failed:\n%s", p.Output())
	}
	wantWords(s.t, p.Output(), "max_prepared_stmt_count") // so it cannot try the state's grants
}

func TestAWholePipelineWorksUnderUnusualGlobalSettings(t *testing.T) {
	t.Parallel()
	for version, globals := range map[string]string{"9": unusualOnMySQL, stack.MariaDB11: unusualOnMariaDB} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			s := newRouteScene(t, setting{
				mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{Version: version}), bank: firstCalls("13", bank.Reject()), sections: []string{withMarks, withSchedule},
			})
			s.db.SetMaxOpenConns(1) // the application keeps the session that it had before
			s.exec(textUsers + ";" + shopTables + "; INSERT INTO {name}.orders (id, state) VALUES (0, 1), (1, 1), (2, 1)")
			s.withRoutes(shopRoutes)
			s.startCRM()
			s.exec("SET GLOBAL TRANSACTION ISOLATION LEVEL SERIALIZABLE, READ ONLY")
			s.exec("SET GLOBAL " + strings.TrimSpace(unusualGlobals) + globals)

			s.wantCheckToPass()
			p := s.serve("run")
			s.command(0, "position", "save", "first")
			s.book("DELAY", spread(12, 4)...)
			rejected := s.insert("PREPARATION", 9)[0]
			s.exec("UPDATE {name}.orders SET state = 2; INSERT INTO {name}.outbox VALUES (NULL, 1, 'paid', 'k', '{}')")
			s.awaitPaid()
			s.awaitQuery("SELECT status FROM {table} WHERE id = "+rejected, "FAILED")
			s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = 'DONE'", "12")
			s.wantMessages("id=1")
			s.awaitCopy("{name}.orders", "{name}_reports.orders")

			if records := strings.Count(s.command(0, "tail", "--from", "first", "--to", "now").Output(), "\n"); records != 13 {
				t.Errorf("tail printed %d records, want 13", records)
			}
			wantWords(t, s.command(0, "trace", rejected).Output(), "rejected")
			s.command(0, "sweep")
			s.command(0, "audit")
			s.wantCheckToPass()
			s.stop(p)
			if other := s.query("SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = '{name}_state' AND ENGINE <> 'InnoDB'"); other != "0" {
				t.Errorf("%s of the state's tables have another engine than InnoDB", other)
			}
		})
	}
}

func TestCheckAndRunAgreeOnAPoolingProxy(t *testing.T) {
	t.Parallel()
	pooler := func(t *testing.T, options stack.PoolerOptions) string {
		return stacktest.Pooler(t, stacktest.MySQL(t), options).Addr()
	}
	refuses := func(s *scene, words ...string) {
		s.t.Helper()
		wantWords(s.t, s.command(1, "check").Output(), words...)
		p := s.launch("run")
		s.awaitExit(p, 1)
		wantWords(s.t, p.Log(), words...)
	}
	t.Run("that keeps sessions apart", func(t *testing.T) {
		t.Parallel()
		s := newScene(t, setting{sections: []string{withMarks}})
		s.configure(s.mysql.Addr(), pooler(t, stack.PoolerOptions{Pins: stack.UsualPins}))
		wantWords(t, s.command(0, "check").Output(), "a proxy answers at")
		s.serve("run")
		s.drain(spread(6, 3)...)
		s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = 'DONE'", "6")
	})
	t.Run("that has no binlog", func(t *testing.T) {
		t.Parallel()
		s := newScene(t, setting{})
		s.configure(s.mysql.Addr(), pooler(t, stack.PoolerOptions{Pins: stack.UsualPins, NoBinlog: true}))
		refuses(s, "but not the binlog", "point source.dsn at the server itself")
	})
	t.Run("that shares the state's sessions", func(t *testing.T) {
		t.Parallel()
		s := newRouteScene(t, setting{})
		s.stateDSN = strings.Replace(s.dsn(), s.mysql.Addr(), pooler(t, stack.PoolerOptions{}), 1)
		s.configure()
		refuses(s, "as behind a pooling proxy", "point state.dsn at the server itself")

		s.exec(shopTables)
		s.onlyRoutes(`outboxes: [{name: events, table: {name}.outbox, topic: "{name}.{type}"}]` + "\n")
		s.program.Env = append(s.program.Env, "MYSQL_DSN="+s.stateDSN)
		refuses(s, "as behind a pooling proxy", "point source.dsn at the server itself")
	})
}
