package audit

import (
	"context"
	"slices"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/transfer"
)

const (
	// pageRows is how many transfers one query reads.
	pageRows = 500
	// pageBytes is about how much of their fields one query of examine reads.
	pageBytes = 4 << 20
)

// run is one audit.
type run struct {
	*Auditor
	Options
	// table also has the summed column.
	table    *source.Table
	summed   source.Field
	terms    []source.Field
	rules    rules
	meanings map[string]meaning // by status
	backlog  *backlog
	report   *Report

	// unsure and early wait for settle: for the ledger to be read again, and for their grace to end.
	unsure []unsure
	early  map[Kind][]string
	// known are an earlier audit's findings, which stand if this one cannot decide.
	known map[storedFinding]bool
	// seen, if set, is told of each pair that examine reads.
	seen func(pair)
}

// newRun looks for the kinds. mostRecords bounds the records on their way that it reads.
func (a *Auditor) newRun(o Options, table *source.Table, summed source.Field, kinds []Kind, mostRecords int) *run {
	o.Done, o.Cancelled = slices.Concat(a.Paid, o.Done), slices.Concat(a.CalledOff, o.Cancelled)
	r := &run{
		Auditor: a, Options: o, table: table, summed: summed, terms: a.Table.Terms(), meanings: map[string]meaning{}, early: map[Kind][]string{},
		rules:   rules{writesSucceeded: a.Succeeded != "", writesRejected: a.Rejected != "", knowsDone: a.Succeeded != "" || len(o.Done) > 0, grace: o.Grace},
		backlog: newBacklog(a.Route, a.Ledger, mostRecords),
		report: &Report{
			Since: o.Since, Until: o.Until, Sum: summed.Key,
			Outcomes: map[transfer.State]*Tally{}, PaidStatuses: map[string]int{}, Kinds: map[Kind]*Tally{}, Findings: []Finding{},
		},
	}
	for _, kind := range without(kinds, slices.Concat(a.Ignored, o.Ignore)) {
		r.report.Kinds[kind] = newTally(summed)
	}
	return r
}

// pair is a transfer's entries, and its row as it was after they were read.
type pair struct {
	id string
	ledger.Dossier
	// earlier has the entries of the rows that had the id before.
	earlier ledger.Dossier
	row     source.Row
	// A row that is neither found nor gone has an id that SQL cannot name.
	found bool
	sight
	accepted []ledger.Acceptance
}

// readsFields is false where it can be, since fields can be large.
func (r *run) readsFields() bool {
	return r.summed.Key != "" || r.report.Kinds[ChangedAfterPayment] != nil
}

// read returns a pair for each id, in order.
func (r *run) read(ctx context.Context, ids []string) ([]pair, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	withFields := r.readsFields()
	dossiers, err := r.Ledger.Dossiers(ctx, ids, withFields)
	if err != nil {
		return nil, err
	}
	rows, unnamable, err := r.table.Committed(ctx, ids, withFields)
	if err != nil {
		return nil, err
	}
	acceptances, err := r.Ledger.Acceptances(ctx, ids)
	if err != nil {
		return nil, err
	}
	accepted := map[string][]ledger.Acceptance{}
	for _, a := range acceptances {
		accepted[a.Transfer] = append(accepted[a.Transfer], a)
	}
	pairs := make([]pair, len(ids))
	for i, id := range ids {
		p := &pairs[i]
		p.id, p.accepted = id, accepted[id]
		p.Dossier, p.earlier = dossiers[id].Split()
		p.row, p.found = rows[id]
		if !p.found {
			p.gone, p.meaning = !unnamable[id], fitsPaid
			continue
		}
		p.status, p.userless = p.row.Status, p.row.User == ""
		if p.meaning, err = r.meaningOf(ctx, p.row); err != nil {
			return nil, err
		}
		if e := outcomeOf(p.History); e != nil && e.State == transfer.StateSucceeded {
			p.changed = source.ChangedTerms(r.terms, e.Fields, p.row.Fields)
		}
	}
	return pairs, nil
}

// examine looks for the kinds among the transfers.
func (r *run) examine(ctx context.Context, ids []string, kinds []Kind) error {
	size := pageRows
	if r.readsFields() {
		size = pageBytes / transfer.MaxFieldsBytes
	}
	for len(ids) > 0 {
		pairs, err := r.read(ctx, ids[:min(size, len(ids))])
		if err != nil {
			return err
		}
		largest := 1
		for _, p := range pairs {
			r.judge(p, kinds)
			if r.seen != nil {
				r.seen(p)
			}
			largest = max(largest, len(p.row.Fields))
		}
		ids, size = ids[len(pairs):], min(4*size, pageRows, pageBytes/largest)
	}
	return nil
}

func (r *run) judge(p pair, kinds []Kind) {
	if p.row.Unwanted {
		return
	}
	for _, v := range r.rules.judge(p.Dossier, p.sight) {
		if r.report.Kinds[v.kind] == nil || !slices.Contains(kinds, v.kind) {
			continue
		}
		if len(p.accepted) > 0 && slices.Contains(p.accepted, p.acceptance(v.kind)) {
			continue
		}
		switch f := r.finding(p, v.kind); {
		case v.wait > r.Wait:
			r.report.InGrace++
		case v.wait > 0:
			r.early[v.kind] = append(r.early[v.kind], p.id)
		case f.State == transfer.StateSucceeded: // which is final
			r.add(f)
		default:
			r.unsure = append(r.unsure, unsure{Finding: f, was: p.Version(), triggered: p.status == source.StatusTrigger})
		}
	}
}

func (r *run) finding(p pair, kind Kind) Finding {
	f := Finding{Kind: kind, TransferID: p.id, UserID: p.row.User, Fix: kind.Fix(), amounts: r.amountsOf(p)}
	if p.found {
		f.Status = r.table.Written(p.row)
	}
	if e := outcomeOf(p.History); e != nil {
		f.State = e.State
		if !p.found {
			f.UserID = e.RowUser()
		}
	}
	if kind == ChangedAfterPayment {
		f.Changed = p.changed
	}
	return f
}

func (r *run) amountsOf(p pair) (a amounts) {
	if r.summed.Key == "" {
		return a
	}
	if e := outcomeOf(p.History); e != nil && !r.summed.Unsent {
		a.sent = r.summed.NumberIn(e.Fields)
	}
	a.table = r.summed.NumberIn(p.row.Fields)
	return a
}

func (r *run) add(f Finding) {
	r.report.Discrepancies++
	tally := r.report.Kinds[f.Kind]
	tally.add(f.amounts)
	if tally.Count <= r.Limit {
		r.report.Findings = append(r.report.Findings, f)
	}
}
