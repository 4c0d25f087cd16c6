package consumer

import (
	"context"
	"maps"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/payout/template"
)

// readResults asks the ledger for what the templates of writeback.set need, if anything. No row is held yet.
func (w *writer) readResults(ctx context.Context, b *batch) error {
	set, status := w.Table.Set(), source.StatusSucceeded
	if w.chore == attempt.ChoreWriteRefusal {
		status = source.StatusRejected
	}
	if !set.Uses(status, template.Answer, template.User, template.Key, template.Field) {
		return nil
	}
	histories, err := w.Ledger.Histories(ctx, transfersOf(b.heads)...)
	if err == nil && set.Uses(status, template.Field) {
		b.heads = b.fitting(b.heads, histories)
		histories, err = w.Ledger.HistoriesWithFields(ctx, transfersOf(b.heads)...)
	}
	if err != nil {
		return err
	}
	// Of two chores of one transfer, only the later attempt's can be written.
	latest := map[string]int{}
	b.results = make(source.Results, len(b.heads))
	for _, h := range b.heads {
		e := histories[h.Transfer].Entry(h.Seq)
		if e == nil || e.Attempt < latest[h.Transfer] {
			continue
		}
		latest[h.Transfer] = e.Attempt
		b.results[h.Transfer] = template.Values{User: e.RowUser(), Key: w.Rules.Key(e.Transfer, e.Attempt), Fields: e.Fields, Answer: e.Result}
	}
	return nil
}

// noteOmitted takes what a committed write left out.
func (b *batch) noteOmitted(omitted map[string][]source.Omission) {
	if b.omitted == nil {
		b.omitted = omitted
	} else {
		maps.Copy(b.omitted, omitted)
	}
}

func (b *batch) omissionsOf(transfer string) (omissions []attempt.Omission) {
	for _, o := range b.omitted[transfer] {
		omissions = append(omissions, attempt.Omission(o))
	}
	return omissions
}

// logOmitted writes one line for a batch, since a wrong path would be in each transfer.
func (w *writer) logOmitted(b *batch) {
	for _, h := range b.heads {
		if omissions := b.omitted[h.Transfer]; len(omissions) > 0 {
			w.Log.Warn().Int("transfers", len(b.omitted)).Uint64("entry", h.Seq).Str("column", omissions[0].Column).Str("why", omissions[0].Why).
				Msg("the status is written, but a value of writeback.set is left out")
			return
		}
	}
}
