package source

import "slices"

// found is what locking reads have shown so far.
type found struct {
	// Rows are the locked rows, by id. An id that is in none of these maps has no row.
	// SetStatus keeps their Status up to date, and nothing else.
	Rows map[string]Row
	// Busy are the ids whose rows another transaction holds. On MySQL 5.7 a row that was slow to read can be
	// among them, and on any server an id that was not tried because very many others were locked.
	Busy map[string]bool
	// Shared are those of Busy that are no use to wait for, since several rows have the id. See ErrSharedID.
	Shared map[string]bool
	// Unnamable are the ids that were not looked for, because no SQL constant stands for their text.
	Unnamable map[string]bool
	// Omitted is what writeback.set left out of the rows that have a status which was to be written.
	Omitted map[string][]Omission

	// left are the rows that were dropped for the budget, which is endless if it is 0.
	left   map[string]bool
	budget int
	// kept and seen are bytes of Fields. seen also counts the rows that are left.
	kept, seen int
}

func newFound(rows, budget int) found {
	return found{Rows: make(map[string]Row, rows), Busy: map[string]bool{}, Unnamable: map[string]bool{}, left: map[string]bool{}, budget: budget}
}

func (f *found) keep(row Row) {
	f.seen += len(row.Fields)
	if f.budget > 0 && len(f.Rows) > 0 && f.kept+len(row.Fields) > f.budget {
		f.left[row.ID] = true
		return
	}
	f.kept += len(row.Fields)
	f.Rows[row.ID] = row
}

// grow counts more bytes of a row that is kept, and reports whether the budget has them.
func (f *found) grow(bytes int) bool {
	f.seen += bytes
	if f.budget > 0 && len(f.Rows) > 1 && f.kept+bytes > f.budget {
		return false
	}
	f.kept += bytes
	return true
}

// drop leaves a row that was kept.
func (f *found) drop(id string) {
	f.kept -= len(f.Rows[id].Fields)
	f.left[id] = true
	delete(f.Rows, id)
}

// lacking returns the ids of which nothing is known yet.
func (f *found) lacking(ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		_, locked := f.Rows[id]
		return locked || f.Busy[id] || f.left[id]
	})
}

func (f *found) takeAsBusy(ids []string) {
	for _, id := range f.lacking(ids) {
		f.Busy[id] = true
	}
}
