package target

import (
	"crypto/sha256"

	"github.com/binlane/binlane/internal/route/feed"
)

// remembered is more than the records of a batch that the feed may send twice.
const remembered = 8192

// repeats knows the records that were on the topic before. In doubt it takes one for new. It has no I/O and no clock.
//
// A partition's changes first appear with rising versions, so one that is no newer is a repeat. That is not so for a
// snapshot's rows: those of a page share one version, and a deposed instance's later change may have overtaken them.
// A row that a later runner has overtaken is not needed, though. That runner began before the row was on the topic, so it reads
// the row again.
type repeats struct {
	// fronts has one for each partition.
	fronts []Front
	// rows has a snapshot's rows, by their digests.
	rows recent[struct{}]
	// setBack has the last version of each key that had an overtaken row, by the key's digest.
	// Its later changes count again, or that row would be the last that a service gets.
	setBack recent[string]
}

// fresh notes a record, and reports whether it is to be delivered.
func (p *repeats) fresh(r *record) bool {
	if r.Replayed {
		return false // its row may have changed since, or be gone, and no later record need follow
	}
	front := &p.fronts[r.Partition]
	if r.Op == feed.OpRead {
		if r.Version < front.Newest && 0 < r.Turn && r.Turn < front.Turn {
			return false
		}
		row := r.digest()
		if _, seen := p.rows.get(row); seen {
			return false
		}
		p.rows.put(row, struct{}{})
	}
	var last string
	var behind bool
	if p.setBack.young != nil { // which is rare, and spares each other record a hash
		last, behind = p.setBack.get(sha256.Sum256(r.key))
	}
	if r.Op != feed.OpRead && r.Version <= front.Newest && (!behind || r.Version <= last) {
		return false
	}
	if behind || r.Version < front.Newest {
		p.setBack.put(sha256.Sum256(r.key), r.Version)
	}
	if r.Version > front.Newest {
		*front = Front{r.Version, r.Turn}
	}
	return true
}

type digest = [sha256.Size]byte

// recent keeps at least the last remembered entries, and at most twice as many.
type recent[V any] struct{ young, old map[digest]V }

func (m *recent[V]) get(key digest) (V, bool) {
	value, found := m.young[key]
	if !found {
		value, found = m.old[key]
	}
	return value, found
}

func (m *recent[V]) put(key digest, value V) {
	if m.young == nil || len(m.young) >= remembered {
		m.young, m.old = map[digest]V{}, m.young
	}
	m.young[key] = value
}
