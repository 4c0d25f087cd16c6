package column

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// ErrNoTable means that a table is missing, or that the account may not read all of its columns.
// MySQL does not always tell the two apart.
var ErrNoTable = errors.New("no such table, or this account may not read all of it")

// The server's error numbers.
const (
	errSchemaDenied    = 1044
	errUnknownSchema   = 1049
	errUnknownColumn   = 1054
	errTableDenied     = 1142
	errColumnDenied    = 1143
	errUnknownTable    = 1146
	errUnknownVariable = 1193
	errReadOnlyServer  = 1290
	errUnsafeForGTIDs  = 1787
	errReadOnlySession = 1792
)

// allRows ends a query whose result sql_select_limit must not cut short.
const allRows = " LIMIT 2147483647"

// Load reads a table's present layout. It needs SELECT on the whole table, waits for DDL that holds
// the table's lock, and leaves no setting changed on db's connections.
//
// The hidden columns behind functional indexes are left out, as the binlog leaves them out. If an
// ENUM or SET label shows as '?' in information_schema, Load reads it through a temporary table, and
// sets [Column.LabelsInexact] if the account may not create one. A view is refused, and so is a
// system-versioned table.
func Load(ctx context.Context, db *sql.DB, schema, table string) (*Layout, error) {
	l := loader{schema: schema, table: table, name: QuoteName(schema) + "." + QuoteName(table)}
	layout, err := l.load(ctx, db)
	if errors.Is(err, ErrNoTable) {
		return nil, fmt.Errorf("table %s: %w; check the name, or GRANT SELECT ON %s", l.name, err, l.name)
	}
	if err != nil {
		return nil, fmt.Errorf("read the layout of %s: %w", l.name, err)
	}
	return layout, nil
}

// loader is one call of Load. Its queries cast what they select to BINARY, so that the session's
// result character set does not apply.
type loader struct {
	schema, table string
	name          string // quoted and qualified
	engine        string
	tx            *sql.Tx
	unlocked      bool // the transaction was ended early, and keeps DDL out no more
	dirty         bool // the session was changed, and must not return to the pool
}

func (l *loader) load(ctx context.Context, db *sql.DB) (*Layout, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		if l.dirty {
			_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // makes database/sql discard it
		}
		_ = conn.Close() // fails only if it is closed already
	}()
	if l.tx, err = conn.BeginTx(ctx, nil); err != nil {
		return nil, err
	}
	defer func() { _ = l.tx.Rollback() }() // there is nothing to undo

	if err := l.lockTable(ctx); err != nil {
		return nil, err
	}
	if err := l.showGeneratedKey(ctx); err != nil {
		return nil, err
	}
	layout := &Layout{}
	if layout.Columns, err = l.columns(ctx); err != nil {
		return nil, err
	}
	if layout.Key, err = l.key(ctx, layout); err != nil {
		return nil, err
	}
	if layout.HashedKeys, err = l.hashedKeys(ctx); err != nil {
		return nil, err
	}
	for i := range layout.Columns {
		if err := l.numberCollation(ctx, &layout.Columns[i]); err != nil {
			return nil, err
		}
	}
	return layout, l.spellAllLabels(ctx, layout.Columns)
}

// lockTable keeps DDL out until the transaction ends, so that the queries that follow see one
// definition. It also proves that information_schema hides no column for lack of a privilege.
func (l *loader) lockTable(ctx context.Context) error {
	if err := l.probe(ctx, "SELECT * FROM "+l.name+" LIMIT 0"); err != nil {
		return err
	}
	var tableType string
	err := l.tx.QueryRowContext(ctx, `
		SELECT CAST(TABLE_TYPE AS BINARY), CAST(COALESCE(ENGINE, 'none') AS BINARY) FROM information_schema.TABLES
		WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?`, l.schema, l.table).Scan(&tableType, &l.engine)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return ErrNoTable
	case err != nil:
		return err
	case tableType == "SYSTEM VERSIONED":
		return fmt.Errorf("it is system-versioned, and the binlog shows each row of its history as a new row; "+
			"save the history if it is needed, and run ALTER TABLE %s DROP SYSTEM VERSIONING", l.name)
	case strings.HasSuffix(tableType, "VIEW"):
		return errors.New("it is a view, and the binlog holds only the rows of base tables; name the table behind it")
	}
	// Grants on single columns can satisfy the star, which leaves invisible columns out, but not this.
	return l.probe(ctx, "SHOW CREATE TABLE "+l.name)
}

// probe runs a statement only to learn whether the table is there and the account may read it.
func (l *loader) probe(ctx context.Context, statement string) error {
	_, err := l.tx.ExecContext(ctx, statement)
	if isServerError(err, errSchemaDenied, errUnknownSchema, errTableDenied, errColumnDenied, errUnknownTable) {
		return ErrNoTable
	}
	return err
}

func (l *loader) showGeneratedKey(ctx context.Context) error {
	const variable = "@@SESSION.show_gipk_in_create_table_and_information_schema"
	var shown bool
	err := l.tx.QueryRowContext(ctx, "SELECT CAST("+variable+" + 0 AS BINARY)").Scan(&shown)
	if isServerError(err, errUnknownVariable) {
		return nil
	}
	if err != nil || shown {
		return err
	}
	l.dirty = true
	_, err = l.tx.ExecContext(ctx, "SET "+variable+" = ON")
	return err
}

func (l *loader) columns(ctx context.Context) ([]Column, error) {
	rows, err := l.tx.QueryContext(ctx, `
		SELECT CAST(c.ORDINAL_POSITION AS BINARY), CAST(c.COLUMN_NAME AS BINARY), CAST(c.DATA_TYPE AS BINARY),
			CAST(c.COLUMN_TYPE AS BINARY), CAST(c.IS_NULLABLE AS BINARY),
			CAST(COALESCE(c.CHARACTER_MAXIMUM_LENGTH, c.NUMERIC_PRECISION, 0) AS BINARY),
			CAST(COALESCE(c.CHARACTER_OCTET_LENGTH, 0) AS BINARY),
			CAST(COALESCE(c.DATETIME_PRECISION, c.NUMERIC_SCALE, 0) AS BINARY),
			CAST(COALESCE(c.CHARACTER_SET_NAME, 'binary') AS BINARY), CAST(COALESCE(c.COLLATION_NAME, 'binary') AS BINARY),
			CAST(COALESCE(o.ID, 0) AS BINARY)
		FROM information_schema.COLUMNS c
		LEFT JOIN information_schema.COLLATIONS o ON o.COLLATION_NAME = COALESCE(c.COLLATION_NAME, 'binary')
		WHERE c.TABLE_SCHEMA = ? AND c.TABLE_NAME = ?
		ORDER BY c.ORDINAL_POSITION`+allRows, l.schema, l.table)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }() // rows.Err reports the same failure

	var columns []Column
	for rows.Next() {
		var r columnRow
		if err := rows.Scan(&r.ordinal, &r.name, &r.dataType, &r.definition, &r.nullable,
			&r.length, &r.bytes, &r.scale, &r.charset, &r.collation, &r.collationID); err != nil {
			return nil, err
		}
		if r.ordinal != len(columns)+1 {
			return nil, fmt.Errorf("information_schema hides column %d; GRANT SELECT on the whole table", len(columns)+1)
		}
		c, err := r.column()
		if err != nil {
			return nil, err
		}
		columns = append(columns, c)
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	if len(columns) == 0 {
		return nil, ErrNoTable
	}
	return columns, nil
}

// numberCollation finds the number of a collation that MariaDB shares among character sets, and so
// lists without one.
func (l *loader) numberCollation(ctx context.Context, c *Column) error {
	if c.Collation == "" || c.CollationID != 0 {
		return nil
	}
	err := l.tx.QueryRowContext(ctx, `
		SELECT CAST(ID AS BINARY) FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY
		WHERE FULL_COLLATION_NAME = ?`, c.Collation).Scan(&c.CollationID)
	if errors.Is(err, sql.ErrNoRows) || isServerError(err, errUnknownColumn) {
		return nil
	}
	return err
}

// columnRow is a row of information_schema.COLUMNS.
type columnRow struct {
	name, dataType, definition, nullable, charset, collation string
	ordinal, scale, collationID                              int
	length, bytes                                            int64
}

// column keeps only what bears on values, so that a change of display width is no change of layout.
func (r *columnRow) column() (Column, error) {
	c := Column{Name: r.name, Type: strings.ToLower(r.dataType), Nullable: r.nullable == "YES"}
	t := dataTypes[c.Type]
	if t.kind.hasCharset() {
		c.Charset, c.Collation, c.CollationID = r.charset, r.collation, r.collationID
	}
	if t.kind.hasSign() {
		c.Unsigned, c.Zerofill = strings.Contains(r.definition, " unsigned"), strings.Contains(r.definition, " zerofill")
	}
	switch t.log {
	case logString, logVarchar:
		c.Length, c.Bytes = int(r.length), int(r.bytes)
	case logDecimal:
		c.Length, c.Scale = int(r.length), r.scale
	case logBit:
		c.Length = int(r.length)
	case logTimestamp, logDateTime, logTime:
		c.Scale = r.scale
	case logEnum, logSet:
		var ok bool
		if c.Labels, ok = parseLabels(r.definition); !ok {
			return c, c.errorf("cannot find the labels in its type %s", r.definition)
		}
	default:
	}
	return c, nil
}

func (l *loader) key(ctx context.Context, layout *Layout) ([]int, error) {
	names, err := l.strings(ctx, `
		SELECT CAST(COLUMN_NAME AS BINARY) FROM information_schema.STATISTICS
		WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND INDEX_NAME = 'PRIMARY'
		ORDER BY SEQ_IN_INDEX`, l.schema, l.table)
	if err != nil {
		return nil, err
	}
	var key []int
	for _, name := range names {
		i, ok := layout.Find(name)
		if !ok {
			return nil, fmt.Errorf("information_schema hides the key column %s; GRANT SELECT on the whole table", QuoteName(name))
		}
		key = append(key, i)
	}
	return key, nil
}

// hashedKeys counts the unique keys that MariaDB keeps as a hidden column, because they are too long or
// were asked for USING HASH. Two engines have hash indexes of their own.
func (l *loader) hashedKeys(ctx context.Context) (int, error) {
	if l.engine == "MEMORY" || l.engine == "ndbcluster" {
		return 0, nil
	}
	names, err := l.strings(ctx, `
		SELECT CAST(INDEX_NAME AS BINARY) FROM information_schema.STATISTICS
		WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND INDEX_TYPE = 'HASH' AND NON_UNIQUE = 0 AND SEQ_IN_INDEX = 1`, l.schema, l.table)
	return len(names), err
}

// strings runs a query for one column.
func (l *loader) strings(ctx context.Context, query string, args ...any) ([]string, error) {
	rows, err := l.tx.QueryContext(ctx, query+allRows, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }() // rows.Err reports the same failure

	var values []string
	for rows.Next() {
		var value string
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}

func isServerError(err error, numbers ...uint16) bool {
	serverErr, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, serverErr.Number)
}
