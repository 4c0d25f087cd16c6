package feed

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/platform/spool"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route"
)

// The marks of the table's keys.
var (
	seenDirty     = spool.Numbers{1}
	seenCommitted = spool.Numbers{2}
)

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
type undoneRow struct {
	Key, Fields, Exact []byte
	// Uncertain means that only the dirty reading had the key. Unless the key has changed since, another search must tell.
	Uncertain bool
}

func newUndoneRow(last topic.Record, uncertain bool) undoneRow {
	exact := strings.TrimSuffix(strings.TrimPrefix(gjson.GetBytes(last.Value, "exact.after").Raw, "{"), "}")
	return undoneRow{last.Key, []byte(gjson.GetBytes(last.Value, "after").Raw), []byte(exact), uncertain}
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
//
// The binlog shows a commit before a plain read can. So a key that only a dirty reading has may be of a row that exists.
func (r *reader) findUndone(u *undone) error {
	var present spool.Index
	defer present.Reset()
	if _, err := r.listKeys(&present, sql.LevelReadUncommitted, seenDirty); err != nil {
		return err
	}
	s, err := r.listKeys(&present, sql.LevelDefault, seenCommitted)
	if err != nil {
		return err
	}
	rows, err := spool.New[undoneRow]()
	if err != nil {
		return err
	}
	err = r.eachAbsent(&present, s.key.names, func(row undoneRow) error { return rows.Add([]undoneRow{row}) })
	if err != nil && !errors.Is(err, kafka.TopicAuthorizationFailed) { // of which noticeRestore has told
		rows.Close()
		return err
	}
	u.rows = rows
	return nil
}

// listKeys puts the key of each of the table's rows with a mark, and returns the table's shape.
func (r *reader) listKeys(present *spool.Index, isolation sql.IsolationLevel, mark spool.Numbers) (*shape, error) {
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
			l, err = r.readRows(ctx, asked, isolation)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, row := range l.rows.Rows {
			key, _ := l.shape.key.append(nil, l.rows.Unpack(row)) // no record has a key with a flaw
			if err := present.Put(keyName(key), mark); err != nil {
				return nil, err
			}
		}
		if l.rows.Next == nil {
			return l.shape, nil
		}
		asked.cursor, asked.limit = l.rows.Next, max(table.FirstPageRows, table.NextPageRows(len(l.rows.Rows), l.rows.Bytes))
	}
}

// eachAbsent visits the row of the last record of each key that is not committed, unless that record is a delete.
// It reads the topic twice and keeps only versions, since the records of rows that were deleted long ago may be most of the topic.
func (r *reader) eachAbsent(present *spool.Index, keyNames []string, visit func(undoneRow) error) error {
	var latest spool.Index
	defer latest.Reset()
	keyNames = slices.Sorted(slices.Values(keyNames))
	err := r.eachOwn(r.ctx, r.runner.Topic(), func(head Head, record topic.Record) error {
		if !slices.Equal(slices.Sorted(maps.Keys(textsOf(gjson.ParseBytes(record.Key)))), keyNames) {
			return nil // nothing tells which row such a key stands for now
		}
		if mark, _, err := present.Get(keyName(record.Key)); mark == seenCommitted || err != nil {
			return err
		}
		version := numbersOf(head.Version)
		if known, _, err := latest.Get(record.Key); slices.Compare(version[:], known[:]) <= 0 || err != nil {
			return err
		}
		return latest.Put(record.Key, version)
	})
	if err != nil || latest.Empty() {
		return err
	}
	return r.eachOwn(r.ctx, r.runner.Topic(), func(head Head, record topic.Record) error {
		if known, _, err := latest.Get(record.Key); known != numbersOf(head.Version) || head.Op == OpDelete || err != nil {
			return err
		}
		mark, _, err := present.Get(keyName(record.Key))
		if err == nil {
			err = latest.Put(record.Key, spool.Numbers{}) // the record may be repeated
		}
		if err != nil {
			return err
		}
		return visit(newUndoneRow(record, mark == seenDirty))
	})
}

// numbersOf keeps the order of versions.
func numbersOf(version string) (numbers spool.Numbers) {
	digits := strings.ReplaceAll(version, ".", "")
	width := len(digits) / len(numbers)
	for i := range numbers {
		numbers[i], _ = strconv.ParseUint(digits[i*width:][:width], 10, 64) // ReadHead has seen its digits
	}
	return numbers
}

// deleteUndone gives the deletes an epoch of their own. They belong to no transaction, and so no change can have their versions.
func (r *reader) deleteUndone(u *undone) error {
	var e envelope
	var again bool
	step := stepFirstChange
	err := u.rows.EachBatch(func(rows []undoneRow) error {
		row := rows[0]
		if _, changed, err := u.changed.Get(keyName(row.Key)); changed || err != nil {
			return err
		}
		if row.Uncertain {
			again = true
			return nil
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
	r.runner.Update(func(n *route.Note) { n.Undone = again })
	if step == stepFirstChange {
		return nil
	}
	return r.beginEpoch(r.at, r.runner.Note().Basis)
}
