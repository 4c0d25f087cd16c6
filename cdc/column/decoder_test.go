package column

import (
	"testing"
)

// TestNewDecoderRefusesAnotherLayout logs a row under one definition, and reads it with another's layout.
func TestNewDecoderRefusesAnotherLayout(t *testing.T) {
	forEachServer(t, testNewDecoderRefusesAnotherLayout)
}

func testNewDecoderRefusesAnotherLayout(t *testing.T, d *database) {
	cases := []struct {
		logged, loaded, want string
		// needs is the least metadata that shows the difference.
		needs metadata
	}{
		{"a INT, b INT", "a INT", "the binlog has 2 columns, but the layout has 1", noMetadata},
		{"a INT", "a BIGINT", "column `a`: the binlog has INT, but the layout has BIGINT", noMetadata},
		{"a INT", "a INT NOT NULL", "has NULL, but the layout has NOT NULL", noMetadata},
		{"y YEAR, a INT UNSIGNED", "y YEAR, a INT", "has UNSIGNED, but the layout has SIGNED", minimalMetadata},
		{"a DECIMAL(10,2)", "a DECIMAL(10,3)", "has DECIMAL(10,2), but the layout has DECIMAL(10,3)", noMetadata},
		{"a BIT(9)", "a BIT(10)", "has BIT(9), but the layout has BIT(10)", noMetadata},
		{"a DATETIME(3)", "a DATETIME(4)", "has DATETIME(3), but the layout has DATETIME(4)", noMetadata},
		{"a DATETIME", "a TIMESTAMP", "has DATETIME(0), but the layout has TIMESTAMP(0)", noMetadata},
		{"a BINARY(4)", "a BINARY(5)", "of 4 bytes, but the layout has CHAR or BINARY of 5 bytes", noMetadata},
		{"a CHAR(1)", "a CHAR(65)", "of 4 bytes, but the layout has CHAR or BINARY of 260 bytes", noMetadata},
		{"a TEXT", "a LONGTEXT", "has TEXT or BLOB, but the layout has LONGTEXT or LONGBLOB", noMetadata},
		{"a TEXT", "a BLOB", "but the layout has collation 63 (binary)", minimalMetadata},
		{"a TEXT, b TEXT, c TEXT, d TEXT CHARSET latin1", "a TEXT, b TEXT, c TEXT, d TEXT CHARSET cp1251", "`d`: the binlog has collation 8,", minimalMetadata},
		{"a ENUM('x')", "a SET('x')", "has a 1-byte ENUM, but the layout has a 1-byte SET", noMetadata},
		{"a INT, b INT", "b INT, a INT", "has the name `a`, but the layout has `b`", fullMetadata},
		{"a ENUM('x', 'y')", "a ENUM('y', 'x')", `has "x" as label 1, but the layout has "y"`, fullMetadata},
		{"a SET('x', 'y')", "a SET('x')", "has 2 labels, but the layout has 1", fullMetadata},
		{"a ENUM('x') CHARSET latin1", "a ENUM('x') CHARSET euckr", "has collation 8,", fullMetadata},
		{"a INT DEFAULT 0, b INT DEFAULT 0, PRIMARY KEY (a, b)", "a INT, b INT, PRIMARY KEY (b, a)", "primary key [`a` `b`], but the layout has [`b` `a`]", fullMetadata},
	}
	logs := d.metadata(t)
	for _, c := range cases {
		t.Run(c.logged+" as "+c.loaded, func(t *testing.T) {
			d.run(t, "DROP TABLE IF EXISTS t, u; CREATE TABLE t ("+c.logged+"); CREATE TABLE u ("+c.loaded+")")
			tableMap := d.logged(t, "INSERT INTO t VALUES ()")[0].Map
			_, err := NewDecoder(d.load(t, "t"), tableMap)
			must(t, err)
			_, err = NewDecoder(d.load(t, "u"), tableMap)
			if logs < c.needs {
				must(t, err)
			} else {
				wantError(t, err, c.want)
			}
		})
	}
}

func TestReadRefusesEveryTruncation(t *testing.T) {
	for _, s := range readSamples(t) {
		decoder, row := s.decoder(t), &Row{}
		for size := range len(s.Data) {
			_, err := decoder.Read(row, s.Data, s.Images[0])
			must(t, err)
			if _, err := decoder.Read(row, s.Data[:size], s.Images[0]); err == nil || row.Has(0) {
				t.Fatalf("with %d of %d bytes, the error is %v and Has is %t", size, len(s.Data), err, row.Has(0))
			}
		}
	}
}

func TestReadRefusesAValueLongerThanItsColumn(t *testing.T) {
	layout := &Layout{Columns: []Column{{Name: "a", Type: "varbinary", Length: 2, Bytes: 2}}}
	decoder, err := NewDecoder(layout, TableMap{Types: []byte{byte(logVarchar)}, Meta: []uint16{2}, Nullable: []byte{0}})
	must(t, err)
	_, err = decoder.Read(&Row{}, []byte("\x00\x02ab"), Image{Present: []byte{1}})
	must(t, err)
	_, err = decoder.Read(&Row{}, []byte("\x00\x03abc"), Image{Present: []byte{1}})
	wantError(t, err, "does not fit the column's type")
}

func TestReadingDoesNotAllocate(t *testing.T) {
	read := readSample(t, "8.4").reader(t)
	if allocations := testing.AllocsPerRun(100, read); allocations != 0 {
		t.Errorf("a row takes %v allocations", allocations)
	}
}

// BenchmarkDecoder reads one image of a table with every kind of column, and appends each value's JSON.
func BenchmarkDecoder(b *testing.B) {
	s := readSample(b, "8.4")
	read := s.reader(b)
	b.SetBytes(int64(len(s.Data)))
	b.ReportAllocs()
	for b.Loop() {
		read()
	}
}
