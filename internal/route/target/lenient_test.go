package target

import (
	"fmt"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func whatALenientSessionLeftIsCopied(t *testing.T, shared *Target, server *stack.MySQL) {
	c := newChain(t, shared, server, "id INT, name VARCHAR(9), kind ENUM('0','a'), state ENUM('x','y') NOT NULL, day DATE NOT NULL, stamp TIMESTAMP NULL, "+
		"note TEXT, polish CHAR(3) CHARSET cp1250, doc JSON, code VARCHAR(3), number INT AS (CAST(code AS SIGNED)) STORED, PRIMARY KEY (name, kind, id)")
	list := "id, HEX(name), kind + 0, state + 0, day, stamp, HEX(note), HEX(polish), HEX(doc), number"
	bad, place := "'hi'", ""
	if v := server.Version(); v == "5.7" || strings.HasPrefix(v, "mariadb") { // the others take neither
		bad, place, list = "CONVERT(X'6869EDA0BD' USING utf8mb4)", ", place", list+", HEX(place)"
		c.exec("ALTER TABLE source ADD place GEOMETRY NOT NULL; ALTER TABLE copy ADD place GEOMETRY NOT NULL")
	}
	insert := func(first int) {
		for id := first; id < first+40; id++ {
			c.exec(fmt.Sprintf("INSERT IGNORE INTO source (id, name, kind, state, day, stamp, note, polish, doc, code) "+
				"VALUES (%d, %s, 'none', 'none', 'never', 'never', %[2]s, X'6181', JSON_OBJECT(%[2]s, JSON_ARRAY(%[2]s, 1.0)), '1x')", id, bad))
		}
		c.exec(fmt.Sprintf("INSERT IGNORE INTO source (id, name, kind, code%s) VALUES (%d, 'a', 'a', '2x'%s)", place, first, strings.Replace(place, "place", "POINT(1, 2)", 1)))
	}
	insert(0)
	c.start()
	c.awaitEqual(list)
	insert(100)
	c.exec("UPDATE source SET state = 'y' WHERE id = 1; UPDATE source SET day = '2026-02-30' WHERE id = 2; UPDATE source SET state = 0 WHERE name = 'a'; DELETE FROM source WHERE id = 3")
	c.awaitEqual(list)
	equal(t, "rows with empty labels", len(strings.Fields(c.selected("copy", "id", "kind = 0 AND state = 0"))), 78)
	c.exec("SET sql_log_bin = 0; DELETE FROM source WHERE id = 4; SET sql_log_bin = 1")
	c.sweep()
	c.awaitEqual(list)
}

func TestARowWithAnEmptyLabelIsStillNeverCut(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		m := newMirror(t, server, "id INT PRIMARY KEY, state ENUM('x'), bytes VARBINARY(1), day DATE, stamp TIMESTAMP NULL, single FLOAT UNSIGNED, note TEXT CHARSET ascii, mail INT UNIQUE")
		for _, field := range []string{`"bytes":"0000"`, `"day":"s3cret"`, `"stamp":"1960-01-01T00:00:00Z"`, `"single":-1`, `"note":"é"`} {
			m.fails(put(1, `{"id":1,"state":"",`+field+`}`), "refuses a row", true)
		}
		m.has()
		m.takes(put(1, `{"id":1,"state":"","mail":1}`))
		m.fails(put(1, `{"id":2,"state":"","mail":1}`), "collides", true)
		// That failure left its connection lenient.
		m.fails(put(2, `{"id":1,"state":"x","bytes":"0000"}`), "refuses a row", true)
		equal(t, "the copy", m.selected("copy", "id, state + 0, bytes", "TRUE"), "1|0|NULL")
	})
}

func TestBytesThatTheCopyCannotHoldAreRefused(t *testing.T) {
	t.Parallel()
	m := newMirror(t, stacktest.MySQL(t), "id INT PRIMARY KEY, state ENUM('x'), a TEXT, b TEXT CHARSET latin1")
	for _, state := range []string{"x", ""} {
		for _, name := range []string{"a", "b"} {
			m.fails(put(1, fmt.Sprintf(`{"id":1,"state":%q,%q:"hi\ufffd"},"exact":{"after":{%[2]q:{"hex":"6869eda0bd","charset":"utf8mb4"}}}`, state, name)), "refuses a row", true)
		}
	}
	m.has()
}
