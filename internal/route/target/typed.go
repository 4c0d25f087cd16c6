package target

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// A document keeps the SQL type of what was put in it, and no expression has some of those types: only a
// column does. MySQL 8 has such columns in JSON_TABLE, and on MySQL 5.7 they take a table.

// ValuesTable is made in the schema of a copy on MySQL 5.7 when a document needs it. It has rows only within a transaction.
const ValuesTable = "binlane_values"

// longestStashed is the length of the longest BINARY that the table has a column for.
const longestStashed = 64

// The servers' numbers for the types of opaque values.
const (
	opaqueYear, opaqueVarbinary, opaqueBit = 13, 15, 16
	opaqueExpression, opaqueBinary         = 253, 254
)

var blobTypes = map[int]string{249: "TINYBLOB", 250: "MEDIUMBLOB", 251: "LONGBLOB", 252: "BLOB"}

// opaqueOf returns false if the server has no way to make the value.
func (d *documentWriter) opaqueOf(sqlType int, data []byte) bool {
	const mostBitBytes, longestBinary = 8, 255
	old, bits := d.dialect == dbserver.MySQL57, "X'"+hex.EncodeToString(data)+"'"
	switch {
	case sqlType == opaqueVarbinary:
		d.add("_binary ", bits)
	case blobTypes[sqlType] != "":
		d.typed(blobTypes[sqlType], "_binary "+bits)
	case sqlType == opaqueBinary && (len(data) <= longestStashed || !old && len(data) <= longestBinary):
		d.typed(binaryType(len(data)), "_binary "+bits)
	case sqlType == opaqueBit && old:
		d.add(bits)
	case sqlType == opaqueBit && len(data) > 0 && len(data) <= mostBitBytes:
		d.typed("BIT("+strconv.Itoa(8*len(data))+")", "CAST("+bits+" AS UNSIGNED)")
	case sqlType == opaqueExpression && old:
		d.add("CAST(", bits, " AS BINARY)")
	case sqlType == opaqueYear && old:
		d.typed("YEAR", string(appendText(nil, string(data))))
	default:
		return false
	}
	return true
}

func binaryType(length int) string { return "BINARY(" + strconv.Itoa(length) + ")" }

// typed writes a value as a column of that type has it.
func (d *documentWriter) typed(sqlType, value string) {
	if d.dialect == dbserver.MySQL57 {
		d.add(d.stash.put(sqlType, value))
		return
	}
	d.add("(SELECT CAST(v AS JSON) FROM JSON_TABLE(JSON_ARRAY(", value, "), '$[0]' COLUMNS (v ", sqlType, " PATH '$' ERROR ON ERROR)) AS t)")
}

// stash has the values that some statements read from the table of values.
type stash struct {
	// table is SQL, and so is owner, which sets these rows apart from another transaction's.
	table, owner string
	// rows are by their column.
	rows  map[string][]string
	count int
}

func newStash(schema string) *stash {
	return &stash{table: column.QuoteName(schema) + "." + ValuesTable, owner: "'" + rand.Text() + "'", rows: map[string][]string{}}
}

// valuesDefinition names each column after its type.
func valuesDefinition() string {
	types := append(slices.Sorted(maps.Values(blobTypes)), "TIMESTAMP(6)", "YEAR")
	for length := range longestStashed + 1 {
		types = append(types, binaryType(length))
	}
	definition := " (owner VARBINARY(32) NOT NULL, n INT NOT NULL"
	for _, sqlType := range types {
		definition += ", " + column.QuoteName(sqlType) + " " + sqlType + " NULL"
	}
	return definition + ", PRIMARY KEY (owner, n)) ENGINE=InnoDB"
}

// put returns the expression that reads the value back.
func (s *stash) put(sqlType, value string) string {
	name := column.QuoteName(sqlType)
	s.count++
	s.rows[name] = append(s.rows[name], fmt.Sprintf("(%s,%d,%s)", s.owner, s.count, value))
	return fmt.Sprintf("(SELECT CAST(%s AS JSON) FROM %s WHERE owner = %s AND n = %d)", name, s.table, s.owner, s.count)
}

// during has the values in the table while work runs.
func (s *stash) during(ctx context.Context, tx *copyTx, work func() error) error {
	if s.count == 0 {
		return work()
	}
	err := s.fill(ctx, tx)
	if err == nil {
		if err := work(); err != nil {
			return err
		}
		err = tx.Exec(ctx, "DELETE FROM "+s.table+" WHERE owner = "+s.owner)
	}
	if mysqlerr.Is(err, mysqlerr.TableDenied) { // the error is left out of the chain, where it would pass for the copy's
		return fmt.Errorf("a document has a value that MySQL 5.7 takes only from a table: run GRANT CREATE, SELECT, INSERT, DELETE ON %s for the account", s.table)
	}
	return err
}

func (s *stash) fill(ctx context.Context, tx *copyTx) error {
	if err := ensureTable(ctx, tx.copy.db, s.table, valuesDefinition()); err != nil {
		return err
	}
	for name, rows := range s.rows {
		if err := tx.Exec(ctx, "INSERT INTO "+s.table+" (owner, n, "+name+") VALUES "+strings.Join(rows, ",")); err != nil {
			return err
		}
	}
	return nil
}
