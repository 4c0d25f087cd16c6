package feed

import (
	"bytes"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
)

const modelRows = 6

// modelRow has a row's value for each kind of reader. 0 is no row.
type modelRow struct {
	dirty, logged, visible int
	phase                  phase
	// inserted means that the window saw its insert, which makes a record whatever when_changed says.
	inserted bool
}

// phase is that of the transaction which holds the row's lock.
type phase int

const (
	free phase = iota
	written
	committing // logged, and not yet visible
)

type model struct {
	t      *rapid.T
	rows   [modelRows]modelRow
	window *window
	// stirred means that some row was held, or has changed, since the window opened.
	stirred bool
}

func modelImage(id, value int) *image {
	if value == 0 {
		return nil
	}
	return &image{id: []byte(strconv.Itoa(id)), fields: []byte(strconv.Itoa(value))}
}

// stir takes some steps of transactions. There are few values, so that a row often returns to an earlier one.
func (m *model) stir(most int) {
	for range rapid.IntRange(0, most).Draw(m.t, "steps") {
		id := rapid.IntRange(0, modelRows-1).Draw(m.t, "row")
		row := &m.rows[id]
		m.stirred = true
		switch {
		case row.phase == free:
			row.dirty, row.phase = rapid.IntRange(0, 2).Draw(m.t, "value"), written
		case row.phase == committing:
			row.visible, row.phase = row.logged, free
		case rapid.IntRange(0, 3).Draw(m.t, "fate") == 3:
			row.dirty, row.phase = row.logged, free
		default:
			m.window.follow(modelImage(id, row.logged), modelImage(id, row.dirty))
			row.inserted = row.inserted || m.window != nil && row.logged == 0
			row.logged, row.phase = row.dirty, committing
		}
	}
}

// scan packs a row as two bytes, its id and its value. A listed page ends at a key, whether or not that has a row.
func (m *model) scan(first int, listed bool, value func(*modelRow) int) *table.Page {
	p := &table.Page{}
	limit := rapid.IntRange(1, modelRows+1).Draw(m.t, "limit")
	for id := first; id < modelRows && p.Next == nil; id++ {
		if v := value(&m.rows[id]); v != 0 {
			p.Rows = append(p.Rows, table.Packed{byte(id), byte(v)})
		}
		if len(p.Rows) == limit || listed && id-first+1 == limit {
			p.Next = []string{strconv.Itoa(id)}
		}
	}
	return p
}

func TestASettledPageHasTheRowsAsTheLogHasThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 20 { // few cases put a commit at the very place that a rule is for
			checkOnePage(t)
		}
	})
}

func checkOnePage(t *rapid.T) {
	m := &model{t: t}
	for id := range m.rows {
		v := rapid.IntRange(0, 2).Draw(t, "first value")
		m.rows[id] = modelRow{dirty: v, logged: v, visible: v}
	}
	m.stir(8)
	m.window, m.stirred = newWindow(route.Sweep{Open: true}, 0), false
	for _, row := range m.rows {
		m.stirred = m.stirred || row.phase != free
	}
	first, pace := rapid.IntRange(0, 2).Draw(t, "first row"), rapid.IntRange(0, 6).Draw(t, "pace")
	p, listed := &page{}, rapid.Bool().Draw(t, "listed")
	p.dirty = m.scan(first, listed, func(row *modelRow) int { m.stir(pace / 3); return row.dirty }) // it sees no one moment
	m.stir(pace)
	p.committed = m.scan(first, listed, func(row *modelRow) int { return row.visible })
	m.stir(pace)
	m.window.page = p

	rows, passed, whole := m.window.settle(func(row table.Packed) string { return strconv.Itoa(int(row[0])) })
	published := map[int]bool{}
	for _, one := range rows {
		row := one.logged
		if row == nil {
			row = modelImage(int(one.read[0]), int(one.read[1]))
		}
		id, _ := strconv.Atoi(string(row.id))
		if want := strconv.Itoa(m.rows[id].logged); string(row.fields) != want || published[id] {
			t.Fatalf("row %d is published as %s, and the log has %s; published before: %t", id, row.fields, want, published[id])
		}
		published[id] = true
	}
	last := -1
	switch {
	case whole && p.committed.Next == nil:
		last = modelRows - 1
	case whole:
		last, _ = strconv.Atoi(p.committed.Next[0])
	case passed != nil:
		last = int(passed[0])
	}
	for id := first; id <= last; id++ {
		if row := m.rows[id]; row.logged != 0 && !published[id] && !row.inserted {
			t.Fatalf("row %d is passed over", id)
		}
	}
	if !m.stirred && last < 0 && (!listed || slices.Equal(p.dirty.Next, p.committed.Next)) {
		t.Fatal("the snapshot stands still on a table that nobody touches")
	}
}

func TestAWindowIsBoundedByItsRowsAndNotByTheirChanges(t *testing.T) {
	w, row := newWindow(route.Sweep{Open: true}, 0), &image{id: []byte("hot"), fields: bytes.Repeat([]byte("x"), windowBytes/10)}
	for range 20 {
		w.follow(row, row)
	}
	if w.spoiled {
		t.Fatal("one row has filled the window")
	}
	for id := range 10 {
		row.id = []byte(strconv.Itoa(id))
		w.follow(nil, row)
	}
	if !w.spoiled || w.changed != nil {
		t.Errorf("the window keeps %d bytes", w.size)
	}
}
