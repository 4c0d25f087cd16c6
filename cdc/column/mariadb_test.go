package column

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func sharedMariaDB(t *testing.T) *database {
	t.Helper()
	return newDatabase(t, stacktest.SharedMySQL(t, stack.MariaDB, false))
}

func TestParityInOldTemporalStorage(t *testing.T) {
	t.Parallel()
	flags := []string{"--mysql56-temporal-format=OFF", "--binlog-row-metadata=FULL"}
	d := newDatabase(t, stacktest.OwnMySQL(t, stack.MySQLOptions{Version: stack.MariaDB, Flags: flags}))
	layout, m := checkParity(t, d, "t", timeGenerators(), *parityRows, random{rand.New(rand.NewPCG(*paritySeed, 0))})
	for _, old := range []logType{logOldTimestamp, logOldDateTime, logOldTime} {
		if !slices.Contains(m.Types, byte(old)) {
			t.Errorf("the table has no column of type %d", old)
		}
	}
	checkLayoutOf(t, d, layout, m, false)
}

func TestLoadRefusesSystemVersioning(t *testing.T) {
	t.Parallel()
	d := sharedMariaDB(t)
	d.run(t, "CREATE TABLE t (a INT PRIMARY KEY) WITH SYSTEM VERSIONING")
	_, err := Load(t.Context(), d.account(t, "SELECT ON t"), d.schema, "t")
	fix := "ALTER TABLE `" + d.schema + "`.`t` DROP SYSTEM VERSIONING"
	wantError(t, err, fix)
	d.run(t, fix)
	d.load(t, "t")
}

// The hash of a long unique key must never pass for a BIGINT column, nor such a column for a hash if
// that would shift a value.
func TestHashesAreToldFromColumns(t *testing.T) {
	t.Parallel()
	d := sharedMariaDB(t)
	for _, c := range []struct {
		logged, loaded string
		fits           bool
	}{
		{"a TEXT UNIQUE, b BIGINT", "a TEXT UNIQUE, b BIGINT", true},
		{"a TEXT UNIQUE, b INT", "a TEXT, b INT", true},
		{"a TEXT, b INT", "a TEXT UNIQUE, b INT", true},
		{"a TEXT, added BIGINT, b BIGINT", "a TEXT, b BIGINT", false},
		{"a TEXT UNIQUE, b BIGINT", "a TEXT UNIQUE, dropped BIGINT, b BIGINT", false},
		{"a TEXT, added INT, b INT", "a TEXT UNIQUE, b INT", false},
	} {
		d.run(t, "DROP TABLE IF EXISTS t, u; CREATE TABLE t ("+c.logged+"); CREATE TABLE u ("+c.loaded+")")
		if _, err := NewDecoder(d.load(t, "u"), d.logged(t, "INSERT INTO t VALUES ()")[0].Map); (err == nil) != c.fits {
			t.Errorf("%s as %s gives the error %v", c.logged, c.loaded, err)
		}
	}
}

func TestDamagedCompressionIsRefused(t *testing.T) {
	const stream = "\x4b\x4c\xa4\x3d\x00\x00" // 100 times "a"
	if value, ok := expand([]byte("\x89\x64"+stream), 100); !ok || len(value) != 100 {
		t.Fatalf("an intact value gives %q, %t", value, ok)
	}
	if _, ok := expand([]byte("\x89\x64"+stream), 99); ok {
		t.Error("a value can be longer than its column")
	}
	for _, src := range []string{"\x89", "\x89\x63" + stream, "\x89\x65" + stream, "\x89\x64" + stream[:3], "\x99\x64" + stream, "\x81\x64" + stream} {
		if value, ok := expand([]byte(src), 255); ok {
			t.Errorf("%X expands to %q", src, value)
		}
	}
}
