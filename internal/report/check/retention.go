package check

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/platform/dbserver"
)

const retentionCheck = "binlog_retention"

var retentionNeeded = "longer than binlane could ever be down, and at least " + span(enoughRetention) + "; a purged position is a gap"

func (r *run) checkRetention(ctx context.Context) {
	s := r.server
	if strings.Contains(s.Setting("basedir"), "rdsdbbin") || s.Setting("aurora_version") != "" {
		r.checkRDSRetention(ctx)
		return
	}
	// The fix changes the one that is in use, since MySQL 8.0 refuses to have both.
	name, unit := "binlog_expire_logs_seconds", time.Second
	count, _ := strconv.ParseFloat(s.Setting(name), 64) // 0 if this server has no such setting
	if count == 0 {
		name, unit = "expire_logs_days", day
		count, _ = strconv.ParseFloat(s.Setting(name), 64)
	}
	if count == 0 || s.Setting("binlog_expire_logs_auto_purge") == "OFF" {
		r.ok(retentionCheck, "the server purges no binlog by itself")
		return
	}
	kept := time.Duration(count * float64(unit))
	r.judge(retentionCheck, Advice, dbserver.Condition{
		Met: kept >= enoughRetention, Found: fmt.Sprintf("%s is %s, which keeps %s", name, s.Setting(name), span(kept)),
		Needed: retentionNeeded, Remedy: s.Set(name, strconv.Itoa(int(suggestedRetention/unit))),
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
