package relay

import (
	"slices"
	"sync"
)

// output counts acknowledged records when asked, so that publishing one costs nothing more.
type output struct {
	mu      sync.Mutex
	closed  uint64
	running []*publisher
}

func (o *output) open(p *publisher) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.running = append(o.running, p)
}

func (o *output) close(p *publisher) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if i := slices.Index(o.running, p); i >= 0 {
		o.closed, o.running = o.closed+p.Acknowledged(), slices.Delete(o.running, i, i+1)
	}
}

// Published counts this process's records that Kafka has acknowledged. It may be called at any time.
func (r *Relay) Published() uint64 {
	o := &r.output
	o.mu.Lock()
	defer o.mu.Unlock()
	count := o.closed
	for _, p := range o.running {
		count += p.Acknowledged()
	}
	return count
}
