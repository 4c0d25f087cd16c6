package source

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
)

// CheckBinlog returns the server's identity, or says why its binlog would not
// show the table's changes.
func (t *Table) CheckBinlog(ctx context.Context) (server string, err error) {
	var (
		logs          bool
		format, image string
	)
	err = t.db.QueryRowContext(ctx, "SELECT @@server_uuid, @@log_bin, @@GLOBAL.binlog_format, @@GLOBAL.binlog_row_image").
		Scan(&server, &logs, &format, &image)
	const reconnect = ", then have the application connect again"
	switch {
	case err != nil:
		return "", fmt.Errorf("read the binlog settings: %w", err)
	case !logs:
		return "", errors.New("the source server keeps no binlog: start it with log_bin on")
	case format != "ROW":
		return "", fmt.Errorf("binlog_format is %s and must be ROW: run SET PERSIST binlog_format = 'ROW'"+reconnect, format)
	case image != "FULL":
		return "", fmt.Errorf("binlog_row_image is %s and must be FULL: run SET PERSIST binlog_row_image = 'FULL'"+reconnect, image)
	}
	return server, t.checkFilters(ctx)
}

func (t *Table) checkFilters(ctx context.Context) error {
	var only, ignored string
	var unused sql.NullString
	err := t.db.QueryRowContext(ctx, "SHOW BINARY LOG STATUS").Scan(&unused, &unused, &only, &ignored, &unused)
	listed := func(list string) bool { return slices.Contains(strings.Split(list, ","), t.config.Schema) }
	switch {
	case refused(err, errorPrivilege):
		return fmt.Errorf("the account of source.dsn may not read the binlog position: run GRANT REPLICATION CLIENT ON *.* TO %s", t.account(ctx))
	case refused(err, errorSyntax):
		return fmt.Errorf("binlane needs MySQL 8.4 or later, and this server has no SHOW BINARY LOG STATUS: %w", err)
	case err != nil:
		return fmt.Errorf("read the binlog's filters: %w", err)
	case only != "" && !listed(only), only == "" && listed(ignored):
		return fmt.Errorf("the server does not log schema %s: correct its binlog-do-db or binlog-ignore-db option", t.config.Schema)
	}
	return nil
}

// CheckPrimary fails on a replica, where even a locking read may be stale.
func (t *Table) CheckPrimary(ctx context.Context) error {
	var readOnly bool
	if err := t.db.QueryRowContext(ctx, "SELECT @@GLOBAL.read_only").Scan(&readOnly); err != nil {
		return fmt.Errorf("read read_only: %w", err)
	}
	if readOnly {
		return errors.New("the source server is read-only, so it may be a replica that is behind: point source.dsn at the primary")
	}
	return nil
}

// CheckWritable fails unless the account may lock rows and write their status. It changes nothing.
func (t *Table) CheckWritable(ctx context.Context) error {
	status := column.QuoteName(t.shape.Load().status.Name)
	for _, probe := range []string{
		"SELECT 1 FROM " + t.name + " WHERE FALSE" + string(ForWriting),
		"EXPLAIN UPDATE " + t.name + " SET " + status + " = " + status + " WHERE FALSE",
	} {
		_, err := t.db.ExecContext(ctx, probe)
		if refused(err, errorTableDenied, errorColumnDenied) {
			return fmt.Errorf("writeback and schedule write to %s: run GRANT UPDATE ON %s TO %s", t, t.name, t.account(ctx))
		}
		if err != nil {
			return fmt.Errorf("test writing to %s: %w", t, err)
		}
	}
	return nil
}

// account spells the session's account for a GRANT.
func (t *Table) account(ctx context.Context) string {
	account := "USER@HOST"
	_ = t.db.QueryRowContext(ctx, "SELECT CURRENT_USER()").Scan(&account)
	at := strings.LastIndexByte(account, '@')
	return column.QuoteName(account[:max(at, 0)]) + "@" + column.QuoteName(account[at+1:])
}

// Session is the table's server, for reading the binlog position.
func (t *Table) Session() *sql.DB { return t.db }
