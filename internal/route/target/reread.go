package target

import "github.com/binlane/binlane/internal/route"

// follow fits the progress to the topic, and to what the route's note says of it.
func (p *Progress) follow(note route.Note, id string, starts, ends []int64) {
	p.reread(note.Loss, id, starts)
	onlyTruncated := (p.Lost == nil || p.Truncated) && !p.expired(starts)
	if p.fit(id, starts, ends) {
		p.Lost, p.Truncated = &note.Sweep.Number, onlyTruncated
	}
}

// reread goes back to where a route has published again what Kafka lost, since those offsets have other records now.
func (p *Progress) reread(loss route.Loss, id string, starts []int64) {
	if loss.Number == p.Losses {
		return
	}
	if loss.Number != p.Losses+1 {
		loss.From = nil // an earlier loss may have gone further back
	}
	if p.isOfAnother(id) {
		p.TopicID, p.Partitions = id, nil
	}
	p.Partitions = p.Partitions[:min(len(p.Partitions), len(starts))]
	for i, part := range p.Partitions {
		from := starts[i]
		if i < len(loss.From) {
			from = max(from, loss.From[i])
		}
		p.Partitions[i] = part.before(from)
	}
	p.Losses, p.Stuck = loss.Number, nil
	if p.Truncated {
		p.Lost, p.Truncated = nil, false
	}
}

// expired reports whether retention has removed records that were not delivered, or may have.
func (p *Progress) expired(starts []int64) bool {
	for i, start := range starts {
		var part Part
		if i < len(p.Partitions) {
			part = p.Partitions[i]
		}
		if part.first(0) < start {
			return true
		}
	}
	return false
}
