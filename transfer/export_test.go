package transfer

// LimitWindow sets the bytes of moves that a fold holds at once, and lets it count as many ids as such moves.
func (r *Rule) LimitWindow(bytes int) {
	r.window.limit, r.draft.limit = bytes, (bytes+3)/4
	r.census.limit = (bytes + moveOverhead - 1) / moveOverhead
}

// HeldBytes counts the values of the moves that a fold holds.
func (r *Rule) HeldBytes() (bytes int) {
	for _, m := range r.window.moves {
		bytes += len(m.id) + len(m.firstUser) + len(m.from) + len(m.user) + len(m.to) + len(m.fields)
	}
	return bytes + len(r.draft.values)
}

// The two ways in which Parse reads a value.
var ScanRecord, UnmarshalRecord = scanRecord, unmarshalRecord
