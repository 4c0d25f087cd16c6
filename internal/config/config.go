// Package config reads binlane's configuration file.
//
// Its invariants:
//
//   - A Config from Load has its defaults applied, and has passed every check that needs no server.
//   - A scalar means the text that was written. YAML's guesses at types are not used, so 010 is
//     not 8 and NO is not false.
//   - ${NAME} is replaced after parsing and only once, so the environment cannot change the file's
//     structure.
//   - A file that nests or expands beyond the limits is refused before any of it is read.
//   - An error is one line with the file, the line if it is known, the cause and the fix. It never
//     shows a DSN, a password, a token, a URL, a header's value or the value of a ${NAME}.
//   - Whatever asks for TLS gets it, or is refused. A DSN from Load carries its section's TLS.
package config

import (
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/report/audit"
	"github.com/binlane/binlane/internal/report/export"
	"github.com/binlane/binlane/internal/route/feed"
	"github.com/binlane/binlane/internal/route/outbox"
	"github.com/binlane/binlane/internal/route/target"
)

// Config is one pipeline's configuration.
type Config struct {
	// Name scopes the pipeline's state and idempotency keys.
	Name   string
	Source Source
	State  State
	Kafka  Kafka
	// Executor, Writeback and Schedule are nil if the file has no such section.
	Executor   *Executor
	Writeback  *Writeback
	Schedule   *Schedule
	Audit      Audit
	Export     export.Settings
	ExportJobs []*export.Job
	Admin      Admin

	Outboxes []outbox.Config
	Feeds    []feed.Config
	// Targets are in the order of their feeds.
	Targets []target.Config
}

// HasTransfers is false for a pipeline that has only outboxes and feeds.
func (c *Config) HasTransfers() bool { return c.Source.Table != "" }

// Source is the application's server, and its table of transfers. Without one, only DSN is set.
type Source struct {
	DSN           *mysql.Config
	Schema, Table string
	Columns       Columns
	// Trigger is the statuses in which a transfer is to be executed, as they were written. binlane itself writes the first.
	Trigger []string
	Final   Final
	Where   source.Where
	// PlainColumns only look like a version or a soft-delete flag.
	PlainColumns []string
	// Fields are the other columns that may leave the database.
	Fields []string
	// Computed are in calls and exports, but not in records.
	Computed []source.Computed
	// Existing is "execute", "exclude", or "" if the user has not chosen.
	Existing string
	// OnGap is "halt" or "sweep".
	OnGap string
}

// Columns names the columns that binlane itself needs.
type Columns struct {
	// ID has one column or several.
	ID           []string
	User, Status string
	// Destination and Version are "" if transfers have none.
	Destination, Version string
}

// State is where binlane keeps its position and its ledger.
type State struct {
	// DSN is never the same pointer as Source.DSN.
	DSN    *mysql.Config
	Schema string
	// Retention is how long the bodies and answers of ended attempts are kept; 0 is for ever.
	Retention time.Duration
}

// Kafka is the cluster and the topic between the relay and the consumer.
type Kafka struct {
	Brokers      []string
	Topic, Group string
	// Partitions and ReplicationFactor apply when the topic is created. A factor of -1 is the
	// broker's default, and 0 is one that fits the cluster.
	Partitions, ReplicationFactor int
	SessionTimeout                time.Duration
	Security                      connect.Security
}

// Executor is the service that executes transfers, and the limits on calling it.
type Executor struct {
	// HTTP is accepted by executor.New.
	HTTP        executor.Config
	Idempotent  bool
	Timeout     time.Duration
	MaxInFlight int
	// PerDestination is the most of those calls that one destination may have; 0 without destinations.
	PerDestination int
	// Rate is in calls a second; 0 is no limit.
	Rate float64
	// Closed has the windows, with their destinations as they were typed.
	Closed calendar.Calendar
	// MaxAge is 0 for no limit.
	MaxAge time.Duration
	// SettleAfter is how long after a call's deadline a lookup's not_executed counts; with 0 it never does.
	SettleAfter time.Duration
	// LookupPaths are those that are kept of an accepting answer for the lookup.
	LookupPaths []string
}

// Writeback holds the statuses that binlane writes to a row. One that is unset is "".
type Writeback struct {
	Claimed, Succeeded, Rejected string
	// Set is the other columns that are written with them.
	Set source.Set
}

// Schedule describes the booked rows that binlane moves to the trigger status when they fall due.
type Schedule struct {
	// From is the status of a booked row, and Due the column with its time.
	From, Due string
	// DueFormat is zero for a column of a temporal type.
	DueFormat source.DueFormat
	// TimeZone is nil if unset.
	TimeZone *time.Location
	Every    time.Duration
}

// Audit is the comparison of table and ledger that a running pipeline repeats.
type Audit struct {
	// Every is 0 for never.
	Every  time.Duration
	Ignore []audit.Kind
	// Done and Cancelled are the application's statuses that mean paid, and called off.
	Done, Cancelled []string
}

// Admin is the address that serves health checks, metrics and the web page.
type Admin struct {
	Listen string
	// Token is "" if unset.
	Token string
}
