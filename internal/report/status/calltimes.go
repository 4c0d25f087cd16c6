package status

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// callSpan is the length of a period. The present one and the one before are reported.
	callSpan = 30 * time.Second
	// mostTimed bounds the destinations of one period.
	mostTimed = 4096
)

// callTime sums up some calls to one destination. Its JSON form is stored.
type callTime struct {
	Calls   int64         `json:"calls"`
	Sum     time.Duration `json:"sum"`
	Longest time.Duration `json:"longest"`
}

func (t callTime) plus(other callTime) callTime {
	return callTime{t.Calls + other.Calls, t.Sum + other.Sum, max(t.Longest, other.Longest)}
}

type callTimes map[string]callTime

func (all callTimes) add(more callTimes) {
	for destination, t := range more {
		all[destination] = all[destination].plus(t)
	}
}

// CallTimer remembers how long one process's latest calls took, for its heartbeat. The zero CallTimer is ready, and safe for concurrent use.
type CallTimer struct {
	mu              sync.Mutex
	period          time.Time
	present, former callTimes
}

// Note takes a call that has just returned.
func (c *CallTimer) Note(destination string, took time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.advance()
	if t, known := c.present[destination]; known || len(c.present) < mostTimed {
		c.present[destination] = t.plus(callTime{1, took, took})
	}
}

func (c *CallTimer) advance() {
	period := time.Now().Truncate(callSpan)
	if period.Equal(c.period) {
		return
	}
	c.former = nil
	if period.Sub(c.period) == callSpan {
		c.former = c.present
	}
	c.period, c.present = period, callTimes{}
}

// latest returns those of the busiest destinations, since each heartbeat goes into the binlog.
func (c *CallTimer) latest() callTimes {
	all := callTimes{}
	c.mu.Lock()
	c.advance()
	all.add(c.former)
	all.add(c.present)
	c.mu.Unlock()
	// The time spent counts, so that a slow destination is kept although it has few calls.
	names := slices.SortedFunc(maps.Keys(all), func(x, y string) int { return cmp.Or(cmp.Compare(all[y].Sum, all[x].Sum), cmp.Compare(x, y)) })
	for _, name := range names[min(len(names), 2*mostDestinations):] {
		delete(all, name)
	}
	return all
}

// callTimes are those of the live processes together.
func (h heartbeats) callTimes() callTimes {
	all := callTimes{}
	for _, one := range h.rows {
		if one.alive {
			all.add(one.CallTimes)
		}
	}
	return all
}
