package target

import (
	"slices"
)

// Progress is how far a target has come. It is stored in its JSON form, so a tag is never renamed or reused.
type Progress struct {
	// Destination is the identity of the one that has the records. It is empty in the progress of the first release.
	Destination string `json:"destination,omitempty"`
	// TopicID is empty if the broker has none.
	TopicID    string `json:"topic_id,omitempty"`
	Partitions []Part `json:"partitions,omitempty"`
	// Calling is set from the start of a runner until its calls have ended.
	Calling bool `json:"calling,omitempty"`
	// Stuck is the oldest record that has failed, or nil.
	Stuck *Place `json:"stuck,omitempty"`
	// Lost is nil unless Kafka has lost records that were not delivered. It has the number of the feed's latest snapshot then.
	Lost *int `json:"lost,omitempty"`
	// Truncated means that Lost is set only since the topic lost its end, which the route makes up for by itself.
	Truncated bool `json:"truncated,omitempty"`
	// Losses is the number of the route's latest loss that the progress has gone back for.
	Losses int `json:"losses,omitempty"`
	// Swept is the number of the latest snapshot that was delivered whole.
	Swept int `json:"swept,omitempty"`
	// SweptSince is that snapshot's first version, if it is known. Unlike the numbers, versions also grow when the state is restored.
	SweptSince string `json:"swept_since,omitempty"`
}

// Place names a record.
type Place struct {
	Partition int   `json:"partition"`
	Offset    int64 `json:"offset"`
}

// Part is the progress in one partition. All before Next is delivered, but for what is Left.
type Part struct {
	Next int64 `json:"next"`
	// Left is in order, and no two overlap.
	Left []Range `json:"left,omitempty"`
	Front
}

// Front is the latest version before a partition's Next, and the feed's turn that first published it.
type Front struct {
	Newest string `json:"newest,omitempty"`
	Turn   int64  `json:"turn,omitempty"`
}

// Range has the offsets from its first member up to its second.
type Range [2]int64

// Backlog counts the records that are not delivered, given the partitions' ends.
func (p *Progress) Backlog(ends []int64) (count int64) {
	for partition, end := range ends {
		var part Part
		if partition < len(p.Partitions) {
			part = p.Partitions[partition]
		}
		count += max(0, end-part.Next)
		for _, left := range part.Left {
			count += left[1] - left[0]
		}
	}
	return count
}

// first returns the first offset from one on that is not delivered.
func (p Part) first(from int64) int64 {
	i, _ := slices.BinarySearchFunc(p.Left, from, func(r Range, from int64) int {
		if r[1] <= from {
			return -1
		}
		return 1
	})
	if i < len(p.Left) {
		return max(from, p.Left[i][0])
	}
	return max(from, p.Next)
}

// without returns the part with some offsets no longer left.
func (p Part) without(from, to int64) Part {
	var left []Range
	for _, r := range p.Left {
		for _, rest := range []Range{{r[0], min(r[1], from)}, {max(r[0], to), r[1]}} {
			if rest[0] < rest[1] {
				left = append(left, rest)
			}
		}
	}
	p.Left = left
	return p
}

// before returns the part as if nothing from an offset on had been read.
// The front goes too, or what comes again would pass for a repeat though it was never delivered.
func (p Part) before(offset int64) Part {
	return Part{Next: min(p.Next, offset), Left: p.without(offset, max(offset, p.Next)).Left}
}

// after returns the part once all before an offset is delivered, but for pending, which is in order.
func (p Part) after(offset int64, pending []int64) Part {
	p = p.without(0, offset)
	var left []Range
	for _, one := range pending {
		if last := len(left) - 1; last >= 0 && left[last][1] == one {
			left[last][1]++
		} else {
			left = append(left, Range{one, one + 1})
		}
	}
	p.Left, p.Next = append(left, p.Left...), max(p.Next, offset)
	return p
}

// isOfAnother reports whether the progress is known to be of another topic than the one with an id.
func (p *Progress) isOfAnother(id string) bool { return p.TopicID != id && p.TopicID != "" && id != "" }

// fit makes the progress one of the topic as it is now, and reports whether that lacks records which were not delivered.
func (p *Progress) fit(id string, starts, ends []int64) (lost bool) {
	if p.isOfAnother(id) || len(p.Partitions) > len(ends) {
		p.Partitions, lost = nil, true
	}
	p.TopicID, p.Partitions = id, append(p.Partitions, make([]Part, len(ends)-len(p.Partitions))...)
	for i, part := range p.Partitions {
		switch {
		case part.Next > ends[i]:
			// The route tells how much further back the loss goes.
			p.Partitions[i], lost = part.before(ends[i]), true
		case part.first(0) < starts[i]:
			p.Partitions[i], lost = part.after(starts[i], nil), true
		}
	}
	return lost
}
