package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/route/outbox"
)

func (r *run) checkSource(ctx context.Context, unreached error) {
	if unreached != nil {
		r.failed("connection", connect.ExplainMySQL("source.dsn", r.SourceDSN, unreached))
		r.unchecked("source", "the binlog, the grants and the table need a connection")
		return
	}
	s := r.server
	r.ok("connection", fmt.Sprintf("%s, as %s%s", r.SourceDSN.Addr, s.Account, r.checkLink(ctx, r.sourceDB, r.SourceDSN)))
	r.checkSourceSession(ctx)
	r.checkVersion()
	r.judge("log_bin", Wrong, s.KeepsBinlog())
	r.judge("binlog_format", Wrong, s.LogsRows())
	r.judge("binlog_row_image", Wrong, s.LogsWholeRows())
	r.judge("sync_binlog", Advice, because(s.Equals("sync_binlog", "1", s.Set("sync_binlog", "1")),
		"or a power cut can take a committed change out of the binlog"))
	if !s.MariaDB() { // which always has GTIDs
		r.judge("gtid_mode", Advice, because(s.Equals("gtid_mode", "ON", dbserver.Restart("gtid_mode=ON and enforce_gtid_consistency=ON")),
			"here and on the replicas, to follow a failover without a gap"))
	}
	if !r.starting {
		r.checkRetention(ctx)
	}
	r.checkReplication(ctx)
	if r.hasTransfers() {
		r.checkFilters(ctx, s, r.Table.Schema)
	}
	r.checkPrimary(ctx)
	if r.hasTransfers() {
		r.checkTable(ctx)
	}
}

func (r *run) checkVersion() {
	s := r.server
	tested := s.AtLeast(5, 7) && !s.AtLeast(10, 0)
	if s.MariaDB() {
		tested = s.AtLeast(10, 11) && !s.AtLeast(11, 9)
	}
	trial := "try it with binlane tail before you rely on it"
	if !r.hasTransfers() {
		trial = "try each route before you rely on it"
	}
	r.judge("version", Advice, dbserver.Condition{
		Met: tested, Found: s.Setting("version"), Needed: "one that binlane is tested on: MySQL 5.7 to 9, or MariaDB 10.11 to 11.8",
		Remedy: dbserver.Remedy{Steps: trial},
	})
}

func (r *run) checkReplication(ctx context.Context) {
	const client, slave = "grant_replication_client", "grant_replication_slave"
	grant := r.server.Grant("REPLICATION SLAVE", "*.*")
	readable, _, err := r.server.Status(ctx, "")
	if err != nil {
		r.failed(client, err)
	} else {
		r.judge(client, Wrong, readable)
	}
	if r.OnlySchedules {
		return
	}
	if !readable.Met || !r.server.KeepsBinlog().Met {
		r.add(Finding{Check: slave, Result: Unchecked, Found: "it can be tried only with a binlog position", Needed: "REPLICATION SLAVE", SQL: grant.SQL})
		return
	}
	switch _, err := cdc.Now(ctx, r.sourceDB, r.SourceDSN); {
	case errors.Is(err, cdc.ErrNoReplicationGrant):
		r.judge(slave, Wrong, dbserver.Condition{Found: "the account of source.dsn may not read the binlog", Needed: "REPLICATION SLAVE", Remedy: grant})
	case err != nil:
		r.failed(slave, r.blameProxy(ctx, err))
	default:
		r.streams = true
		r.ok(slave, "the account may read the binlog")
	}
}

func (r *report) checkFilters(ctx context.Context, s *dbserver.Server, schema string) {
	const check = "binlog_filters"
	if readable, logged, err := s.Status(ctx, schema); err != nil || !readable.Met || !s.KeepsBinlog().Met {
		r.unchecked(check, "they are read with the binlog position")
	} else {
		r.judge(check, Wrong, logged)
	}
}

func (r *run) checkPrimary(ctx context.Context) {
	primary := r.server.Primary()
	replicating, err := r.server.Replicating(ctx)
	keepsStatus := slices.ContainsFunc(r.Outboxes, func(o outbox.Config) bool { return o.Columns.Status != "" })
	switch {
	case !primary.Met && (r.Executes || r.Writes):
		r.judge("primary", Wrong, primary)
	case !primary.Met && keepsStatus:
		r.judge("primary", Wrong, because(primary, "for an outbox to keep its status"))
	case !r.hasTransfers() && !keepsStatus:
		r.ok("primary", "no route writes to the source, so a replica will do")
	case !primary.Met:
		r.judge("primary", Advice, because(primary, "before anything but tail and relay can run"))
	case err != nil:
		r.unchecked("primary", "the server takes writes, but the account cannot see whether it is also a replica")
	case replicating:
		r.judge("primary", Advice, dbserver.Condition{
			Found: "the server takes writes, but also replicates from another", Needed: "the server on which the application writes the table",
			Remedy: dbserver.Remedy{Steps: "if that is the other one, point source.dsn at it: a replica's rows may be behind"},
		})
	default:
		r.ok("primary", primary.Found)
	}
	if !primary.Met || replicating {
		r.judge("log_replica_updates", Wrong, r.server.LogsReplicated())
	}
}
