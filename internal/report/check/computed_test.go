package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/report/check"
)

func TestComputedSQLThatCannotServeIsWrong(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := granted(t, server, "("+usualColumns+")")
		f.exec(`CREATE FUNCTION {name}.hidden() RETURNS INT DETERMINISTIC RETURN 1;
			CREATE FUNCTION {name}.writing() RETURNS INT DETERMINISTIC BEGIN DELETE FROM {name}.users; RETURN 1; END;
			GRANT EXECUTE ON FUNCTION {name}.writing TO {name}`)
		samples := map[string][2]string{
			"syntax":    {"t.amount +", "correct the SQL"},
			"column":    {"t.amout", "amout"},
			"pair":      {"t.id, t.amount", "1 column"},
			"no_schema": {"(SELECT id FROM users)", "with its schema"},
			"grant":     {"(SELECT id FROM {name}.users)", "GRANT SELECT ON `" + f.Name + "`.`users` TO"},
			"execute":   {"{name}.hidden()", "EXECUTE"},
			"write":     {"{name}.writing()", "only reads"},
			"sum":       {"SUM(t.amount)", "aggregate"},
			"outer_sum": {"(SELECT SUM(t.amount))", "aggregate"},
		}
		if server.Version() != "5.7" {
			samples["window"] = [2]string{"SUM(t.amount) OVER ()", "aggregate"}
		}
		add := func(name, text string) {
			value, err := source.ParseComputed(name, strings.ReplaceAll(text, "{name}", f.Name))
			must(t, err)
			f.Table.Computed = append(f.Table.Computed, value)
		}
		for name, sample := range samples {
			add(name, sample[0])
		}
		add("total", "(SELECT SUM(o.amount) FROM {name}.transfers o WHERE o.user_id = t.user_id)")
		f.exec("INSERT INTO {table} (id, status) VALUES (1, ''), (2, '')")
		for count := 2; count < 4000; count *= 2 {
			f.exec(fmt.Sprintf("INSERT INTO {table} (id, status) SELECT id + %d, '' FROM {table}", count))
		}
		f.exec("ANALYZE TABLE {table}")
		found := f.check()
		found.want("computed", check.Advice, "source.computed.total", "rows of o for each transfer")
		found.want("computed", check.OK, "total")
		for name, sample := range samples {
			found.want("computed", check.Wrong, "source.computed."+name, sample[1])
		}
		if err := check.StartOnMySQL(t.Context(), f.Pipeline); err == nil || !strings.Contains(err.Error(), "source.computed.grant") {
			t.Errorf("a consumer's start gave %v", err)
		}
		f.Executes = false
		must(t, check.StartOnMySQL(t.Context(), f.Pipeline))
	})
}

func TestTheColumnsOfWritebackSetMustBeWritable(t *testing.T) {
	t.Parallel()
	f := granted(t, stacktest.MySQL(t), "("+usualColumns+", ref VARCHAR(9))")
	f.exec("REVOKE UPDATE ON {table} FROM {name}; GRANT UPDATE (status) ON {table} TO {name}; GRANT LOCK TABLES ON {name}.* TO {name}")
	f.Writes = true
	f.check().wantWrong()
	f.Table.Set.Succeeded = []source.Assignment{{Column: "ref"}}
	f.check().wantWrong("grant_update")
	f.Table.Set.Rejected = []source.Assignment{{Column: "user_id"}, {Column: "reason"}}
	found := f.check().wantWrong("columns", "columns")
	found.want("columns", check.Wrong, "writeback.set: user_id")
	found.want("columns", check.Wrong, "writeback.set: reason")
}
