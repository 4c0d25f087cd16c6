package dbserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// Condition is something that binlane needs of a server, as it was found. The
// start-up checks and binlane check judge the same conditions, so they agree.
type Condition struct {
	Met bool
	// Found is a clause, such as "binlog_format is MIXED". Needed is what would do, such as "ROW".
	Found, Needed string
	Remedy
}

// Remedy is what meets a condition: a statement for an administrator, other steps, or one and then the other.
type Remedy struct{ SQL, Steps string }

// Err is nil if the condition is met.
func (c Condition) Err() error {
	if c.Met {
		return nil
	}
	fix := c.Steps
	if c.SQL != "" {
		fix = strings.TrimSuffix("run "+c.SQL+"; "+c.Steps, "; ")
	}
	return fmt.Errorf("%s (needed: %s): %s", c.Found, c.Needed, fix)
}

// Equals is the condition that a setting has a value, as SHOW VARIABLES prints it.
func (s *Server) Equals(name, value string, remedy Remedy) Condition {
	return Condition{Met: s.Setting(name) == value, Found: name + " is " + s.Setting(name), Needed: value, Remedy: remedy}
}

// KeepsBinlog is the condition that there is a binlog at all.
func (s *Server) KeepsBinlog() Condition {
	return s.Equals("log_bin", "ON", Restart("log_bin=binlog and a server_id of its own"))
}

// LogsRows is the condition that the binlog holds rows, not statements.
func (s *Server) LogsRows() Condition { return s.ForSessions("binlog_format", "ROW") }

// LogsWholeRows is the condition that a logged row has all its columns.
func (s *Server) LogsWholeRows() Condition { return s.ForSessions("binlog_row_image", "FULL") }

// ForSessions is Equals for a setting that each connection copies when it opens.
func (s *Server) ForSessions(name, value string) Condition {
	remedy := s.Set(name, "'"+value+"'")
	remedy.Steps += "; then have the application connect again"
	return s.Equals(name, value, remedy)
}

// LogsReplicated is the condition, for a replica, that its binlog holds what it replicates.
func (s *Server) LogsReplicated() Condition {
	name := "log_replica_updates"
	if s.Setting(name) == "" {
		name = "log_slave_updates"
	}
	c := s.Equals(name, "ON", Restart(name+"=ON"))
	c.Found += ", on what looks like a replica"
	c.Steps = "point source.dsn at the primary, or " + c.Steps
	return c
}

// Primary is the condition that the server takes writes. On a replica even a locking read may be stale.
func (s *Server) Primary() Condition {
	for _, name := range []string{"read_only", "innodb_read_only"} { // Aurora's readers set only the second
		if value := s.Setting(name); value != "OFF" && value != "" {
			return Condition{
				Found: "the server is read-only (" + name + " is " + value + "), so it may be a replica that is behind", Needed: "the primary",
				Remedy: Remedy{Steps: "point source.dsn at the primary"},
			}
		}
	}
	return Condition{Met: true, Found: "the server takes writes"}
}

// Status returns the conditions that the account may read the binlog position, and that
// the schema is logged. The second means nothing unless the first is met.
func (s *Server) Status(ctx context.Context, schema string) (readable, logged Condition, err error) {
	statement := "SHOW MASTER STATUS"
	if s.mySQLAtLeast(8, 2) {
		statement = "SHOW BINARY LOG STATUS"
	}
	rows, err := s.show(ctx, statement)
	readable, err = s.granted(err, "read the binlog position", "REPLICATION CLIENT", "*.*")
	logged = Condition{Met: true, Found: "no filter keeps schema " + schema + " out of the binlog"}
	if len(rows) == 0 {
		return readable, logged, err
	}
	lists := func(list string) bool {
		return slices.ContainsFunc(strings.Split(list, ","), func(name string) bool {
			return name == schema || s.Setting("lower_case_table_names") != "0" && strings.EqualFold(name, schema)
		})
	}
	needed := "a binlog with schema " + schema
	switch only, ignored := rows[0]["Binlog_Do_DB"], rows[0]["Binlog_Ignore_DB"]; {
	case only != "" && !lists(only):
		logged = Condition{Found: "binlog-do-db is " + only, Needed: needed, Remedy: Restart("one more line, binlog-do-db=" + schema + ",")}
	case only == "" && lists(ignored):
		logged = Condition{Found: "binlog-ignore-db is " + ignored, Needed: needed, Remedy: Remedy{
			Steps: "remove binlog-ignore-db=" + schema + " from my.cnf, or from a managed service's parameter group, and restart the server",
		}}
	}
	return readable, logged, nil
}

// Writable is the condition that the account may lock a table's rows and write the columns. "" is no column.
func (s *Server) Writable(ctx context.Context, schema, table string, columns ...string) (Condition, error) {
	name := column.QuoteName(schema) + "." + column.QuoteName(table)
	var assignments []string
	for _, c := range columns {
		if c != "" {
			assignments = append(assignments, column.QuoteName(c)+" = "+column.QuoteName(c))
		}
	}
	_, err := s.DB.ExecContext(ctx, "EXPLAIN UPDATE "+name+" SET "+strings.Join(assignments, ", ")+" WHERE FALSE")
	if err == nil {
		_, err = s.DB.ExecContext(ctx, "SELECT 1 FROM "+name+" WHERE FALSE"+string(ForWriting))
	}
	return s.granted(err, "write to "+schema+"."+table+", as writeback and schedule do", "UPDATE", name)
}

// granted turns the result of trying something into a condition. Reading SHOW GRANTS
// instead would have to follow roles, wildcards and partial revokes.
func (s *Server) granted(err error, action, privileges, object string) (Condition, error) {
	switch {
	case mysqlerr.Is(err, mysqlerr.Privilege, mysqlerr.TableDenied, mysqlerr.ColumnDenied):
		return Condition{Found: "the account of source.dsn may not " + action, Needed: privileges, Remedy: s.Grant(privileges, object)}, nil
	case err != nil:
		return Condition{}, fmt.Errorf("test whether the account may %s: %w", action, err)
	}
	return Condition{Met: true, Found: "the account may " + action}, nil
}
