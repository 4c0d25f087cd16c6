package transfer

// LimitWindow sets the bytes of moves that a fold holds at once.
func (r *Rule) LimitWindow(bytes int) { r.window.limit = bytes }

// HeldBytes counts the values of the moves that a fold holds.
func (r *Rule) HeldBytes() (bytes int) {
	for _, m := range r.window.moves {
		bytes += len(m.id) + len(m.firstUser) + len(m.from) + len(m.user) + len(m.to) + len(m.fields)
	}
	return bytes
}
