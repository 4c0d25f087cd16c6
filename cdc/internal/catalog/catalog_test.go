package catalog

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

var ours = statement.Name{Schema: "db", Name: "t"}

// parse makes an event of a session in UTF-8, with explicit defaults for timestamps and db as its schema.
func parse(t testing.TB, server *statement.Server, errorCode byte, text string) *statement.Statement {
	t.Helper()
	const variables = "\x04\x2d\x00\x2d\x00\x2d\x00\x10\x01\x12\x2d\x00"
	body := append([]byte{8: 2, errorCode, 0, byte(len(variables)), 0}, variables+"db\x00"+text...)
	s, err := statement.Parse(body, server, server.Version)
	must(t, err)
	return &s
}

// small returns a catalog that has been told of a layout and nothing else.
func small() *Catalog {
	c := Unknown(ours)
	c.Set(ours, &Table{Layout: &column.Layout{Columns: []column.Column{{Name: "id", Type: "int"}, {Name: "a", Type: "int"}}, Key: []int{0}, HashedKeys: 1}})
	return c
}

func TestWhatServersRarelyLog(t *testing.T) {
	server := &statement.Server{Version: 80402, FoldCase: true}
	for _, c := range []struct {
		text      string
		errorCode byte
		want      string
	}{
		{text: "ALTER TABLE DB.T ADD b INT", want: "known reshapes"},
		{text: "ALTER TABLE t ADD b INT", errorCode: 1, want: "unknown reshapes"},
		{text: "RENAME TABLE t TO x, x TO t", errorCode: 1, want: "unknown reshapes"},
		{text: "CREATE TABLE t (a INT)", errorCode: 1, want: "unknown reshapes"},
		{text: "ALTER TABLE t ADD b TEXT", want: "unknown reshapes"}, // the table's default is not known
		{text: "ALTER TABLE t DROP b", want: "unknown reshapes"},
		{text: "ALTER TABLE t ADD a INT", want: "unknown reshapes"},
		{text: "ALTER TABLE t ADD b INT AFTER c", want: "unknown reshapes"},
		{text: "ALTER TABLE t ADD PRIMARY KEY (a)", want: "unknown reshapes"},
		{text: "ALTER TABLE t ENGINE = FEDERATED", want: "unknown reshapes filled"},
		{text: "ALTER TABLE other.t ADD b INT", errorCode: 1, want: "none"},
		{text: "DROP TABLE `\xff`", want: "none"},
	} {
		effects, _ := small().Apply(parse(t, server, c.errorCode, c.text), server)
		if got := describe(effects); got != c.want {
			t.Errorf("%s with the error %d: %s, want %s", c.text, c.errorCode, got, c.want)
		} else if strings.HasPrefix(got, "known") && effects[0].After.Layout.HashedKeys != 1 {
			t.Errorf("%s loses the hashed keys", c.text)
		}
	}
}

func TestUndo(t *testing.T) {
	server := &statement.Server{Version: 80402}
	for text, exact := range map[string]bool{
		"ALTER TABLE t ADD b INT FIRST, ADD (c DATE, d BIT), ADD INDEX (b)": true, "ALTER TABLE t RENAME COLUMN a TO id, RENAME COLUMN id TO a": true,
		"ALTER TABLE t RENAME COLUMN a TO b, ADD a INT": true, "TRUNCATE t": true, "DROP TABLE other": true, "CREATE TABLE IF NOT EXISTS t (z INT)": true,
		"ALTER TABLE t ADD IF NOT EXISTS b INT": false, "ALTER TABLE t DROP a": false, "ALTER TABLE t CHANGE a b INT": false,
		"ALTER TABLE t DROP PRIMARY KEY": false, "CREATE OR REPLACE TABLE t (a INT)": false,
	} {
		c, s := small(), parse(t, server, 0, text)
		want := c.Table(ours)
		c.Apply(s, server)
		if !exact {
			want = nil
		}
		if got := Undo(s, server, ours, c.Table(ours)); c.Table(ours) == nil || !got.equal(want) {
			t.Errorf("undoing %s gives %+v, want %+v", text, got, want)
		}
	}
}

func TestStaysSmall(t *testing.T) {
	server, c := &statement.Server{Version: 80402}, small()
	c.Apply(parse(t, server, 0, "ALTER TABLE t RENAME COLUMN a TO c0"), server)
	for i := range 100 {
		for _, text := range []string{"ALTER TABLE t RENAME COLUMN c%d TO c%d, COMMENT 'secret'", "CREATE TABLE t%d_%d LIKE t"} {
			c.Apply(parse(t, server, 0, fmt.Sprintf(text, i, i+1)), server)
		}
	}
	stored := string(encode(t, c))
	if former := c.Table(ours).Former["c100"]; len(stored) > 2000 || strings.Contains(stored, "secret") || !slices.Contains(former, "c99") {
		t.Errorf("the catalog is %s", stored)
	}
}

func TestDamagedJSON(t *testing.T) {
	for _, stored := range []string{`[{"table":{}}]`, `[{"shadows":[{"table":{"layout":{"columns":[{}],"key":[1]}}}]}]`, `{}`} {
		if json.Unmarshal([]byte(stored), &Catalog{}) == nil {
			t.Errorf("%s was accepted", stored)
		}
	}
}

// Each of these would outlast the test's time limit if its cost were quadratic.
func TestLongStatements(t *testing.T) {
	server := &statement.Server{Version: 101119, MariaDB: true}
	for start, repeated := range map[string]string{
		"ALTER TABLE t ": "ADD a INT FIRST, ", "ALTER TABLE t ADD ": "(", "ALTER TABLE t ADD b INT ": "DEFAULT (1, ", "ALTER TABLE t FORCE ": "ADD a INT NULL ",
		"RENAME TABLE ": "t TO x, x TO t, ", "": "SET STATEMENT a = 1 FOR ", "DROP TABLE ": "/*!999999 /*", "UPDATE ": "1.1.", "DELETE ": "1e1",
	} {
		s := parse(t, server, 0, start+strings.Repeat(repeated, 1<<18/len(repeated)))
		s.Targets()
		for range s.Words() {
			continue
		}
		if _, err := applyChecked(t, small(), s, server); err != nil {
			t.Errorf("%s%s: %v", start, repeated, err)
		}
	}
}

// FuzzApply runs statements that zero bytes separate.
func FuzzApply(f *testing.F) {
	mysql, err := statement.LoadServer(f.Context(), stacktest.Open(f, stacktest.MySQL(f)))
	must(f, err)
	mariaDB := *mysql
	mariaDB.MariaDB, mariaDB.Version = true, 101119
	servers := map[bool]*statement.Server{false: mysql, true: &mariaDB}
	for i := range uint64(60) {
		g := &generator{Rand: rand.New(rand.NewPCG(i, 0)), server: servers[i%2 == 0], columns: small().Table(ours).Layout.Columns}
		f.Add(strings.ReplaceAll("ALTER TABLE t CHARSET utf8\x00"+strings.Join(g.script(), "\x00"), "$s", "db"), i%2 == 0)
		f.Add("CREATE TABLE t "+g.body(), i%2 == 0)
	}
	f.Fuzz(func(t *testing.T, texts string, isMariaDB bool) {
		c, server := small(), servers[isMariaDB]
		for text := range strings.SplitSeq(texts, "\x00") {
			s, before := parse(t, server, 0, text), c.Table(ours)
			effects, err := applyChecked(t, c, s, server)
			must(t, err)
			after := c.Table(ours)
			if (len(effects) == 0 || !effects[0].Reshapes) && before != nil && (after == nil || after.Layout != before.Layout) {
				t.Error("the layout changed without an effect that reshapes")
			}
			if undone := Undo(s, server, ours, after); undone != nil && before != nil && !folded(undone).Layout.Equal(folded(before).Layout) {
				t.Error("undoing gives another layout")
			}
			restored := &Catalog{}
			must(t, json.Unmarshal(encode(t, c), restored))
			if !restored.Equal(c) {
				t.Error("the catalog does not survive JSON")
			}
		}
	})
}
