package audit

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/binlane/binlane/internal/payout/source"
)

// meaning is what a status says of a payment.
type meaning int

const (
	meansNothing meaning = iota
	// meansPaid is only ever stated, by the configuration or a flag.
	meansPaid
	// fitsPaid may follow a payment, but does not claim one.
	fitsPaid
	meansCancelled
)

// rememberedStatuses bounds what is kept by status, should the column hold free text.
const rememberedStatuses = 100

// Both match a whole label in lower case, without its separators. So CANCEL_FAILED, NOT_CANCELLED and NOTIFY_FAILED match neither.
var (
	soundsCancelled = regexp.MustCompile(`^` + subject + `((user|customer|admin|system|auto)?(cancel|canceled|cancelled|cancelling|cancellation|cncl|void|voided|revoked|aborted|annulled|withdrawn|취소)` +
		`(by[a-z]+|requested|done|complete|completed|완료|됨)?|fail|failed|failure|reject|rejected|declined|denied|error|expired|deleted|unpaid|실패|거절)$`)
	soundsPaid = regexp.MustCompile(`^` + subject + `(done|ok|success|successful|succeeded|complete|completed|finished|paid|sent|executed|processed|transferred|` +
		`confirmed|settled|cleared|reconciled|notified|closed|archived|refunded|returned|reversed|완료|성공)$`)
	separators = strings.NewReplacer("_", "", "-", "", " ", "", ".", "")
)

const subject = `(status|transfer|payment|payout|order|이체|송금)?`

// sound guesses from a label's words.
func sound(label string) meaning {
	switch words := separators.Replace(strings.ToLower(label)); {
	case soundsCancelled.MatchString(words):
		return meansCancelled
	case soundsPaid.MatchString(words):
		return fitsPaid
	}
	return meansNothing
}

// meaningOf puts what the operator says before the configuration, and that before a guess.
func (r *run) meaningOf(ctx context.Context, row source.Row) (meaning, error) {
	m, known := r.meanings[string(row.StatusJSON)]
	if known {
		return m, nil
	}
	done, doneErr := r.table.InStatus(ctx, row, r.Done...)
	cancelled, cancelledErr := r.table.InStatus(ctx, row, r.Cancelled...)
	rejected, rejectedErr := r.table.InStatus(ctx, row, r.writtenRejected()...)
	if err := cmp.Or(doneErr, cancelledErr, rejectedErr); err != nil {
		return m, err
	}
	switch succeeded := row.Status == source.StatusSucceeded; {
	case cancelled:
		m = meansCancelled
	case rejected && (done || succeeded): // the two outcomes may share a status
		m = fitsPaid
	case done || succeeded:
		m = meansPaid
	case rejected:
		m = meansCancelled
	default:
		m = sound(r.table.Written(row))
	}
	if len(r.meanings) < rememberedStatuses {
		r.meanings[string(row.StatusJSON)] = m
	}
	return m, nil
}

func (a *Auditor) writtenRejected() []string {
	if a.Rejected == "" {
		return nil
	}
	return []string{a.Rejected}
}
