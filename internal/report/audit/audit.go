// Package audit compares the application's table with the ledger.
//
// Invariants:
//   - It locks no row, and holds no transaction from one page to the next. A full audit writes nothing.
//   - No statement joins the table and the state, which may be on two servers.
//   - A transfer's entries are read before its row. If it is not paid, they are read again after, and
//     must be the same. So a finding is of a row and entries that stood together at one moment.
//   - A row in the trigger status counts as unseen only once all records from before it was read are
//     known to be in the ledger or of other transfers. No time that has passed stands in for that.
//   - A short audit moves its place in the binlog past a change only once the row was looked at, and its finding stored.
//     What the log cannot show is made up for by a whole round of the ledger.
//   - Memory does not grow with the table or the ledger.
package audit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/transfer"
)

// Auditor audits one pipeline.
type Auditor struct {
	Table  *source.Table
	Ledger *ledger.Ledger
	Store  Store
	Route  Route
	Log    Log
	// Succeeded and Rejected are writeback's statuses, or "".
	Succeeded, Rejected string
	// Paid and CalledOff are further statuses, which every audit of the pipeline takes as Options.Done and Options.Cancelled.
	Paid, CalledOff []string
	// Ignored are the kinds that no audit of the pipeline looks for.
	Ignored []Kind
}

// Options choose what an audit looks at.
type Options struct {
	// Since and Until may be zero.
	Since, Until time.Time
	// Sum is a column, or "".
	Sum string
	// Done and Cancelled are statuses that mean paid and called off, written as in the configuration.
	Done, Cancelled []string
	Ignore          []Kind
	// Grace is how long the application may take to give a row its outcome.
	Grace time.Duration
	// Wait bounds each wait: for a grace to end, and for reading the records that are on their way.
	Wait time.Duration
	// Limit bounds the findings of each kind that are kept. All are counted.
	Limit int
}

// Full audits the period's transfers, and every row in the trigger or the claimed status. It changes nothing.
// A source.ColumnError is about o.Sum.
func (a *Auditor) Full(ctx context.Context, o Options) (*Report, error) {
	table, summed := a.Table, source.Field{}
	if o.Sum != "" {
		var err error
		if table, summed, err = a.Table.WithNumber(ctx, o.Sum); err != nil {
			return nil, fmt.Errorf("--sum: %w", err)
		}
	}
	r := a.newRun(o, table, summed, Kinds, mostOnTheirWay)
	if err := r.walkLedger(ctx); err != nil {
		return nil, err
	}
	if err := r.walkTable(ctx); err != nil {
		return nil, err
	}
	if err := r.settle(ctx); err != nil {
		return nil, err
	}
	slices.SortStableFunc(r.report.Findings, func(x, y Finding) int { return slices.Index(Kinds, x.Kind) - slices.Index(Kinds, y.Kind) })
	return r.report, nil
}

func without(kinds, those []Kind) []Kind {
	return slices.DeleteFunc(slices.Clone(kinds), func(k Kind) bool { return slices.Contains(those, k) })
}

// walkLedger takes each transfer at its first entry in the period, so none is taken twice.
func (r *run) walkLedger(ctx context.Context) error {
	kinds := without(Kinds, rowKinds)
	return r.Ledger.EachDated(ctx, r.Since, r.Until, pageRows, func(refs []attempt.Ref) error {
		ids := make([]string, len(refs))
		for i, ref := range refs {
			ids[i] = ref.Transfer
		}
		pairs, err := r.read(ctx, ids)
		for i, p := range pairs {
			if r.beginsAt(p.Dossier, refs[i]) {
				r.count(p)
				r.judge(p, kinds)
				r.countForgotten(p)
			}
			// An earlier row with the id is gone, but its payment still belongs in the totals.
			for rest := p.earlier; len(rest.History) > 0; {
				former := pair{id: p.id}
				former.Dossier, rest = rest.Split()
				if r.beginsAt(former.Dossier, refs[i]) {
					r.count(former)
				}
			}
		}
		if err != nil {
			return err
		}
		return r.makeRoom(ctx)
	})
}

func (r *run) beginsAt(d ledger.Dossier, ref attempt.Ref) bool {
	first := slices.IndexFunc(d.Times, r.inPeriod)
	return first >= 0 && d.History[first].Seq == ref.Seq
}

// countForgotten takes a transfer as undecided if only the executor knows whether it was paid, and neither a lane nor maybe_paid shows that.
func (r *run) countForgotten(p pair) {
	e := outcomeOf(p.History)
	unfinished := p.status == source.StatusTrigger || p.status == source.StatusClaimed
	if p.History.Suspect() && e.State.Ended() && e.State != transfer.StateSucceeded && !unfinished {
		r.report.Undecided++
		r.report.Why = "they " + diagnosis.Suspect + ": ask the executor about those in binlane list --suspect, and run binlane resolve"
	}
}

func (r *run) inPeriod(at time.Time) bool {
	return !at.Before(r.Since) && (r.Until.IsZero() || at.Before(r.Until))
}

// count adds a transfer to the totals of the period that has its outcome's entry.
func (r *run) count(p pair) {
	r.report.Transfers++
	e := outcomeOf(p.History)
	if !r.inPeriod(p.Times[slices.Index(p.History, e)]) {
		return
	}
	if r.report.Outcomes[e.State] == nil {
		r.report.Outcomes[e.State] = newTally(r.summed)
	}
	r.report.Outcomes[e.State].add(r.amountsOf(p))
	if statuses := r.report.PaidStatuses; e.State == transfer.StateSucceeded && p.found {
		if status := r.table.Written(p.row); len(statuses) < rememberedStatuses || statuses[status] > 0 {
			statuses[status]++
		}
	}
}

func (r *run) walkTable(ctx context.Context) error {
	return r.table.EachUnfinished(ctx, func(ids []string) error {
		for page := range slices.Chunk(ids, pageRows) {
			if err := r.examine(ctx, page, rowKinds); err != nil {
				return err
			}
			if err := r.makeRoom(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}
