package attempt

// MovedAfter reports whether the row was moved to the trigger status again after e's call. If that was a
// repeat, which checks no row, or the ledger knows of no call, only a move after e's end counts.
func (h History) MovedAfter(e *Entry) bool {
	call := Entry{Checked: e.Checked, SentAt: e.SentAt}
	if e.Doubted || e.SentAt.IsZero() {
		call = Entry{SentAt: e.DueAt}
	}
	return h.Find(func(later *Entry) bool { return later.Seq > e.Seq && later.Move.follows(&call) }) != nil
}
