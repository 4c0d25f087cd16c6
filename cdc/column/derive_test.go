package column

import (
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// collations returns the lookup that LayoutOf takes.
func (d *database) collations(t *testing.T) func(int) (name, charset string, ok bool) {
	t.Helper()
	rows := d.query(t, choose(d.mariaDB(),
		"SELECT ID, FULL_COLLATION_NAME, CHARACTER_SET_NAME FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY",
		"SELECT ID, COLLATION_NAME, CHARACTER_SET_NAME FROM information_schema.COLLATIONS"))
	return func(id int) (string, string, bool) {
		i := slices.IndexFunc(rows, func(row [][]byte) bool { return string(row[0]) == strconv.Itoa(id) })
		if i < 0 {
			return "", "", false
		}
		return string(rows[i][1]), string(rows[i][2]), true
	}
}

// checkLayoutOf wants the loaded layout from a map that tells enough, and none from another.
func checkLayoutOf(t *testing.T, d *database, loaded *Layout, m TableMap, tells bool) {
	t.Helper()
	derived, ok := LayoutOf(m, d.collations(t))
	if ok != tells {
		t.Fatalf("LayoutOf gives %t, want %t, for %+v", ok, tells, loaded)
	}
	if ok && len(loaded.Key) == 0 {
		derived.Key = nil
	}
	for i := 0; ok && i < min(len(derived.Columns), len(loaded.Columns)); i++ {
		derived.Columns[i].Zerofill = loaded.Columns[i].Zerofill
	}
	if ok && (!derived.Equal(loaded) || derived.HashedKeys != loaded.HashedKeys) {
		t.Errorf("(-Load +LayoutOf)\n%s", cmp.Diff(*loaded, *derived))
	}
}

func TestLayoutOfRefuses(t *testing.T) { forEachServer(t, testLayoutOfRefuses) }

func testLayoutOfRefuses(t *testing.T, d *database) {
	full := d.metadata(t) == fullMetadata
	const moment = "TIMESTAMP(6) NOT NULL DEFAULT NOW(6)"
	for _, c := range []struct {
		definition string
		tells      bool
		servers    []string
	}{
		{"(a DATE)", full, nil},
		{"(a BINARY(16))", full && !d.mariaDB(), nil},
		{"(a BINARY(4))", full && !d.mariaDB(), nil},
		{"(id INT DEFAULT 0 PRIMARY KEY, a " + moment + ", b " + moment + ")", full, nil},
		{"(a INT) WITH SYSTEM VERSIONING", false, mariaDBOnly},
		{"(b TIMESTAMP(6) AS ROW END, a TIMESTAMP(6) AS ROW START, id INT DEFAULT 0 PRIMARY KEY, PERIOD FOR SYSTEM_TIME (a, b)) WITH SYSTEM VERSIONING", false, mariaDBOnly},
	} {
		if !d.has(c.servers) {
			continue
		}
		d.run(t, "DROP TABLE IF EXISTS t; CREATE TABLE t "+c.definition)
		if _, ok := LayoutOf(d.logged(t, "INSERT INTO t () VALUES ()")[0].Map, d.collations(t)); ok != c.tells {
			t.Errorf("%s gives %t, want %t", c.definition, ok, c.tells)
		}
	}
}

// TestLayoutOfNeedsEveryEntry takes one entry at a time out of a map's optional metadata.
func TestLayoutOfNeedsEveryEntry(t *testing.T) {
	for _, s := range readSamples(t) {
		if _, ok := LayoutOf(s.Map, func(int) (string, string, bool) { return "", "", false }); ok {
			t.Error("there is a layout without any known collation")
		}
		for rest := s.Map.Optional; len(rest) > 0; {
			tag, before := rest[0], s.Map.Optional[:len(s.Map.Optional)-len(rest)]
			_, rest, _ = cutPackedBytes(rest[1:])
			m := s.Map
			m.Optional = slices.Concat(before, rest)
			const tagVisibility = 12
			if _, ok := LayoutOf(m, s.collation); ok && tag != tagKey && tag != tagVisibility {
				t.Errorf("there is a layout without entry %d", tag)
			}
		}
	}
}
