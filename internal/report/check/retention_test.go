package check_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/report/check"
)

// A proxy adds each service's own settings to those of a real server.
func TestRetentionIsJudgedByTheRulesOfTheService(t *testing.T) {
	t.Parallel()
	const (
		azure    = "'aad_auth_only', 'OFF'"
		cloudSQL = "'cloudsql_iam_authentication', 'OFF'"
		aurora   = "'aurora_version', '3.08.0'"
	)
	server := stacktest.OwnMySQL(t, stack.MySQLOptions{Version: "8.0"})
	f := granted(t, server, "("+usualColumns+")")
	var added atomic.Pointer[string]
	f.SourceDSN.Addr = stacktest.Pooler(t, server, stack.PoolerOptions{Pins: stack.UsualPins, Rewrite: func(query string) string {
		if query != "SHOW GLOBAL VARIABLES" {
			return query
		}
		name, _, _ := strings.Cut(*added.Load(), ",")
		return "SELECT VARIABLE_NAME AS Variable_name, VARIABLE_VALUE AS Value FROM performance_schema.global_variables WHERE VARIABLE_NAME <> " +
			name + " UNION ALL SELECT " + *added.Load()
	}}).Addr()

	for _, c := range []struct {
		added, seconds string
		result         check.Result
		words          string
	}{
		{"'other', ''", "0", check.OK, "purge no binlog by its age"},
		{"'binlog_space_limit', '1000000'", "0", check.Unchecked, "how much is written"},
		{azure, "0", check.Advice, "Azure deletes a binlog file as soon as"},
		{"'version', '8.0.42-azure'", "3600", check.Advice, "server parameter binlog_expire_logs_seconds to 604800"},
		{azure, "604800", check.OK, "keeps 7 days"},
		{cloudSQL, "86400", check.Advice, "database flag binlog_expire_logs_seconds to 604800"},
		{"'version', '8.0.41-google'", "0", check.Unchecked, "transactionLogRetentionDays"},
		{aurora, "0", check.Unchecked, "binlog retention hours"},
	} {
		added.Store(&c.added)
		f.exec("SET GLOBAL binlog_expire_logs_seconds = " + c.seconds)
		if finding := f.check().wantWrong().want("binlog_retention", c.result, c.words); strings.HasPrefix(finding.SQL, "SET") {
			t.Errorf("with %s the fix is %s, which no account of a managed service may run", c.added, finding.SQL)
		}
	}
}
