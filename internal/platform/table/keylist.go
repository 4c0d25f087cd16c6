package table

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/platform/spool"
)

const (
	listSortBytes = 8 << 20
	// A server reads the whole table for a condition that is too large to plan.
	mostListedKeys  = 500
	mostListedBytes = 128 << 10
	// keySeparator is in no valid text.
	keySeparator = "\xff"
)

// keyList has a table's row keys on disk, each as one text, in the order of their bytes.
type keyList struct {
	sorter spool.Sorter
	// ahead has those that were taken from the sorter, and that no cursor has passed.
	ahead []string
	// failed means that the sorter could not be read, and may have lost its place.
	failed bool
}

func newKeyList() keyList { return keyList{sorter: spool.Sorter{Limit: listSortBytes}} }

func joinKey(key []string) string { return strings.Join(key, keySeparator) }

func (l *keyList) add(key []string) error { return l.sorter.Add([]byte(joinKey(key)), nil) }

// after returns the first keys after a cursor, which are none only at the list's end.
func (l *keyList) after(cursor []string, limit int) (keys [][]string, err error) {
	passed := joinKey(cursor)
	isPassed := func(key string) bool { return len(cursor) > 0 && key <= passed }
	l.ahead = slices.DeleteFunc(l.ahead, isPassed)
	for size := 0; len(keys) < limit && size < mostListedBytes; {
		if len(keys) < len(l.ahead) {
			key := l.ahead[len(keys)]
			keys, size = append(keys, strings.Split(key, keySeparator)), size+len(key)
			continue
		}
		next, _, err := l.sorter.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			l.failed = true
			return nil, err
		}
		if key := string(next); !isPassed(key) && (len(l.ahead) == 0 || key != l.ahead[len(l.ahead)-1]) {
			l.ahead = append(l.ahead, key)
		}
	}
	return keys, nil
}

// page reads rows by their keys. They come in any order, so a page that is too large is not cut, but read again with fewer.
func (l *keyList) page(tx *Tx, cursor []string, limit int, query Query) (*Page, error) {
	keys, err := l.after(cursor, min(limit, mostListedKeys))
	if len(keys) == 0 {
		return &Page{}, err
	}
	for ; ; keys = keys[:len(keys)/2] {
		p, err := hold(query(tx.along()+"WHERE "+tx.Among(tx.RowKey.Columns(), keys)), len(keys))
		if err != nil {
			return nil, err
		}
		if p.Bytes < MostPageBytes || len(keys) == 1 {
			p.Next = keys[len(keys)-1]
			return p, p.arrange(tx.RowKey.Columns(), l.ahead[:len(keys)])
		}
	}
}

// arrange puts the rows in the order of their keys. It drops one whose key is only equal by its collation, since that has another place.
func (p *Page) arrange(columns []int, keys []string) error {
	arranged := make([]Packed, len(keys))
	for _, row := range p.Rows {
		key, err := p.Unpack(row).Cursor(columns)
		if err != nil {
			return err
		}
		if n, found := slices.BinarySearch(keys, joinKey(key)); found {
			arranged[n] = row
		}
	}
	p.Rows = slices.DeleteFunc(arranged, func(row Packed) bool { return row == nil })
	return nil
}
