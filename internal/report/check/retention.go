package check

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"time"

	"github.com/binlane/binlane/internal/platform/dbserver"
)

const retentionCheck = "binlog_retention"

var retentionNeeded = "longer than binlane could ever be down, and at least " + span(enoughRetention) + "; a purged position is a gap"

// sizeLimits purge the binlog whatever its age: the first two in Percona Server, and the last in MariaDB.
var sizeLimits = []string{"binlog_space_limit", "max_binlog_files", "max_binlog_total_size"}

// expiry is the setting by which a server purges its binlog.
type expiry struct {
	name, value string
	// kept is 0 if the setting is.
	unit, kept time.Duration
}

// expiryOf returns the setting that is in use, since MySQL 8.0 refuses to have both.
func expiryOf(s *dbserver.Server) expiry {
	read := func(name string, unit time.Duration) expiry {
		count, _ := strconv.ParseFloat(s.Setting(name), 64) // 0 if this server has no such setting
		return expiry{name: name, value: s.Setting(name), unit: unit, kept: time.Duration(count * float64(unit))}
	}
	seconds, days := read("binlog_expire_logs_seconds", time.Second), read("expire_logs_days", day)
	if seconds.value == "" || seconds.kept == 0 && days.kept > 0 {
		return days
	}
	return seconds
}

func (e expiry) suggested() string { return strconv.Itoa(int(suggestedRetention / e.unit)) }

func (e expiry) condition(remedy dbserver.Remedy) dbserver.Condition {
	return dbserver.Condition{
		Met: e.kept >= enoughRetention, Found: fmt.Sprintf("%s is %s, which keeps %s", e.name, e.value, span(e.kept)), Needed: retentionNeeded, Remedy: remedy,
	}
}

func (r *run) checkRetention(ctx context.Context) {
	switch e := expiryOf(r.server); r.server.Service(r.SourceDSN.Addr) {
	case dbserver.AmazonRDS:
		r.checkRDSRetention(ctx)
	case dbserver.Azure:
		r.checkAzureRetention(e)
	case dbserver.CloudSQL:
		r.checkCloudSQLRetention(e)
	case dbserver.NoService:
		r.checkOwnRetention(e)
	}
}

func (r *run) checkOwnRetention(e expiry) {
	s := r.server
	c := e.condition(s.Set(e.name, e.suggested()))
	if e.kept == 0 || s.Setting("binlog_expire_logs_auto_purge") == "OFF" {
		c.Met, c.Found = true, "the server's settings purge no binlog by its age, though a job or a managed service may"
	}
	for _, name := range sizeLimits {
		if limit := s.Setting(name); c.Met && limit != "" && limit != "0" {
			r.add(Finding{
				Check: retentionCheck, Result: Unchecked, Found: name + " is " + limit + ", so how long the binlog is kept depends on how much is written",
				Needed: retentionNeeded, Fix: "compare it with what SHOW BINARY LOGS gains in a day",
			})
			return
		}
	}
	r.judge(retentionCheck, Advice, c)
}

// checkAzureRetention is for Azure Database for MySQL, where 0 is the default and means the opposite.
func (r *run) checkAzureRetention(e expiry) {
	const name = "binlog_expire_logs_seconds"
	c := e.condition(dbserver.Remedy{Steps: fmt.Sprintf("set the server parameter %s to %d in Azure", name, suggestedRetention/time.Second)})
	if e.kept == 0 {
		c.Found = name + " is 0, with which Azure deletes a binlog file as soon as its own backups and replicas are done with it"
	}
	r.judge(retentionCheck, Advice, c)
}

// checkCloudSQLRetention is for Google's Cloud SQL, which also purges by a setting of the instance that no query shows.
func (r *run) checkCloudSQLRetention(e expiry) {
	const hidden = "the instance's transactionLogRetentionDays"
	c := e.condition(dbserver.Remedy{
		Steps: fmt.Sprintf("set the database flag %s to %s in Cloud SQL, and %s to %d", e.name, e.suggested(), hidden, suggestedRetention/day),
	})
	if e.kept > 0 && !c.Met {
		r.judge(retentionCheck, Advice, c)
		return
	}
	r.add(Finding{
		Check: retentionCheck, Result: Unchecked, Found: fmt.Sprintf("%s is %s, but Cloud SQL may purge sooner by %s, which no query shows", e.name, e.value, hidden),
		Needed: retentionNeeded, Fix: "look at it with gcloud sql instances describe",
	})
}

// checkRDSRetention is for Amazon RDS and Aurora, which purge by a setting of their own.
func (r *run) checkRDSRetention(ctx context.Context) {
	const name = "'binlog retention hours'"
	c := dbserver.Condition{Needed: retentionNeeded, Remedy: dbserver.Remedy{
		SQL: fmt.Sprintf("CALL mysql.rds_set_configuration(%s, %d)", name, suggestedRetention/time.Hour),
	}}
	var hours sql.NullInt32
	switch err := r.sourceDB.QueryRowContext(ctx, "SELECT value FROM mysql.rds_configuration WHERE name = "+name).Scan(&hours); {
	case err != nil:
		c.Found = "the account cannot read RDS's " + name + ", whose default purges the binlog within minutes"
		c.Steps = "CALL mysql.rds_show_configuration shows it to an administrator"
		r.judge(retentionCheck, Unchecked, c)
		return
	case !hours.Valid:
		c.Found = "RDS's " + name + " is NULL, which purges the binlog within minutes"
	default:
		c.Met = int(hours.Int32) >= int(enoughRetention/time.Hour)
		c.Found = fmt.Sprintf("RDS's %s is %d", name, hours.Int32)
	}
	r.judge(retentionCheck, Advice, c)
}
