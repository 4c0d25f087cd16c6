package catalog

import (
	"database/sql"
	"errors"
	"testing"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestLoad(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		b := newBench(t, server)
		account := stacktest.Name(t)
		b.run("ALTER SCHEMA $s COLLATE latin1_bin; CREATE TABLE t (a INT) COLLATE euckr_bin; CREATE TABLE _t_gho (b INT); CREATE TABLE _t_new (c INT); " +
			"CREATE USER " + account + "; GRANT SELECT ON t TO " + account + "; GRANT SELECT ON _t_gho TO " + account)
		t.Cleanup(func() { stacktest.Exec(t, b.root, "DROP USER "+account) })
		db, err := sql.Open("mysql", account+"@tcp("+server.Addr()+")/?sql_select_limit=1")
		must(t, err)
		t.Cleanup(func() { must(t, db.Close()) })

		b.server, err = statement.LoadServer(t.Context(), db)
		must(t, err)
		if name, charset, ok := b.server.Collation(19); name != "euckr_korean_ci" || charset != "euckr" || !ok {
			t.Errorf("collation 19 is %s of %s", name, charset)
		}
		if _, err := Load(t.Context(), db, b.server, b.name, statement.Name{Schema: b.name.Schema, Name: "absent"}); !errors.Is(err, column.ErrNoTable) {
			t.Errorf("a missing table gives %v", err)
		}
		b.catalog, err = Load(t.Context(), db, b.server, b.name)
		must(t, err)
		for _, step := range []string{
			"ALTER TABLE t ADD d CHAR => known reshapes",
			"RENAME TABLE t TO x, _t_gho TO t => known reshapes fresh=a,d",
			"RENAME TABLE t TO y, _t_new TO t => unknown reshapes",
			"DROP TABLE t; CREATE TABLE t (e CHAR) => known reshapes",
		} {
			b.tell("loaded", step)
		}
	})
}
