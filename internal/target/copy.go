package target

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/connect"
	"github.com/binlane/binlane/internal/source"
	"github.com/binlane/binlane/internal/table"
)

const (
	copyRecords = 1000
	copyTimeout = time.Minute
	dsnKey      = "the target's dsn"

	errorNull, errorPacket = 1048, 1153
)

// MySQL describes a table that is kept as a copy of the feed's.
type MySQL struct {
	DSN   *mysql.Config
	Table cdc.Table
}

// tableCopy writes each row together with its version, so the order in which records come does not matter.
type tableCopy struct {
	MySQL
	db       *sql.DB
	table    *table.Table
	versions versions

	mu sync.Mutex // for one transaction at a time
	// shape is nil until the table of versions is known to be there.
	shape *copyShape
}

// copyShape is the table in one layout.
type copyShape struct {
	*column.Layout
	// generated has the indexes of the columns that cannot be written.
	generated []int
	// pads has the key's text columns that ignore spaces at the end.
	pads map[int]bool
}

func newCopy(config MySQL, owner string) (*tableCopy, error) {
	db, err := connect.Copy(dsnKey, config.DSN)
	return &tableCopy{MySQL: config, db: db, table: table.New(db, config.Table.Schema, config.Table.Name), versions: newVersions(config.Table, owner)}, err
}

func (c *tableCopy) manner() manner { return manner{calls: 1, records: copyRecords} }

func (c *tableCopy) close() { _ = c.db.Close() }

// deliver halves the records until those that the table refuses stand alone.
func (c *tableCopy) deliver(ctx context.Context, records []*record) {
	err := c.write(ctx, func(s *copyShape) ([]*change, error) { return s.changesOf(records) })
	if half := len(records) / 2; half > 0 && isRefusal(err) {
		c.deliver(ctx, records[:half])
		c.deliver(ctx, records[half:])
		return
	}
	for _, r := range records {
		r.err = err
	}
}

// write makes those of some changes that are not older than the rows, in one transaction.
func (c *tableCopy) write(ctx context.Context, changesIn func(*copyShape) ([]*change, error)) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	defer func() { err = c.explain(err) }()
	if c.shape == nil {
		if err := c.versions.ensure(ctx, c.db); err != nil {
			return err
		}
	}
	tx, err := c.begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Release()
	changes, err := changesIn(c.shape)
	if err == nil {
		err = c.shape.identify(ctx, tx, changes)
	}
	if err == nil {
		changes, err = c.versions.advance(ctx, tx, changes)
	}
	if err != nil {
		return err
	}
	statements, err := c.shape.statements(c.table, changes)
	for i := 0; i < len(statements) && err == nil; i++ {
		err = tx.Exec(ctx, statements[i])
	}
	if err != nil {
		return err
	}
	return tx.Commit()
}

func (c *tableCopy) begin(ctx context.Context) (*table.Tx, error) {
	tx, err := c.table.Begin(ctx, sql.LevelDefault)
	if err != nil {
		return nil, err
	}
	// A privileged account could write to a demoted server, and that would be forgotten.
	if err = source.Primary(ctx, tx.Tx); errors.Is(err, source.ErrReadOnly) {
		err = errors.New("its server is read-only: wait for the failover to end, or point " + dsnKey + " at the primary")
	}
	if err == nil && (c.shape == nil || c.shape.Layout != tx.Layout) {
		c.shape, err = c.survey(ctx, tx)
	}
	if err != nil {
		tx.Release()
	}
	return tx, err
}

func (c *tableCopy) survey(ctx context.Context, tx *table.Tx) (*copyShape, error) {
	if len(tx.Layout.Key) == 0 {
		return nil, errors.New("it has no primary key: add one")
	}
	s := &copyShape{Layout: tx.Layout, pads: map[int]bool{}}
	for _, i := range s.Key {
		if key := &s.Columns[i]; key.Kind() == column.KindText {
			var pads bool
			text := func(text string) string {
				return "CONVERT(" + table.Text(text) + " USING " + key.Charset + ") COLLATE " + column.QuoteName(key.Collation)
			}
			if err := errors.Join(key.Check(), tx.QueryRowContext(ctx, "SELECT "+text("")+" = "+text(" ")).Scan(&pads)); err != nil {
				return nil, err
			}
			s.pads[i] = pads
		}
	}
	rows, err := tx.QueryContext(ctx, "SELECT COLUMN_NAME FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND GENERATION_EXPRESSION <> ''",
		c.Table.Schema, c.Table.Name)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var name string
		if err := rows.Scan(&name); err != nil {
			return nil, err
		}
		if i, found := s.Find(name); found {
			s.generated = append(s.generated, i)
		}
	}
	return s, rows.Err()
}

// explain tells a record's fault from the table's.
func (c *tableCopy) explain(err error) error {
	answer, answered := errors.AsType[*mysql.MySQLError](err)
	keyNulled := answered && answer.Number == errorNull && c.shape != nil &&
		slices.ContainsFunc(c.shape.Key, func(i int) bool { return strings.Contains(answer.Message, "'"+c.shape.Columns[i].Name+"'") })
	switch {
	case err == nil:
		return nil
	case keyNulled, connect.Refused(err, connect.ErrorDuplicate):
		return refusal{fmt.Errorf("a row collides with another on a unique key of %s: if that lasts, drop the key there", c.Table)}
	case isRefusal(err), answered && source.AboutTheRow(answer), connect.Refused(err, errorPacket), errors.Is(err, mysql.ErrPktTooLarge):
		return refusal{fmt.Errorf("%s refuses a row: %w", c.Table, err)}
	}
	c.shape = nil
	return fmt.Errorf("cannot write to %s: %w", c.Table, connect.ExplainMySQL(dsnKey, c.DSN, err))
}
