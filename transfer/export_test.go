package transfer

// LimitMemory sets about the bytes that a fold holds at once.
func (r *Rule) LimitMemory(bytes int) {
	r.histories.limit, r.draft.limit = (bytes+3)/4, (bytes+3)/4
	r.census.limit = (bytes + 255) / 256
}

// HeldBytes counts the steps and moves that a fold holds.
func (r *Rule) HeldBytes() int {
	return r.histories.steps.Held() + r.histories.stands.Held() + len(r.draft.values)
}

// The two ways in which Parse reads a value.
var ScanRecord, UnmarshalRecord = scanRecord, unmarshalRecord
