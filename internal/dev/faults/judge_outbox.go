package faults

import (
	"fmt"
	"slices"
)

// A breach counts the violations of one promise, and describes the first few.
type breach struct {
	Count    int      `json:"count"`
	Examples []string `json:"examples,omitempty"`
}

const mostExamples = 5

func (b *breach) add(format string, args ...any) {
	b.Count++
	if b.Count <= mostExamples {
		b.Examples = append(b.Examples, fmt.Sprintf(format, args...))
	}
}

func (b breach) and(other breach) breach {
	examples := slices.Concat(b.Examples, other.Examples)
	return breach{b.Count + other.Count, examples[:min(len(examples), mostExamples)]}
}

// outboxVerdict is what the journal, the topics and the statuses say of both outboxes.
type outboxVerdict struct {
	Committed int `json:"committed"`
	Repeats   int `json:"repeats"`

	Missing     breach `json:"missing"`
	Uncommitted breach `json:"uncommitted"`
	// Altered are the records whose topic, type, key or payload is not their message's.
	Altered    breach `json:"altered"`
	OutOfOrder breach `json:"out_of_order"`
	NotDone    breach `json:"not_done"`
}

func judgeOutboxes(b shopState, records []published) outboxVerdict {
	v := outboxVerdict{Committed: len(b.messages)}
	places := map[string]int{}
	for place, m := range b.messages {
		places[m.id] = place
	}
	type lane struct {
		topic string
		key   text
	}
	seen, latest := map[string]bool{}, map[lane]published{}
	for _, r := range records {
		place, committed := places[r.id]
		switch {
		case b.undone.messages[r.id]:
			continue
		case !committed:
			v.Uncommitted.add("message %q is on %s", r.id, r.topic)
			continue
		case r.message != b.messages[place]:
			v.Altered.add("message %s came as %s, not %s", r.id, r.message, b.messages[place])
			continue
		case seen[r.id]:
			v.Repeats++
			continue
		}
		seen[r.id] = true
		switch last, known := latest[lane{r.topic, r.key}]; {
		case known && last.partition != r.partition: // between partitions there is no order
			v.OutOfOrder.add("key %s is on partitions %d and %d of %s", r.key, last.partition, r.partition, r.topic)
		case known && places[last.id] > place:
			v.OutOfOrder.add("message %s came after %s on %s", r.id, last.id, r.topic)
		default:
			latest[lane{r.topic, r.key}] = r
		}
	}
	for _, m := range b.messages {
		if !seen[m.id] {
			v.Missing.add("message %s is not on %s", m.id, m.topic)
		}
	}
	for _, id := range b.notDone {
		v.NotDone.add("message %s", id)
	}
	return v
}

func (m message) String() string {
	return fmt.Sprintf("type %q, key %s and payload %s on %s", m.messageType, m.key, m.payload, m.topic)
}
