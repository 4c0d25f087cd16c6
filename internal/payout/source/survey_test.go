package source_test

import (
	"fmt"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// survey is taken by an account that has only SELECT on the table.
func (f *fixture) survey() *dbserver.Survey {
	f.t.Helper()
	f.dsn.User = stacktest.Name(f.t)
	f.exec("CREATE USER " + f.dsn.User + "; GRANT SELECT ON transfers TO " + f.dsn.User)
	db, err := connect.Source(f.dsn)
	must(f.t, err)
	f.t.Cleanup(func() { _ = db.Close() })
	server, err := dbserver.Inspect(f.t.Context(), db)
	must(f.t, err)
	survey, err := server.Survey(f.t.Context(), f.config.Schema, f.config.Table)
	must(f.t, err)
	return survey
}

func TestASurveyFindsKeysWhateverTheirNames(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		parents := stacktest.Schema(t, stacktest.Open(t, server))
		f := createOn(t, server, "id INT PRIMARY KEY, `a, ``b\"` INT, `c) d` INT, code VARCHAR(20), UNIQUE KEY short (code(5)),"+
			" note INT COMMENT '\\n  CONSTRAINT `x` FOREIGN KEY (`id`) REFERENCES `y` (`z`) ON UPDATE CASCADE'")
		f.exec("CREATE TABLE " + parents + ".`p.q` (x INT, `y z` INT, PRIMARY KEY (x, `y z`));" +
			"ALTER TABLE transfers ADD CONSTRAINT `on update cascade` FOREIGN KEY (`a, ``b\"`, `c) d`) REFERENCES " + parents + ".`p.q` (x, `y z`) ON DELETE CASCADE ON UPDATE SET NULL")
		key := dbserver.ForeignKey{
			Name: "on update cascade", Columns: []string{"a, `b\"", "c) d"}, ParentSchema: parents, ParentTable: "p.q", ParentColumns: []string{"x", "y z"},
			OnDelete: "CASCADE", OnUpdate: "SET NULL",
		}
		survey := f.survey()
		equal(t, "the foreign keys", survey.ForeignKeys, []dbserver.ForeignKey{key})
		equal(t, "the indexes", survey.Indexes, []dbserver.Index{
			{Name: "PRIMARY", Columns: []string{"id"}, Unique: true, Sorted: 1}, {Name: "short", Columns: []string{"code"}}, {Name: key.Name, Columns: key.Columns, Sorted: 2},
		})

		f.exec(survey.Restrict(key))
		key.Name, key.OnUpdate = key.Name+"_restrict", ""
		f.dsn.Params = map[string]string{"sql_mode": "'ANSI_QUOTES'"}
		equal(t, "the foreign keys, restricted and under ANSI_QUOTES", f.survey().ForeignKeys, []dbserver.ForeignKey{key})
	})
}

func TestASurveySamplesStatuses(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, "id INT PRIMARY KEY AUTO_INCREMENT, indexed VARCHAR(9) CHARACTER SET euckr, plain CHAR(9), bytes BINARY(6), code TINYINT, KEY (indexed)")
		f.exec("INSERT INTO transfers VALUES (NULL, '옛날', 'OLD', 'OLD', 0)")
		f.exec("INSERT INTO transfers VALUES (NULL, '대기', 'NEW', 'NEW', 20), (NULL, NULL, NULL, NULL, NULL), (NULL, '', '', '', 10)")
		for range 12 { // which leaves the first row out of the latest 10,000
			f.exec("INSERT INTO transfers SELECT NULL, indexed, plain, bytes, code FROM transfers WHERE id > 1")
		}
		survey := f.survey()
		for name, want := range map[string]string{"indexed": "[대기 옛날]", "plain": "[NEW]", "bytes": "[NEW]", "code": "[10 20]", "id": "[]"} {
			statuses, err := survey.Statuses(t.Context(), survey.Column(name))
			must(t, err)
			equal(t, "the values of "+name, fmt.Sprint(statuses), want)
		}
		count, err := source.CountInStatus(t.Context(), survey, survey.Column("bytes"), []string{"NEW"}, source.Where{}, 7)
		must(t, err)
		equal(t, "a bounded count", count, 7)
	})
}
