package attempt

// MovedAfter reports whether the row was moved to the trigger status again after e's call. For an
// entry that an operator resolved and the ledger never sent, that is after the resolution.
func (h History) MovedAfter(e *Entry) bool {
	call := Entry{Checked: e.Checked, SentAt: e.SentAt}
	if call.SentAt.IsZero() {
		call = Entry{SentAt: e.DueAt}
	}
	return h.Find(func(later *Entry) bool { return later.Seq > e.Seq && later.Move.follows(&call) }) != nil
}
