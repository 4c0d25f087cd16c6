package column

import (
	"slices"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
)

// describeRows shows each image as name=JSON for the columns that it has.
func describeRows(t *testing.T, rows []*Row) []string {
	t.Helper()
	var lines []string
	for _, row := range rows {
		if row.Has(len(row.Layout().Columns)) {
			t.Error("the row has a value after its last column")
		}
		var values []string
		for i, c := range row.Layout().Columns {
			got := imageForms(row, i)
			if row.Has(i) == (got == absentForms) || row.IsNull(i) != (got == nullForms) {
				t.Errorf("%s has the forms %q, but Has is %t and IsNull is %t", c.Name, got, row.Has(i), row.IsNull(i))
			}
			if row.Has(i) {
				values = append(values, c.Name+"="+got.json)
			}
		}
		lines = append(lines, strings.Join(values, " "))
	}
	return lines
}

func TestImages(t *testing.T) { forEachServer(t, testImages, stack.MariaDB11) }

func testImages(t *testing.T, d *database) {
	const (
		long      = `"long enough that a diff is smaller than the document"`
		documents = `CREATE TABLE t (id INT PRIMARY KEY, a JSON, b JSON, c JSON, s INT); INSERT INTO t VALUES (1, '[1]', '[2, ` + long + `]', '[3]', 0)`
		whole     = `id=1 a=[1] b=[2, ` + long + `] c=[3] s=0`
		partial   = "binlog_row_value_options='PARTIAL_JSON'"
	)
	cases := []struct {
		name, session, setup, change string
		want, servers                []string
	}{{
		name: "invisible and generated columns", servers: withGenerated,
		setup:  "CREATE TABLE t (h INT /*!80023 INVISIBLE */ /*M! INVISIBLE */ DEFAULT 7, a INT PRIMARY KEY, v INT AS (a + 1), s INT AS (a + 2) STORED, z INT /*!80023 INVISIBLE */ /*M! INVISIBLE */ DEFAULT 9)",
		change: "INSERT INTO t (a) VALUES (1); UPDATE t SET a = 10; DELETE FROM t",
		want:   []string{"h=7 a=1 v=2 s=3 z=9", "h=7 a=1 v=2 s=3 z=9", "h=7 a=10 v=11 s=12 z=9", "h=7 a=10 v=11 s=12 z=9"},
	}, {
		name: "generated columns that only an insert has", servers: []string{stack.MariaDB11},
		setup:  "CREATE TABLE t (a INT PRIMARY KEY, v INT AS (a + 1), s INT AS (a + 2) STORED, z INT)",
		change: "INSERT INTO t (a) VALUES (1); UPDATE t SET a = 10; DELETE FROM t",
		want:   []string{"a=1 v=2 s=3 z=null", "a=1 z=null", "a=10 z=null", "a=10 z=null"},
	}, {
		name: "a generated primary key that information_schema hides", servers: since8,
		session: "sql_generate_invisible_primary_key=ON; show_gipk_in_create_table_and_information_schema=OFF",
		setup:   "CREATE TABLE t (a INT)",
		change:  "INSERT INTO t VALUES (5)",
		want:    []string{`my_row_id="1" a=5`},
	}, {
		name: "functional indexes", servers: since8,
		setup: `CREATE TABLE t (a INT, j JSON, KEY ((a + 1)), KEY ((CAST(j AS UNSIGNED ARRAY))), KEY ((CONCAT(a, 'x'))));
			ALTER TABLE t ADD b VARCHAR(3), ADD id INT UNSIGNED PRIMARY KEY`,
		change: "INSERT INTO t VALUES (1, '[2]', 'x', 3); UPDATE t SET a = 4",
		want:   []string{`a=1 j=[2] b="x" id=3`, `a=1 j=[2] b="x" id=3`, `a=4 j=[2] b="x" id=3`},
	}, {
		name:   "columns added and dropped in place",
		setup:  "CREATE TABLE t (a INT, b INT, c INT); INSERT INTO t VALUES (1, 2, 3); ALTER TABLE t DROP b, ADD d INT DEFAULT 4 FIRST /*!80029 , ALGORITHM=INSTANT */ /*M! , ALGORITHM=INSTANT */",
		change: "DELETE FROM t",
		want:   []string{"d=4 a=1 c=3"},
	}, {
		name:   "a unique key in place of a primary key",
		setup:  "CREATE TABLE t (a INT, b INT NOT NULL UNIQUE)",
		change: "INSERT INTO t VALUES (1, 2)",
		want:   []string{"a=1 b=2"},
	}, {
		name:   "a key with a prefix, in a partitioned table",
		setup:  "CREATE TABLE t (a INT, b VARCHAR(9), PRIMARY KEY (b(2), a)) PARTITION BY HASH (a) PARTITIONS 2",
		change: "INSERT INTO t VALUES (1, 'xyz')",
		want:   []string{`a=1 b="xyz"`},
	}, {
		name: "virtual text in the images of several rows", servers: withGenerated,
		setup:  "CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(9), v TEXT AS (CONCAT(a, 'v')), w CHAR(9) AS (UPPER(a)), KEY (w)); INSERT INTO t (id, a) VALUES (1, 'a'), (2, 'bb')",
		change: "UPDATE t SET a = IF(id = 1, 'c', 'd'); DELETE FROM t WHERE w = 'D'",
		want:   []string{`id=1 a="a" v="av" w="A"`, `id=1 a="c" v="cv" w="C"`, `id=2 a="bb" v="bbv" w="BB"`, `id=2 a="d" v="dv" w="D"`, `id=2 a="d" v="dv" w="D"`},
	}, {
		name: "a virtual document", servers: since8,
		setup:  "CREATE TABLE t (a CHAR(9), v JSON AS (JSON_ARRAY(a))); INSERT INTO t (a) VALUES ('a')",
		change: "UPDATE t SET a = 'b'",
		want:   []string{`a="a" v=["a"]`, `a="b" v=["b"]`},
	}, {
		name: "long unique keys", servers: mariaDBOnly,
		setup:  "CREATE TABLE t (a TEXT UNIQUE, b BLOB NOT NULL, UNIQUE (a, b), UNIQUE (b), KEY (a(3)) USING HASH); ALTER TABLE t ADD id BIGINT UNSIGNED PRIMARY KEY",
		change: "INSERT INTO t VALUES ('x', 'y', 1), (NULL, '', 2); UPDATE t SET a = 'z' WHERE id = 2",
		want:   []string{`a="x" b="79" id="1"`, `a=null b="" id="2"`, `a=null b="" id="2"`, `a="z" b="" id="2"`},
	}, {
		name:   "an engine's own hash index",
		setup:  "CREATE TABLE t (a INT PRIMARY KEY, b BIGINT UNIQUE) ENGINE=MEMORY",
		change: "INSERT INTO t VALUES (1, 2)",
		want:   []string{`a=1 b="2"`},
	}, {
		name:    "a minimal image",
		session: "binlog_row_image='MINIMAL'",
		setup:   "CREATE TABLE t (a INT, b INT, c INT, d INT, e INT, f INT, g INT, h INT, id INT PRIMARY KEY, j INT)",
		change:  "INSERT INTO t (id, c, j) VALUES (1, 3, NULL); UPDATE t SET c = NULL, j = 4; DELETE FROM t",
		want:    []string{"c=3 id=1 j=null", "id=1", "c=null j=4", "id=1"},
	}, {
		name:    "an image without blobs",
		session: "binlog_row_image='NOBLOB'",
		setup:   "CREATE TABLE t (id INT PRIMARY KEY, b TEXT, s INT); INSERT INTO t VALUES (1, 'x', NULL)",
		change:  "UPDATE t SET s = 2",
		want:    []string{"id=1 s=null", "id=1 s=2"},
	}, {
		name: "a JSON diff", servers: since8, session: partial, setup: documents,
		change: "UPDATE t SET b = JSON_SET(b, '$[0]', 5), c = NULL, s = 1",
		want:   []string{whole, "id=1 c=null s=1"},
	}, {
		name: "empty diffs for unchanged documents", servers: since8, session: partial, setup: documents,
		change: "UPDATE t SET s = 1",
		want:   []string{whole, "id=1 s=1"},
	}, {
		name: "a whole document beside diffs", servers: since8, session: partial, setup: documents,
		change: "UPDATE t SET b = '[4]', s = 1",
		want:   []string{whole, "id=1 b=[4] s=1"},
	}, {
		name: "a partial update without a diff", servers: since8, session: partial,
		setup:  "CREATE TABLE t (id INT PRIMARY KEY, a JSON); INSERT INTO t VALUES (1, '[1]')",
		change: "UPDATE t SET a = '[2]'",
		want:   []string{"id=1 a=[1]", "id=1 a=[2]"},
	}, {
		name: "a JSON diff in a minimal image", servers: since8, session: partial + "; binlog_row_image='MINIMAL'", setup: documents,
		change: "UPDATE t SET b = JSON_SET(b, '$[0]', 5), c = '[6]', s = 1",
		want:   []string{"id=1", "c=[6] s=1"},
	}, {
		name: "a document with holes from an update in place", servers: mysqlOnly, setup: documents,
		change: "UPDATE t SET b = JSON_REMOVE(JSON_SET(b, '$[1]', 'x'), '$[0]')",
		want:   []string{whole, `id=1 a=[1] b=["x"] c=[3] s=0`},
	}}
	for _, c := range cases {
		if !d.has(c.servers) {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			d := d.with(t, c.session)
			d.run(t, "DROP TABLE IF EXISTS t; "+c.setup)
			layout, events := d.load(t, "t"), d.logged(t, c.change)
			checkLayoutOf(t, d, layout, events[0].Map, d.metadata(t) == fullMetadata)
			got := describeRows(t, readRows(t, layout, events))
			if !slices.Equal(got, c.want) {
				t.Errorf("the images are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(c.want, "\n"))
			}
		})
	}
}

func TestUnreadableColumnIsSteppedOver(t *testing.T) {
	s := readSample(t, "8.4")
	s.Layout.Columns[0].Type, s.Layout.Columns[2].Charset = "hugeint", "klingon"
	row := readRows(t, s.Layout, []event{s.event})[0]
	for i, want := range []string{"the type hugeint is not supported", "7", "the character set klingon is not supported", "urgent,booked"} {
		if got := imageForms(row, i).text; !strings.Contains(got, want) {
			t.Errorf("column %d is %q, want %q", i, got, want)
		}
	}
}

// A document keeps the SQL type of a value that JSON has no type for.
func TestDocumentsWithSQLValues(t *testing.T) {
	t.Parallel()
	d := sharedDatabase(t)
	d.run(t, `CREATE TABLE t (j JSON);
		CREATE TABLE s (a BINARY(2), b VARBINARY(2), c BLOB, d BIT(9), e YEAR, f TIMESTAMP(3), g DECIMAL(9,2) ZEROFILL, h POINT);
		INSERT INTO s VALUES ('a', 'b', 'c', 300, 2026, '2026-03-01 15:30:00.5', 1.5, POINT(1, 2));
		SET @bytes = _binary 'a"b'; PREPARE add_bytes FROM 'INSERT INTO t VALUES (JSON_ARRAY(?, CAST(? AS BINARY)))'`)
	events := d.logged(t, `INSERT INTO t SELECT JSON_ARRAY(a, b, c, d, e, f, g, h) FROM s;
		INSERT INTO t VALUES (JSON_ARRAY(@bytes, UNHEX('61'), (SELECT b FROM s), b'101'));
		INSERT INTO t SELECT JSON_ARRAYAGG(b) FROM s;
		EXECUTE add_bytes USING @bytes, @bytes`)
	var want []string
	for _, row := range d.query(t, "SELECT j FROM t") {
		want = append(want, "j="+documentTokens.ReplaceAllStringFunc(string(row[0]), evenToken))
	}
	if got := describeRows(t, readRows(t, d.load(t, "t"), events)); !slices.Equal(got, want) {
		t.Errorf("the images are\n%s\nbut the server prints\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestZeroRowHasNoValues(t *testing.T) {
	var row Row
	for _, i := range []int{-1, 0} {
		if row.Has(i) || row.IsNull(i) || row.Layout() != nil {
			t.Errorf("the zero Row has a layout, or a value at %d", i)
		}
		_, err := row.AppendJSON(nil, i)
		wantError(t, err, "the row has 0 columns")
	}
}
