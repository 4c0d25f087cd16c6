package spelling

import (
	"hash/maphash"
	"strings"
	"sync"
)

const (
	// cacheBytes bounds each of the cache's two generations.
	cacheBytes = 4 << 20
	// What a spelling takes in its generation: one that names its lane, and any other beside its lane's name.
	namerBytes, otherBytes = 24, 64
)

// fingerprint stands for a spelling. It is as wide as the key that stands for a user in the directory.
type fingerprint [2]uint64

var fingerprintSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func fingerprintOf(user string) fingerprint {
	return fingerprint{maphash.String(fingerprintSeeds[0], user), maphash.String(fingerprintSeeds[1], user)}
}

// laneCache remembers the spellings that were used lately, under one collation.
type laneCache struct {
	mu           sync.Mutex
	collation    string
	young, older generation
}

// generation holds nearly every spelling by its fingerprint alone, since nearly every one names its own lane.
type generation struct {
	namers map[fingerprint]struct{}
	others map[fingerprint]string
	size   int
}

func (g *generation) get(id fingerprint, user string) (lane string, known bool) {
	_, known = g.namers[id]
	if known {
		return user, true
	}
	lane, known = g.others[id]
	return lane, known
}

func (c *laneCache) get(collation, user string) (lane string, known bool) {
	id := fingerprintOf(user)
	c.mu.Lock()
	defer c.mu.Unlock()
	if collation != c.collation {
		return "", false
	}
	lane, known = c.young.get(id, user)
	if known {
		return lane, true
	}
	lane, known = c.older.get(id, user)
	if known {
		c.keep(id, user, lane)
	}
	return lane, known
}

func (c *laneCache) put(collation, user, lane string) {
	id := fingerprintOf(user)
	c.mu.Lock()
	defer c.mu.Unlock()
	if collation != c.collation {
		c.collation, c.young, c.older = collation, generation{}, generation{}
	}
	c.keep(id, user, lane)
}

func (c *laneCache) keep(id fingerprint, user, lane string) {
	g := &c.young
	if g.size >= cacheBytes {
		clear(c.older.namers) // and its room is used again
		c.young, c.older = generation{namers: c.older.namers}, c.young
	}
	if lane == user {
		if g.namers == nil {
			g.namers = map[fingerprint]struct{}{}
		}
		g.namers[id], g.size = struct{}{}, g.size+namerBytes
		return
	}
	if g.others == nil {
		g.others = map[fingerprint]string{}
	}
	g.others[id], g.size = strings.Clone(lane), g.size+otherBytes+len(lane)
}
