package follow

import (
	"slices"
	"sync"
)

// mostPending is enough to lose no offer of an output that has one batch in flight and one gathering.
const mostPending = 4

// pending holds a reader's progress until the records before it are acknowledged.
type pending[P any] struct {
	mu           sync.Mutex
	acknowledged P
	offers       []offer[P]
}

type offer[P any] struct {
	progress P
	sent     uint64
}

func (p *pending[P]) add(progress P, sent uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch count := len(p.offers); {
	case count > 0 && p.offers[count-1].sent == sent:
		p.offers = p.offers[:count-1]
	case count == mostPending:
		// The oldest stays, since under load the newest are never acknowledged yet.
		p.offers = slices.Delete(p.offers, 1, 2)
	}
	p.offers = append(p.offers, offer[P]{progress, sent})
}

// latest returns the last progress that has no record before it but those up to a number.
func (p *pending[P]) latest(acknowledged uint64) P {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.offers) > 0 && p.offers[0].sent <= acknowledged {
		p.acknowledged = p.offers[0].progress
		p.offers = slices.Delete(p.offers, 0, 1)
	}
	return p.acknowledged
}

func (p *pending[P]) empty() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.offers) == 0
}
