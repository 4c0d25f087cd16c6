package faults

import (
	"fmt"
	"slices"
)

// routesReport is the part of a report that is about outboxes, the feed and its targets.
type routesReport struct {
	// AmidSnapshot counts the faults that struck just as the snapshot was let go on.
	AmidSnapshot int `json:"faults_amid_snapshot"`
	RolledBack   int `json:"sales_rolled_back"`
	Unanswered   int `json:"commits_unanswered"`
	// UndoneMessages and UndoneChanges count those that restores have taken back.
	UndoneMessages int `json:"messages_undone"`
	UndoneChanges  int `json:"changes_undone"`

	Outboxes   outboxVerdict  `json:"outboxes"`
	Feed       feedVerdict    `json:"feed"`
	Queues     []queueVerdict `json:"queues,omitempty"`
	NotRunning breach         `json:"not_running"`
	// Connections has each instance's replication connections once all is quiet.
	Connections []int `json:"replication_connections"`
	// ConnectionsAlone is nil if the run ended before it came to one instance.
	ConnectionsAlone *int `json:"replication_connections_alone"`
}

// A promise is broken if its breach counts any.
type promise struct {
	name string
	breach
	// mends means that the breach may only be a delay.
	mends bool
}

func (r *routesReport) promises() []promise {
	var connections breach
	if len(r.Connections) > 0 && slices.Max(r.Connections) > 1 {
		connections.add("the instances have %v", r.Connections)
	}
	if r.ConnectionsAlone != nil && *r.ConnectionsAlone != 1 {
		connections.add("one instance alone has %d", *r.ConnectionsAlone)
	}
	promises := []promise{
		{"messages missing", r.Outboxes.Missing, true},
		{"messages published but never committed", r.Outboxes.Uncommitted, false},
		{"messages altered", r.Outboxes.Altered, false},
		{"messages first seen out of order", r.Outboxes.OutOfOrder, false},
		{"outbox rows not DONE", r.Outboxes.NotDone, true},
		{"checksums that differ", r.Feed.WrongChecksum, true},
		{"rows wrong in the copy", r.Feed.WrongInCopy, true},
		{"rows wrong at the service", r.Feed.WrongAtService, true},
		{"changes that the service never got", r.Feed.Missing, true},
		{"records unreadable", breach{Count: r.Feed.Unreadable}, false},
		{"records repeated with other bytes", r.Feed.Altered, false},
		{"records first seen out of order", r.Feed.OutOfOrder, false},
		{"overlaps for an order", r.Feed.Overlaps, false},
		{"routes not running", r.NotRunning, true},
		{"wrong counts of replication connections", connections, true},
	}
	for _, q := range r.Queues {
		promises = append(promises,
			promise{"missing or wrong at " + q.Target, q.Missing, true},
			promise{"altered at " + q.Target, q.Altered, false},
			promise{"first seen out of order at " + q.Target, q.OutOfOrder, false})
	}
	return promises
}

// owed is how much of what is wrong binlane may yet put right.
func (r *routesReport) owed() (count int) {
	for _, p := range r.promises() {
		if p.mends {
			count += p.Count
		}
	}
	return count
}

func (r *routesReport) lines() []string {
	var lines []string
	add := func(name string, value any) { lines = append(lines, fmt.Sprintf("%s\t%v", name, value)) }
	add("sales rolled back", r.RolledBack)
	add("commits without an answer", r.Unanswered)
	add("outbox messages committed", r.Outboxes.Committed)
	add("  repeats on their topics", r.Outboxes.Repeats)
	add("orders", r.Feed.Orders)
	add("  changes", r.Feed.Changes)
	add("  checksum of the source", r.Feed.SourceChecksum)
	add("  checksum of the copy", r.Feed.CopyChecksum)
	add("calls to the service", r.Feed.Calls)
	add("  records of the snapshot", r.Feed.SnapshotRecords)
	add("  refused", r.Feed.Refused)
	add("  repeats", r.Feed.Repeats)
	add("  overlaps around a crash or freeze", r.Feed.ExcusedOverlaps)
	for _, q := range r.Queues {
		add("messages at "+q.Target, q.Messages)
		add("  repeats", q.Repeats)
	}
	add("messages that restores took back", r.UndoneMessages)
	add("changes that restores took back", r.UndoneChanges)
	add("replication connections", r.Connections)
	if r.ConnectionsAlone != nil {
		add("  of one instance alone", *r.ConnectionsAlone)
	}
	return lines
}
