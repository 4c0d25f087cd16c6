package consumer

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/connect"
)

// RequireWhole fails if a consumer would stop the ledger for its lost writes, or has. It writes nothing.
func RequireWhole(ctx context.Context, l *ledger.Ledger, cluster *connect.Kafka, group, pipeline string) error {
	pinned, err := l.Topic(ctx)
	if err != nil {
		return err
	}
	counts, err := l.Counts(ctx)
	if err != nil {
		return err
	}
	witnessed, err := readCounts(ctx, cluster, group, pinned.Name, pipeline)
	if err != nil {
		return fmt.Errorf("read the offsets of group %s, by which a restored ledger is noticed: %w", group, err)
	}
	whole, err := l.Whole(ctx, witnessed)
	if err == nil && (!whole || unproven(counts, witnessed)) {
		return fmt.Errorf("payments may be missing, since %w", diagnosis.LedgerStopped())
	}
	return err
}

func countPrefix(pipeline string) string { return "binlane:" + pipeline + ":" }

// readCounts returns those that Kafka has, by partition. It may return some beside an error.
func readCounts(ctx context.Context, cluster *connect.Kafka, group, topic, pipeline string) (map[int]uint64, error) {
	notes, err := cluster.OffsetNotes(ctx, group, topic)
	counts := map[int]uint64{}
	for partition, note := range notes {
		digits, ours := strings.CutPrefix(note, countPrefix(pipeline))
		if count, malformed := strconv.ParseUint(digits, 10, 64); ours && malformed == nil {
			counts[partition] = count
		}
	}
	return counts, err
}

// unproven reports whether Kafka lacks a count that it was given.
func unproven(counts ledger.Counts, witnessed map[int]uint64) bool {
	for partition, c := range counts {
		if _, found := witnessed[partition]; c.Witnessed && !found {
			return true
		}
	}
	return false
}
