package feed

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/platform/spool"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route"
)

const undoneSortBytes = 8 << 20

// undone finds the rows that a restore has taken away: each is the last record of a key that the table lacks. Their deletes
// come before the snapshot, which thus brings back any row that a receiver takes for one of them, as by its collation.
//
// The search lies between two waits for the log's end. After the first, the topic has all that the log repeats
// from before the restore. After the second, each key that may have come since the table was read has had a record.
type undone struct {
	// changed has the keys of those records. It is guarded by reader.mu.
	changed spool.Index
	// rows is nil until the search has ended.
	rows *spool.Spool[undoneRow]
}

// undoneRow is as its last record had it.
type undoneRow struct{ Key, Fields, Exact []byte }

func newUndoneRow(key, last []byte) undoneRow {
	exact := strings.TrimSuffix(strings.TrimPrefix(gjson.GetBytes(last, "exact.after").Raw, "{"), "}")
	return undoneRow{key, []byte(gjson.GetBytes(last, "after").Raw), []byte(exact)}
}

// keyName is the same for a key whose column has become a BIGINT, or is none any more.
func keyName(key []byte) []byte { return fmt.Appendf(nil, "%q", textsOf(gjson.ParseBytes(key))) }

// note may be called on nil.
func (u *undone) note(key []byte) error {
	if u == nil {
		return nil
	}
	return u.changed.Put(keyName(key), spool.Numbers{})
}

// close may be called on nil.
func (u *undone) close() {
	if u == nil {
		return
	}
	u.changed.Reset()
	if u.rows != nil {
		u.rows.Close()
	}
}

// undo is called with mu held, at the end of each of the two waits.
func (r *reader) undo() error {
	u := r.undone
	if u == nil {
		if err := r.runner.Sync(r.ctx); err != nil { // so that each record is on the topic, or in changed
			return err
		}
		r.undone = &undone{}
		return nil
	}
	r.undone = nil
	defer u.close()
	return r.deleteUndone(u)
}

// findUndone reads the table's keys and the whole topic, while the feed goes on.
func (r *reader) findUndone(u *undone) error {
	var present spool.Index
	defer present.Reset()
	s, err := r.listKeys(&present)
	if err != nil {
		return err
	}
	names := slices.Sorted(slices.Values(s.key.names))
	absent := spool.Sorter{Limit: undoneSortBytes}
	defer absent.Reset()
	err = r.eachOwn(r.ctx, r.runner.Topic(), func(head Head, record topic.Record) error {
		if !slices.Equal(slices.Sorted(maps.Keys(textsOf(gjson.ParseBytes(record.Key)))), names) {
			return nil // nothing tells which row such a key stands for now
		}
		if _, found, err := present.Get(keyName(record.Key)); found || err != nil {
			return err
		}
		if head.Op == OpDelete {
			record.Value = nil
		}
		return absent.Add(slices.Concat(record.Key, []byte(head.Version)), record.Value)
	})
	if errors.Is(err, kafka.TopicAuthorizationFailed) { // of which noticeRestore has told
		err = nil
	}
	if err != nil {
		return err
	}
	u.rows, err = lastRows(&absent)
	return err
}

// listKeys adds the key of each of the table's rows, and returns the table's shape.
func (r *reader) listKeys(present *spool.Index) (*shape, error) {
	if err := route.Briefly(r.ctx, r.checkScannable); err != nil {
		return nil, err
	}
	scan, err := r.table.Scan(r.ctx)
	if err != nil {
		return nil, err
	}
	defer scan.Close()
	asked := request{scan: scan, limit: table.FirstPageRows}
	for {
		var l look
		err := route.Briefly(r.ctx, func(ctx context.Context) (err error) {
			l, err = r.readRows(ctx, asked, sql.LevelDefault)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, row := range l.rows.Rows {
			key, _ := l.shape.key.append(nil, l.rows.Unpack(row)) // no record has a key with a flaw
			if err := present.Put(keyName(key), spool.Numbers{}); err != nil {
				return nil, err
			}
		}
		if l.rows.Next == nil {
			return l.shape, nil
		}
		asked.cursor, asked.limit = l.rows.Next, max(table.FirstPageRows, table.NextPageRows(len(l.rows.Rows), l.rows.Bytes))
	}
}

// lastRows takes records by their keys and versions, and returns the row of each key's last, unless that has no value.
func lastRows(records *spool.Sorter) (*spool.Spool[undoneRow], error) {
	if err := records.Sort(); err != nil {
		return nil, err
	}
	rows, err := spool.New[undoneRow]()
	if err != nil {
		return nil, err
	}
	var lastKey, lastValue []byte
	for {
		key, value, err := records.Next()
		ended := errors.Is(err, io.EOF)
		if ended {
			err = nil
		}
		key = key[:max(0, len(key)-versionLength)]
		if err == nil && len(lastValue) > 0 && !bytes.Equal(key, lastKey) {
			err = rows.Add([]undoneRow{newUndoneRow(lastKey, lastValue)})
		}
		if err != nil {
			rows.Close()
			return nil, err
		}
		if ended {
			return rows, nil
		}
		lastKey, lastValue = append(lastKey[:0], key...), append(lastValue[:0], value...)
	}
}

// deleteUndone gives the deletes an epoch of their own. They belong to no transaction, and so no change can have their versions.
func (r *reader) deleteUndone(u *undone) error {
	var e envelope
	step := stepFirstChange
	err := u.rows.EachBatch(func(rows []undoneRow) error {
		row := rows[0]
		if _, changed, err := u.changed.Get(keyName(row.Key)); changed || err != nil {
			return err
		}
		if step == stepFirstChange {
			if err := r.beginEpoch(r.at, r.runner.Note().Basis); err != nil {
				return err
			}
			e = r.envelope(r.at, "", time.Now(), false)
		}
		step++
		return r.send(new(e.message(OpDelete, step-1, &image{id: row.Key, key: row.Key, fields: row.Fields, exact: row.Exact}, nil)), OpDelete)
	})
	if err != nil {
		return err
	}
	r.runner.Update(func(n *route.Note) { n.Undone = false })
	if step == stepFirstChange {
		return nil
	}
	return r.beginEpoch(r.at, r.runner.Note().Basis)
}
