package feed

// bound keeps a snapshot to the keys up to the table's last, at a time after its Since. A row beyond that is
// inserted later, so the binlog has it. Without a bound, a table whose newest row is always uncommitted has no end.
//
// Like a page, it takes a dirty and a committed reading: the first lacks a row whose delete may be rolled
// back, and the second one whose insert is logged but not yet visible.
type bound struct {
	order []string
	// condition is SQL.
	condition string
}

func (b *bound) or(other *bound) *bound {
	if b.condition == other.condition {
		return b
	}
	return &bound{b.order, "(" + b.condition + " OR " + other.condition + ")"}
}
