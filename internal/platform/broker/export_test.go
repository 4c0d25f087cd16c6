package broker

import (
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Took sets how long the last such request took.
func (t *Transport) Took(kind kmsg.Key, d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.took[protocol.ApiKey(kind)] = d
}

// Age makes every topic's leaders due for a lookup.
func (t *Transport) Age() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.lookedUp)
}
