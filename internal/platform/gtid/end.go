package gtid

import (
	"database/sql"
	"errors"
	"fmt"
)

// ServerQuery is the first of the two statements that give the end of a binlog. End.StatusQuery is the second.
const ServerQuery = "SELECT " + ServerName + ", /*!50700 NULL */ /*M! @@GLOBAL.gtid_binlog_state */, 0 /*!80200 + 1 */"

// End collects the end of a binlog from two statements, whether they are sent apart or in one packet.
type End struct {
	Server, File string
	Offset       uint64
	GTIDs        string

	state   sql.NullString // MariaDB's GTIDs, which its status leaves out
	renamed bool
}

// Row is a statement's one row. Scan fails with sql.ErrNoRows if there is none.
type Row interface{ Scan(targets ...any) error }

// ScanServer takes the answer to ServerQuery.
func (e *End) ScanServer(row Row) error {
	if err := row.Scan(&e.Server, &e.state, &e.renamed); err != nil {
		return fmt.Errorf("read the server's identity: %w", err)
	}
	return nil
}

// StatusQuery depends on what ScanServer found, and stays the same for a version of the server.
func (e *End) StatusQuery() string {
	if e.renamed {
		return "SHOW BINARY LOG STATUS"
	}
	return "SHOW MASTER STATUS"
}

// ScanStatus takes the answer to StatusQuery.
func (e *End) ScanStatus(row Row) error {
	var filter string
	targets := []any{&e.File, &e.Offset, &filter, &filter}
	if !e.state.Valid {
		targets = append(targets, &e.state)
	}
	err := row.Scan(targets...)
	if errors.Is(err, sql.ErrNoRows) {
		return errors.New("the server keeps no binlog: start it with log_bin on")
	}
	if err != nil {
		return fmt.Errorf("read the binlog position: %w", err)
	}
	set, err := Parse(e.state.String)
	if err != nil {
		return errors.New("read the binlog position: the server's GTID set is in an unknown form")
	}
	e.GTIDs = set.String()
	return nil
}
