package faults

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"
)

// queueVerdict is what one queue or stream holds.
type queueVerdict struct {
	Target   string `json:"target"`
	Messages int    `json:"messages"`
	Repeats  int    `json:"repeats"`

	Missing    breach `json:"missing"`
	Altered    breach `json:"altered"`
	OutOfOrder breach `json:"out_of_order"`
}

func judgeQueues(b shopState, topic string, read map[string][]queued) (all []queueVerdict) {
	for _, target := range slices.Sorted(maps.Keys(read)) {
		v := queueVerdict{Target: target, Messages: len(read[target])}
		if strings.HasPrefix(target, string(trackedOutbox)) {
			v.judgeMessages(b, topic, read[target])
		} else {
			v.judgeRecords(b, read[target])
		}
		all = append(all, v)
	}
	return all
}

// judgeMessages takes NULL for empty, since a body is bytes there.
func (v *queueVerdict) judgeMessages(b shopState, topic string, read []queued) {
	owed := shopState{undone: b.undone}
	for _, m := range b.messages {
		if m.topic == topic {
			m.key, m.payload = some(m.key.V), some(m.payload.V)
			owed.messages = append(owed.messages, m)
		}
	}
	var records []published
	for _, q := range read {
		records = append(records, published{message: message{topic, q.id, q.messageType, q.key, q.body}})
	}
	found := judgeOutboxes(owed, records)
	v.Repeats, v.Missing, v.OutOfOrder = found.Repeats, found.Missing, found.OutOfOrder
	v.Altered = found.Altered.and(found.Uncommitted)
}

// judgeRecords takes each message for a call that was accepted at once.
func (v *queueVerdict) judgeRecords(b shopState, read []queued) {
	var calls []delivery
	for i, q := range read {
		at := time.Unix(int64(i), 0)
		d := delivery{digest: sha256.Sum256([]byte(q.id + q.body.V)), at: at, ended: at, accepted: true}
		if err := json.Unmarshal([]byte(q.body.V), &d.record); err != nil || !d.readable() {
			v.Altered.add("message %d is no record", i)
			continue
		}
		calls = append(calls, d)
	}
	var found feedVerdict
	found.judgeCalls(b, calls, nil)
	v.Repeats, v.OutOfOrder = found.Repeats, found.OutOfOrder
	v.Missing, v.Altered = found.Missing.and(found.WrongAtService), v.Altered.and(found.Altered)
}
