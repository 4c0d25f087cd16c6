package target

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route/feed"
)

const (
	copyRecords = 1000
	// copyCalls let one transaction be prepared while another is written and a third commits.
	copyCalls = 3
	// copyBytes is the size at which a statement ends. MySQL 5.7 allows 4 MB by default.
	copyBytes   = 1 << 20
	copyTimeout = time.Minute
	dsnKey      = "the target's dsn"
)

// aboutTheRow are the errors of one row whose SQLSTATE does not say so: it is too large for
// a page or a packet, no partition takes it, it has another SRID, or bytes that this server does not allow.
var aboutTheRow = []uint16{mysqlerr.RowTooLarge, mysqlerr.PacketTooLarge, mysqlerr.NoPartition, mysqlerr.WrongSRID, mysqlerr.InvalidText}

var errCollision = errors.New("a row collides with another on a unique key")

// MySQL describes a table that is kept as a copy of the feed's.
type MySQL struct {
	DSN   *mysql.Config
	Table cdc.Table
	Feed  feed.Config
	// Namesake means that the feed's table, or that of the transfers, has this name on the source.
	Namesake bool
}

// tableCopy writes each row together with its version, so the order in which records come does not matter.
type tableCopy struct {
	MySQL
	db       *sql.DB
	table    *table.Table
	versions versions
	origin   *OriginReader
	original *original

	// turn is shared by the transactions, unless they could deadlock.
	turn sync.RWMutex
	// shape is nil until the table of versions is known to be there.
	shape atomic.Pointer[copyShape]
	// relaxed means that a connection may have been left with the lenient SQL mode.
	relaxed atomic.Bool
}

// copyTx is a transaction on the copy, with the shape that holds until it ends.
type copyTx struct {
	*table.Tx
	*copyShape
	copy *tableCopy
}

func newCopy(config MySQL, owner string, origin *OriginReader) (*tableCopy, error) {
	db, err := connect.Copy(dsnKey, config.DSN)
	return &tableCopy{MySQL: config, db: db, table: table.New(db, config.Table.Schema, config.Table.Name), versions: newVersions(config.Table, owner), origin: origin}, err
}

func (c *tableCopy) manner() manner { return manner{calls: copyCalls, records: copyRecords} }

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
		err = c.write(ctx, func(ctx context.Context, tx *copyTx) error {
			changes, err := tx.changesOf(ctx, records)
			if err != nil {
				return err
			}
			return tx.apply(ctx, changes)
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

// write runs work in one transaction, and perhaps again in another.
func (c *tableCopy) write(ctx context.Context, work func(context.Context, *copyTx) error) error {
	shape := c.shape.Load()
	alone := shape == nil || shape.collides
	for {
		err := c.attempt(ctx, alone, work)
		if !errors.Is(err, errStale) && (alone || !mysqlerr.Is(err, mysqlerr.Deadlock)) {
			return c.explain(err)
		}
		alone = true
	}
}

func (c *tableCopy) attempt(ctx context.Context, alone bool, work func(context.Context, *copyTx) error) error {
	turn := c.turn.RLocker()
	if alone {
		turn = &c.turn
	}
	turn.Lock()
	defer turn.Unlock()
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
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
func (tx *copyTx) apply(ctx context.Context, changes []*change) error {
	err := tx.identify(ctx, changes)
	if err == nil {
		changes, err = tx.copy.versions.advance(ctx, tx, changes)
	}
	if err == nil {
		err = tx.delete(ctx, changes) // first, since that may free a unique value
	}
	if err != nil {
		return err
	}
	return tx.put(ctx, changes)
}

func (c *tableCopy) begin(ctx context.Context) (*copyTx, error) {
	shape := c.shape.Load()
	if shape == nil {
		if err := ensureTable(ctx, c.db, c.versions.name, versionsDefinition); err != nil {
			return nil, err
		}
	}
	origin, err := c.origin.recent(ctx)
	if err != nil {
		return nil, err
	}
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
	if err == nil && c.relaxed.Load() {
		err = tx.Exec(ctx, strictMode)
	}
	if err == nil && (shape == nil || shape.Layout != tx.Layout || shape.origin != origin) {
		shape, err = survey(ctx, tx, c.Table, origin)
		c.shape.Store(shape)
	}
	if err != nil {
		tx.Release()
		return nil, err
	}
	return &copyTx{tx, shape, c}, nil
}

// explain tells a record's fault from the table's.
func (c *tableCopy) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case collided(err):
		return refusal{fmt.Errorf("%w of %s: if that lasts, sweep the feed, or drop the key there", errCollision, c.Table)}
	case isRefusal(err), mysqlerr.AboutTheRow(err), mysqlerr.Is(err, aboutTheRow...), errors.Is(err, mysql.ErrPktTooLarge):
		return refusal{fmt.Errorf("%s refuses a row: %w", c.Table, err)}
	case mysqlerr.Is(err, mysqlerr.TableDenied):
		err = fmt.Errorf("the account lacks a right: run GRANT SELECT, INSERT, UPDATE, DELETE ON %s and GRANT CREATE, SELECT, INSERT, UPDATE ON %s for it (%w)",
			c.table.Quoted(), c.versions.name, err)
	}
	c.shape.Store(nil)
	return fmt.Errorf("cannot write to %s: %w", c.Table, connect.ExplainMySQL(dsnKey, c.DSN, err))
}

func collided(err error) bool { return mysqlerr.Is(err, mysqlerr.Overflow, mysqlerr.Duplicate) }
