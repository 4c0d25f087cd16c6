// Package dbserver says what a MySQL or MariaDB server is: its settings, its dialect, the definitions
// of its tables, and whether it meets the conditions that binlane has. It also sends statements, and reads their rows.
//
// Invariants:
//   - Nothing here changes a server, but for the caller's own statements. An unmet condition comes with its remedy, for a person to apply.
//   - A survey costs a server in production a bounded time, and returns no value that may be private.
package dbserver

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
)

// Server is a MySQL or MariaDB server as an account saw it at one moment. None of its methods changes anything.
type Server struct {
	// Account is the session's account, spelled for a GRANT.
	Account string
	DB      *sql.DB

	settings map[string]string
}

// Inspect reads the server's global settings. It needs no grant.
func Inspect(ctx context.Context, db *sql.DB) (*Server, error) {
	s := &Server{DB: db, settings: map[string]string{}}
	var account string
	if err := db.QueryRowContext(ctx, "SELECT CURRENT_USER()").Scan(&account); err != nil {
		return nil, fmt.Errorf("read the server's settings: %w", err)
	}
	at := strings.LastIndexByte(account, '@')
	s.Account = column.QuoteName(account[:max(at, 0)]) + "@" + column.QuoteName(account[at+1:])

	// Unlike @@name, this does not fail for a setting that only other servers have.
	rows, err := s.show(ctx, "SHOW GLOBAL VARIABLES")
	if err != nil {
		return nil, fmt.Errorf("read the server's settings: %w", err)
	}
	for _, row := range rows {
		s.settings[row["Variable_name"]] = row["Value"]
	}
	return s, nil
}

// Setting returns a global variable as SHOW VARIABLES prints it, or "" if this server has none of that name.
func (s *Server) Setting(name string) string { return s.settings[name] }

// Dialect returns the server's family.
func (s *Server) Dialect() Dialect { return DialectOf(s.Setting("version")) }

// MariaDB tells MariaDB from MySQL.
func (s *Server) MariaDB() bool { return s.Dialect() == MariaDB }

// AtLeast reports whether the server is of this release series or a later one.
func (s *Server) AtLeast(major, minor int) bool {
	var hasMajor, hasMinor int
	_, _ = fmt.Sscanf(s.Setting("version"), "%d.%d", &hasMajor, &hasMinor) // what has no number counts as old
	return hasMajor > major || hasMajor == major && hasMinor >= minor
}

func (s *Server) mySQLAtLeast(major, minor int) bool { return !s.MariaDB() && s.AtLeast(major, minor) }

// Replicating reports whether the server is applying another's changes. On MySQL it needs REPLICATION CLIENT.
func (s *Server) Replicating(ctx context.Context) (bool, error) {
	statement := "SHOW SLAVE STATUS"
	if s.MariaDB() {
		statement = "SHOW GLOBAL STATUS LIKE 'Slaves_running'" // the other needs one more grant here
	} else if s.AtLeast(8, 1) {
		statement = "SHOW REPLICA STATUS"
	}
	rows, err := s.show(ctx, statement)
	return slices.ContainsFunc(rows, func(row map[string]string) bool {
		return row["Slave_SQL_Running"] == "Yes" || row["Replica_SQL_Running"] == "Yes" || s.MariaDB() && row["Value"] != "0"
	}), err
}

// Set returns the remedy that gives a setting a value for good. The value is SQL.
func (s *Server) Set(name, value string) Remedy {
	if s.mySQLAtLeast(8, 0) {
		return Remedy{SQL: "SET PERSIST " + name + " = " + value, Steps: "on a managed service, set it in the parameter group instead"}
	}
	return Remedy{
		SQL:   "SET GLOBAL " + name + " = " + value,
		Steps: "put " + name + "=" + strings.Trim(value, "'") + " under [mysqld] in my.cnf too, so that it outlasts a restart; on a managed service, set it in the parameter group instead",
	}
}

// Restart returns the remedy for options that a server reads only when it starts.
func Restart(options string) Remedy {
	return Remedy{Steps: "put " + options + " under [mysqld] in my.cnf, or in a managed service's parameter group, and restart the server"}
}

// Grant returns the remedy that gives the account privileges on an object. Both are SQL.
func (s *Server) Grant(privileges, object string) Remedy {
	return Remedy{SQL: "GRANT " + privileges + " ON " + object + " TO " + s.Account}
}

// show returns a result's rows by column name, for statements whose columns differ between servers. NULL is "".
func (s *Server) show(ctx context.Context, statement string) ([]map[string]string, error) {
	result, err := s.DB.QueryContext(ctx, statement)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	names, err := result.Columns()
	if err != nil {
		return nil, err
	}
	values, targets := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range values {
		targets[i] = &values[i]
	}
	var rows []map[string]string
	for result.Next() {
		if err := result.Scan(targets...); err != nil {
			return nil, err
		}
		row := make(map[string]string, len(names))
		for i, name := range names {
			row[name] = values[i].String
		}
		rows = append(rows, row)
	}
	return rows, result.Err()
}
