package target

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/table"
)

const (
	copyRecords = 1000
	// copyBytes of records make statements that fit the 4 MB which MySQL 5.7 allows by default.
	copyBytes   = 1 << 20
	copyTimeout = time.Minute
	dsnKey      = "the target's dsn"
)

// aboutTheRow are the errors of one row whose SQLSTATE does not say so: it is too large for
// a page or a packet, no partition takes it, or it has another SRID.
var aboutTheRow = []uint16{mysqlerr.RowTooLarge, mysqlerr.PacketTooLarge, mysqlerr.NoPartition, mysqlerr.WrongSRID}

var errCollision = errors.New("a row collides with another on a unique key")

// MySQL describes a table that is kept as a copy of the feed's.
type MySQL struct {
	DSN   *mysql.Config
	Table cdc.Table
	// Namesake means that the feed's table, or that of the transfers, has this name on the source.
	Namesake bool
}

// tableCopy writes each row together with its version, so the order in which records come does not matter.
type tableCopy struct {
	MySQL
	db       *sql.DB
	table    *table.Table
	versions versions
	original *original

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

func (c *tableCopy) deliver(ctx context.Context, records []*record) { _ = c.halve(ctx, records, nil) }

// halve divides the records until they fit a statement, and those that the table refuses stand alone.
// trouble is a failure of the table itself, after which the rest is not tried.
func (c *tableCopy) halve(ctx context.Context, records []*record, trouble error) error {
	var size int
	for _, r := range records {
		size += r.size()
	}
	half, err := len(records)/2, trouble
	divide := err == nil && half > 0 && size > copyBytes
	if err == nil && !divide {
		err = c.write(ctx, func(ctx context.Context, tx *table.Tx) error {
			changes, err := c.shape.changesOf(records)
			if err != nil {
				return err
			}
			return c.apply(ctx, tx, changes)
		})
		divide = half > 0 && isRefusal(err)
	}
	if divide {
		return c.halve(ctx, records[half:], c.halve(ctx, records[:half], nil))
	}
	for _, r := range records {
		r.err = err
	}
	if isRefusal(err) {
		return nil
	}
	return err
}

// write runs work in one transaction, during which c.shape is the table's.
func (c *tableCopy) write(ctx context.Context, work func(context.Context, *table.Tx) error) (err error) {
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
	if err := work(ctx, tx); err != nil {
		return err
	}
	return tx.Commit()
}

// apply makes those of the changes that are not older than the rows.
func (c *tableCopy) apply(ctx context.Context, tx *table.Tx, changes []*change) error {
	err := c.shape.identify(ctx, tx, changes)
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
	return err
}

func (c *tableCopy) begin(ctx context.Context) (*table.Tx, error) {
	tx, err := c.table.Begin(ctx, sql.LevelDefault)
	if err != nil {
		return nil, err
	}
	// A privileged account could write to a demoted server, and that would be forgotten.
	err = dbserver.Primary(ctx, tx.Tx)
	if errors.Is(err, dbserver.ErrReadOnly) {
		err = errors.New("its server is read-only: wait for the failover to end, or point " + dsnKey + " at the primary")
	}
	if err == nil {
		err = c.original.refuse(ctx, tx)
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
			pads, err := table.Pads(ctx, tx, key)
			if err := errors.Join(key.Check(), err); err != nil {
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
	switch {
	case err == nil:
		return nil
	case mysqlerr.Is(err, mysqlerr.Overflow, mysqlerr.Duplicate):
		return refusal{fmt.Errorf("%w of %s: if that lasts, sweep the feed, or drop the key there", errCollision, c.Table)}
	case isRefusal(err), mysqlerr.AboutTheRow(err), mysqlerr.Is(err, aboutTheRow...), errors.Is(err, mysql.ErrPktTooLarge):
		return refusal{fmt.Errorf("%s refuses a row: %w", c.Table, err)}
	case mysqlerr.Is(err, mysqlerr.TableDenied):
		err = fmt.Errorf("the account lacks a right: run GRANT SELECT, INSERT, UPDATE, DELETE ON %s and GRANT CREATE, SELECT, INSERT, UPDATE ON %s for it (%w)",
			c.table.Quoted(), c.versions.name, err)
	}
	c.shape = nil
	return fmt.Errorf("cannot write to %s: %w", c.Table, connect.ExplainMySQL(dsnKey, c.DSN, err))
}
