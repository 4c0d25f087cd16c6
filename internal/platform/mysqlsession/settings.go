// Package mysqlsession has the settings that binlane's MySQL sessions rely on, for every kind of connection.
//
// Invariants:
//   - A session has them whatever the server's global values, its init_connect and the DSN say.
//   - Each needs no privilege, and is sent only to the servers that know it.
//   - What gives meaning to the application's own SQL is left alone on the application's tables, since its
//     triggers, defaults and generated columns run in these sessions too: div_precision_increment,
//     group_concat_max_len, lc_time_names, foreign_key_checks and the like.
//   - So are auto_increment_increment, which keeps two primaries' ids apart, and the limits on memory.
package mysqlsession

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// IdleTimeout is how long a server keeps a silent session, with its transaction and its named locks.
// That frees what a frozen instance holds.
const IdleTimeout = 5 * time.Second

// The servers that know a setting, as the opening of a comment that only they execute. MariaDB
// executes none for MySQL 5.7 or later.
const (
	everywhere  = ""
	mySQL       = "/*!50708"
	mySQL5720   = "/*!50720"
	mySQL8021   = "/*!80021"
	mySQL8030   = "/*!80030"
	mariaDB     = "/*M!100318"
	mariaDB11   = "/*M!110100"
	mariaDB1142 = "/*M!110402"
)

const (
	unlimited     = "18446744073709551615"
	utf8mb4       = "'utf8mb4'"
	readCommitted = "'READ-COMMITTED'"
)

// setting is a session variable and its value, which is SQL.
type setting struct {
	servers, name, value string
}

// vital are the settings that payments rest on, so a session is asked whether it has them.
var vital = []setting{
	// Pooling proxies keep a client on one session of the server's once it has a user variable.
	{everywhere, "@binlane", "1"},
	{everywhere, "autocommit", "1"},
	{everywhere, "completion_type", "'NO_CHAIN'"},
	{everywhere, "sql_safe_updates", "0"},
	{everywhere, "sql_select_limit", unlimited},
	{everywhere, "sql_auto_is_null", "0"},
	{everywhere, "unique_checks", "1"}, // a duplicate key is one of the ledger's guards
	// Inside a transaction, these would take the place of wait_timeout.
	{mariaDB, "idle_transaction_timeout", "0"},
	{mariaDB, "idle_readonly_transaction_timeout", "0"},
	{mariaDB, "idle_write_transaction_timeout", "0"},
}

// helpful are those whose absence only makes a statement fail or take longer. A server may cap them.
var helpful = []setting{
	{everywhere, "max_join_size", unlimited},
	{everywhere, "sql_big_selects", "1"},
	{everywhere, "sql_buffer_result", "0"},
	{everywhere, "sql_quote_show_create", "1"},
	{everywhere, "lc_messages", "'en_US'"},  // some refusals are read for the name of a missing grant
	{everywhere, "max_sort_length", "4096"}, // all of the longest key
	{everywhere, "net_read_timeout", "30"},
	{everywhere, "net_write_timeout", "60"},
	{mySQL, "max_execution_time", "0"},
	{mariaDB, "max_statement_time", "0"},
	{mySQL8030, "show_gipk_in_create_table_and_information_schema", "1"},
	{mariaDB1142, "innodb_snapshot_isolation", "0"},
	// A list of ids must stay a list of lookups, or a locking read would meet other rows' locks.
	{mySQL5720, "range_optimizer_max_mem_size", "0"},
	{mariaDB, "in_predicate_conversion_threshold", "0"},
	// A page is read in the order of an index, which ends with the primary key.
	{mySQL, "optimizer_switch", "'use_index_extensions=on'"},
	{mySQL8021, "optimizer_switch", "'prefer_ordering_index=on'"},
	{mariaDB, "optimizer_switch", "'extended_keys=on'"},
}

// implied are what SET NAMES and Transactions set.
var implied = []setting{
	{everywhere, "character_set_client", utf8mb4},
	{everywhere, "character_set_results", utf8mb4},
	{mySQL5720, "transaction_isolation", readCommitted},
	{mariaDB11, "transaction_isolation", readCommitted},
}

// Transactions is the statement that follows Settings.Set. Its variables have no names that every server knows.
const Transactions = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ WRITE"

// Settings are what differs between the kinds of connection.
type Settings struct {
	// LockWait is for a row's lock and for a table's. Idle is wait_timeout. Both count whole seconds.
	LockWait, Idle time.Duration
	// Mode and Zone are sql_mode and time_zone, as SQL. "" leaves the server's.
	Mode, Zone string
	// MakesTables means that a table which names no engine is to have InnoDB.
	MakesTables bool
	// SkipsForeignKeys turns their checks off.
	SkipsForeignKeys bool
}

const utc = "'+00:00'"

// The kinds of connection.
var (
	// Source keeps the server's zone and mode, so that a row's defaults and triggers behave as they do for the application.
	Source = Settings{LockWait: time.Second, Idle: IdleTimeout}
	// State waits long enough for a lock to outlast a frozen instance's transaction.
	State = Settings{LockWait: 8 * time.Second, Idle: IdleTimeout, Mode: "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'", Zone: utc, MakesTables: true}
	// Scan reads whole tables of the application's, whose times it compares in UTC.
	Scan = Settings{LockWait: time.Second, Idle: IdleTimeout, Mode: "'ALLOW_INVALID_DATES'", Zone: utc}
	// Copy writes a table that takes whatever another holds, and nothing that it would have to cut. Rows come in no order across tables.
	Copy = Settings{
		LockWait: 8 * time.Second, Idle: IdleTimeout, Zone: utc, SkipsForeignKeys: true,
		Mode: "'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'",
	}
	// Binlog is for the replication connection and the reader's queries, which wait for DDL to end.
	Binlog = Settings{LockWait: 30 * time.Second, Idle: 30 * time.Second, Mode: "'NO_ENGINE_SUBSTITUTION'", Zone: utc}
)

// Set returns the one SET statement that gives a session the settings. More assignments may follow it, after a comma.
func (s Settings) Set() string {
	all := slices.Concat(vital, s.own(), helpful)
	all = append(all, s.mode())
	if s.Zone != "" {
		all = append(all, setting{everywhere, "time_zone", s.Zone})
	}
	if s.MakesTables {
		all = append(all, setting{everywhere, "default_storage_engine", "InnoDB"})
	}
	return "SET NAMES utf8mb4" + list(all, func(s setting) string { return s.name + " = " + s.value })
}

// mode leaves out the one mode of MariaDB's that no query can be written around. It has a harmless one take its place, since it would make an empty list NULL.
func (s Settings) mode() setting {
	const unusable, harmless = "EMPTY_STRING_IS_NULL", "NO_ENGINE_SUBSTITUTION"
	if s.Mode == "" {
		return setting{mariaDB, "sql_mode", "REPLACE(@@SESSION.sql_mode, '" + unusable + "', '" + harmless + "')"}
	}
	return setting{everywhere, "sql_mode", strings.ReplaceAll(strings.ToUpper(s.Mode), unusable, harmless)}
}

// Missing returns a query for the names of the vital settings that a session lacks after Set and Transactions. It
// gives one row, with one text, which is empty or NULL if nothing is missing.
func (s Settings) Missing() string {
	all := slices.Concat(vital, s.own(), implied)
	if s.Zone == utc {
		all = append(all, setting{everywhere, "time_zone", utc})
	}
	names := list(all, func(s setting) string {
		variable := s.name
		if !strings.HasPrefix(variable, "@") {
			variable = "@@SESSION." + variable
		}
		return "IF(" + variable + " = " + s.value + ", NULL, '" + s.name + "')"
	})
	return "SELECT CAST(CONCAT_WS(', ', NULL" + names + ") AS BINARY) LIMIT 1"
}

// own are the vital settings that differ between the kinds.
func (s Settings) own() []setting {
	own := []setting{
		{everywhere, "wait_timeout", seconds(s.Idle)},
		{everywhere, "innodb_lock_wait_timeout", seconds(s.LockWait)},
		{everywhere, "lock_wait_timeout", seconds(s.LockWait)},
	}
	if s.SkipsForeignKeys {
		own = append(own, setting{everywhere, "foreign_key_checks", "0"})
	}
	return own
}

func seconds(d time.Duration) string { return strconv.Itoa(int(d / time.Second)) }

// list writes each setting after a comma, for the servers that know it.
func list(settings []setting, write func(setting) string) string {
	var text strings.Builder
	for _, s := range settings {
		if s.servers == everywhere {
			text.WriteString(", " + write(s))
		} else {
			text.WriteString(" " + s.servers + " , " + write(s) + " */")
		}
	}
	return text.String()
}
