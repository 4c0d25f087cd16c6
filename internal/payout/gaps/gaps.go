// Package gaps names the causes of gaps that do not come from the log, and says which gaps need a person.
package gaps

import (
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

const (
	// Existing stands for the time before the first start.
	Existing = "existing"
	// Topic means that Kafka dropped records before they were taken in, or that the topic was made again.
	Topic = "topic"
)

// SweptByRelay reports whether a running relay clears the gap by itself.
func SweptByRelay(gap *position.Gap, sweepOnGap bool) bool {
	return sweepOnGap && gap.Cause != string(transfer.CauseIDs) || gap.Cause == Existing
}
