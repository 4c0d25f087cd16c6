package export

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/platform/connect"
)

// count is how much a job has sent. The state has it, and so has Kafka, which a restore of the state does not reach.
type count struct {
	// Tries counts those that began. First is the start of the job's first period, and Until the end of the latest that was tried.
	Tries uint64    `json:"tries"`
	First time.Time `json:"first"`
	Until time.Time `json:"until"`
}

// raised is the count with one more try, at the period.
func (c count) raised(p Period) count {
	return count{Tries: c.Tries + 1, First: c.First, Until: later(c.Until, p.Until)}
}

// witness keeps a job's count as the metadata of an offset, in a group without members.
type witness struct {
	kafka        *connect.Kafka
	group, topic string
	// ledger is the ledger's identity, and offset its place in the first partition, so that the group shows no lag.
	ledger string
	offset int64
}

type witnessed struct {
	Ledger string `json:"ledger"`
	count
}

// read returns nil if Kafka has no count of this ledger's.
func (w witness) read(ctx context.Context) (*count, error) {
	notes, err := w.kafka.OffsetNotes(ctx, w.group, w.topic)
	var found witnessed
	if malformed := json.Unmarshal([]byte(notes[0]), &found); err == nil && malformed == nil && found.Ledger == w.ledger {
		return &found.count, nil
	}
	return nil, w.explain(err)
}

func (w witness) write(ctx context.Context, c count) error {
	note, _ := json.Marshal(witnessed{w.ledger, c}) // its times are in the years that JSON takes
	return w.explain(w.kafka.NoteOffset(ctx, w.group, w.topic, w.offset, string(note)))
}

func (w witness) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("no file is sent, since Kafka's group %s does not take offsets, by which a restored state is noticed: see binlane check (%w)", w.group, err)
}
