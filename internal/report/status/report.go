package status

import (
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/diagnosis"
)

// Report is a pipeline at one moment. A member that could not be read is null, never zero, and a check says why.
type Report struct {
	Pipeline string    `json:"pipeline"`
	At       time.Time `json:"at"`
	// Healthy means that no check is failing or stale.
	Healthy  bool     `json:"healthy"`
	Headline Headline `json:"headline"`
	Checks   []Check  `json:"checks"`

	// Transfers is false if the pipeline has only other routes. All from Position on is then null.
	Transfers bool     `json:"transfers"`
	Routes    []Route  `json:"routes"`
	Exports   []Export `json:"exports"`

	Instances []Instance `json:"instances"`
	Position  *Position  `json:"position"`
	// LagSeconds is the age of the moment before which every move is on the topic.
	LagSeconds *float64 `json:"lag_seconds"`

	Backlog *Backlog `json:"backlog"`
	Ended   *Ended   `json:"ended"`
	// OldestWaitSeconds is 0 if nothing waits. It and the next are null in place of a 0 while the backlog is not complete.
	OldestWaitSeconds *float64 `json:"oldest_wait_seconds"`
	// OldestOpenWaitSeconds leaves out the time in windows, and the lanes that wait for an accepted call.
	OldestOpenWaitSeconds *float64          `json:"oldest_open_wait_seconds"`
	Calls                 *Calls            `json:"calls"`
	Pauses                []Pause           `json:"pauses"`
	Closed                []calendar.Closed `json:"closed"`
	Held                  *Held             `json:"held"`
	Doubts                *Doubts           `json:"doubts"`
	// Destinations is also null if transfers have none.
	Destinations *Destinations `json:"destinations"`

	// EndedPerSecond is the throughput of the last half minute.
	EndedPerSecond *float64 `json:"ended_per_second"`
	// DrainSeconds is how long the backlog's flowing part takes at that rate. It is also null while that tells nothing.
	DrainSeconds *float64 `json:"drain_seconds"`
	// Audit is also null before the first short audit.
	Audit *Audit `json:"audit"`
}

// Running counts the live instances that run the loop.
func (r *Report) Running(role diagnosis.Role) (count int) {
	for _, i := range r.Instances {
		if i.Alive && i.Has(role) {
			count++
		}
	}
	return count
}

// Level is how a check stands.
type Level string

// The levels.
const (
	LevelOK Level = "ok"
	// LevelWarning is worth a look, or was chosen by an operator. It is no problem.
	LevelWarning Level = "warning"
	// LevelUnknown means that the check could not be made. Another says why.
	LevelUnknown Level = "unknown"
	// LevelStale means that whoever should make the check has gone quiet.
	LevelStale   Level = "stale"
	LevelFailing Level = "failing"
)

// Problem reports whether the level keeps a pipeline from being healthy.
func (l Level) Problem() bool { return l == LevelFailing || l == LevelStale }

// Check is one named finding. Its texts hold no row value.
type Check struct {
	Name   string `json:"name"`
	Level  Level  `json:"level"`
	Detail string `json:"detail"`
	// Fix is empty if there is nothing to do, or if Detail says what.
	Fix string `json:"fix,omitempty"`
}

// Process is what a running process says of itself.
type Process struct {
	Host string `json:"host"`
	PID  int    `json:"pid"`
	// Admin is the address that it listens at.
	Admin   string           `json:"admin"`
	Version string           `json:"version"`
	Roles   []diagnosis.Role `json:"roles"`
}

func (p Process) String() string { return fmt.Sprintf("process %d on %s", p.PID, p.Host) }

// Has reports whether the process runs the loop.
func (p Process) Has(role diagnosis.Role) bool { return slices.Contains(p.Roles, role) }

// Instance is a process that runs, or that died a short while ago and has not been replaced.
type Instance struct {
	Process
	// Alive is false if it has crashed, is frozen, or cannot reach the state.
	Alive     bool      `json:"alive"`
	StartedAt time.Time `json:"started_at"`
	SeenAt    time.Time `json:"seen_at"`
	// Checks are those of its own that do not pass.
	Checks []Check `json:"checks"`
}

// Position is the relay's saved place in the binlog.
type Position struct {
	File    string    `json:"file"`
	Offset  uint64    `json:"offset"`
	GTIDs   string    `json:"gtids,omitempty"`
	SavedAt time.Time `json:"saved_at"`
}

// Ended counts the entries that have ended since the pipeline began.
type Ended struct {
	Total     int64 `json:"total"`
	Succeeded int64 `json:"succeeded"`
	Rejected  int64 `json:"rejected"`
	Deferred  int64 `json:"deferred"`
	Skipped   int64 `json:"skipped"`
	Excluded  int64 `json:"excluded"`
}

// Calls are those of all instances.
type Calls struct {
	InFlight int `json:"in_flight"`
	// Limit is the one that the running consumers keep to, or else the configuration's. It is 0 if the configuration has no executor.
	Limit int `json:"limit"`
	// PerDestination and Rate are the running consumers' other limits, or 0 for none.
	PerDestination int     `json:"limit_per_destination,omitzero"`
	Rate           float64 `json:"rate,omitzero"`
}

// Reasons lists the conditions that a Pause can tell of.
var Reasons = []diagnosis.Name{
	diagnosis.NamePaused, diagnosis.NameBreaker, diagnosis.NameLedgerStopped, diagnosis.NameUnreachable,
	diagnosis.NameDestinationPaused, diagnosis.NameDestinationBreaker, diagnosis.NameGap, diagnosis.NameRepartition,
}

// Pause is one thing that keeps calls or records back.
type Pause struct {
	Reason diagnosis.Name `json:"reason"`
	// Destination is a row value, and so may be in Fix.
	Destination string `json:"destination,omitempty"`
	Detail      string `json:"detail"`
	// Fix is the advice and the choices in one text.
	Fix string `json:"fix"`
	// Advice is what no command does.
	Advice  string             `json:"advice,omitempty"`
	Choices []diagnosis.Choice `json:"choices"`
	// Until is when an operator's pause ends by itself, if it does.
	Until time.Time `json:"until,omitzero"`
	// By is who ordered it, if that is known.
	By string `json:"by,omitempty"`
}

// Audit is the latest short audit.
type Audit struct {
	At time.Time `json:"at"`
	// Found counts the discrepancies of each kind.
	Found map[string]int64 `json:"found"`
	// Undecided counts the rows that it could not judge.
	Undecided int `json:"undecided"`
}
