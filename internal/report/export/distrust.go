package export

import (
	"context"
	"fmt"
	"time"
)

// holdForgotten holds the periods that may have been delivered in a time which the state has lost.
func (o *round) holdForgotten(ctx context.Context, known *count) error {
	var (
		before time.Time
		cause  string
	)
	if last := len(o.losses) - 1; last >= 0 && o.losses[last].Until.After(o.recoveredAt) {
		// Kafka may have been restored too. Whatever was over by then could have been sent.
		o.recoveredAt = o.losses[last].Until
		before, cause = o.Job.containing(o.recoveredAt).Since, "binlane recover was told that the state has lost writes"
	}
	switch {
	case known == nil && o.witnessed:
		before, cause = o.next, "Kafka has lost the job's count of deliveries, by which a restored state is noticed"
	case known != nil && known.Tries > o.Tries:
		o.Tries, o.Until = known.Tries, later(o.Until, known.Until)
		before, cause = later(before, known.Until), "the state has lost the record of a delivery, as after a restore"
		if !o.witnessed || o.seenAt.Before(known.Until) {
			o.forgottenUntil = known.Until
		}
	}
	if cause == "" {
		return nil
	}
	o.Log.Warn().Msgf("%s, so the periods before %s that are not known to be delivered are held", cause, before.Format(time.RFC3339))
	return o.store.distrust(ctx, before, doubt{cause}.Error(), o.account)
}

// mayRepeat returns why a file may have a line that an earlier one had, or "". A ledger that has lost
// an outcome but no call is not stopped. It learns the outcome again, and dates it from then.
func (o *round) mayRepeat(batch *Batch) string {
	if batch.firstCall.IsZero() || !batch.firstCall.Before(o.forgottenUntil) {
		return ""
	}
	return fmt.Sprintf("it has calls from before %s, and a file that the restored state has forgotten may have had their outcomes too: %s",
		o.forgottenUntil.Format(time.RFC3339), handOver)
}

const handOver = "write its file with --out, and hand over the lines that the receiver lacks"

// holdReopened holds the periods that were sent, and into which the state server's clock has gone back since the last round.
// Later outcomes are dated in them, and so are in no file.
func (o *round) holdReopened(ctx context.Context, skew time.Duration) error {
	earliest := o.now
	// The ledger may have noticed the step only after the last round.
	if back := skew - o.skew; back > 0 && o.seenAt.Add(-back-roundEvery).Before(earliest) {
		earliest = o.seenAt.Add(-back - roundEvery)
	}
	if !earliest.Before(o.Until) {
		return nil
	}
	const cause = "the state server's clock went back into it after its file was made, which may so lack outcomes: once it is over, " + handOver
	held, err := o.store.changeEntries(ctx, o.store.db, "stage = 'held', token = '', cause = ?", "stage IN ('begun', 'arrived', 'delivered') AND until > ?", cause, earliest)
	if held {
		o.Log.Error().Msgf("the state server's clock has gone back, so the periods that were sent and end after %s are held", earliest.Format(time.RFC3339))
	}
	return err
}
