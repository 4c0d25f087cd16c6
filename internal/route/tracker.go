package route

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/binlane/binlane/internal/platform/health"
)

// CheckPrefix and a route's or a target's name make the name of its check on the health board.
const CheckPrefix = "route "

const (
	// keepingUp is the lag that counts as none, so that a heartbeat need not be written for it.
	keepingUp  = 3 * time.Second
	mostDetail = 1000
)

// Part is one of the things that may hold a route up at the same time. The first is the one that is told of.
type Part int

// The parts.
const (
	// PartHalted keeps the process from being ready: changes are not handled until someone acts.
	PartHalted Part = iota
	PartRefusal
	PartDelivery
	PartReading
	PartSweep
	// PartNotice holds nothing up.
	PartNotice
	parts
)

// Standing is what a process says of a route or a target. Heartbeats store its JSON form.
type Standing struct {
	// Name is ROUTE, or FEED/TARGET.
	Name string `json:"name"`
	// Active is false if the process only stands by.
	Active bool `json:"active,omitempty"`
	// Obstacle says why it does not go on, and how to free it. It is empty if it does, and holds no row value.
	Obstacle string `json:"obstacle,omitempty"`
	// Notice is worth a look, though the route goes on. It holds no row value.
	Notice string `json:"notice,omitempty"`
	// Subject is the row or the topic that either is about, if any. It may hold a row's value.
	Subject string `json:"subject,omitempty"`
	// LagSeconds is the age of the moment before which all is published or delivered. Under three seconds it is 0.
	LagSeconds int64 `json:"lag_seconds,omitempty"`
}

// Tracker follows how a route or a target stands in this process. It is safe for concurrent use.
type Tracker struct {
	// Passed counts the messages that Kafka or the target has taken, and Dropped those that failed or were skipped.
	Passed, Dropped atomic.Uint64

	mu        sync.Mutex
	name      string
	board     *health.Board
	active    bool
	through   time.Time
	obstacles [parts]obstacle
}

type obstacle struct{ why, subject string }

// Attach must come first.
func (t *Tracker) Attach(name string, board *health.Board) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.name, t.board = name, board
}

// Activate says whether this process is the one that runs it.
func (t *Tracker) Activate(active bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.active, t.through = active, time.Now()
	if !active {
		clear(t.obstacles[PartHalted+1:])
		t.report()
	}
}

// Advance gives the time before which all has been done.
func (t *Tracker) Advance(through time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.through = through
}

// Block says what holds a part up, or with nil that nothing does. subject is never logged.
func (t *Tracker) Block(part Part, why error, subject string) {
	var o obstacle
	if why != nil {
		o = obstacle{fmt.Sprintf("%.*s", mostDetail, why), fmt.Sprintf("%.*s", mostDetail, subject)}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.obstacles[part] != o {
		t.obstacles[part] = o
		t.report()
	}
}

func (t *Tracker) report() {
	switch first := cmp.Or(t.obstacles[:]...); {
	case first.why == "":
		t.board.Warn(health.Name(CheckPrefix+t.name), nil)
	case t.obstacles[PartHalted].why != "":
		t.board.Report(health.Name(CheckPrefix+t.name), errors.New(first.why))
	default:
		t.board.Warn(health.Name(CheckPrefix+t.name), errors.New(first.why))
	}
}

// Standing returns how it stands now.
func (t *Tracker) Standing() Standing {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := Standing{
		Name: t.name, Active: t.active,
		Obstacle: cmp.Or(t.obstacles[:PartNotice]...).why, Notice: t.obstacles[PartNotice].why, Subject: cmp.Or(t.obstacles[:]...).subject,
	}
	if lag := time.Since(t.through); t.active && lag >= keepingUp {
		s.LagSeconds = int64(lag.Seconds())
	}
	return s
}
