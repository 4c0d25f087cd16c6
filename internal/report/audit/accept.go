package audit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
)

// acceptableKinds can be true and in order, as after a payment was recalled.
var acceptableKinds = []Kind{PaidButCancelled, PaidNotDone, ChangedAfterPayment}

// acceptance stands for the finding, and for the row's values that it is about.
func (p pair) acceptance(kind Kind) ledger.Acceptance {
	values := string(p.row.StatusJSON)
	if kind == ChangedAfterPayment {
		values = ""
		for _, key := range p.changed {
			values += fmt.Sprintf("%q:%s,", key, gjson.GetBytes(p.row.Fields, gjson.Escape(key)).Raw)
		}
	}
	digest := sha256.Sum256([]byte(values))
	return ledger.Acceptance{Transfer: p.id, Kind: string(kind), Digest: string(digest[:])}
}

// Accept records that the paid transfers' rows are right as they are now, and returns the findings that this ends.
// If a transfer has none to accept, it records nothing.
func (a *Auditor) Accept(ctx context.Context, ids []string, by ledger.Signature, dryRun bool) ([]Finding, error) {
	var (
		accepted []ledger.Acceptance
		findings []Finding
	)
	r := a.newRun(Options{}, a.Table, source.Field{}, acceptableKinds, 0)
	for page := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(ids))), pageRows) {
		pairs, err := r.read(ctx, page)
		if err != nil {
			return nil, err
		}
		for _, p := range pairs {
			before := len(accepted)
			for _, v := range r.rules.judge(p.Dossier, p.sight) {
				if slices.Contains(acceptableKinds, v.kind) {
					accepted = append(accepted, p.acceptance(v.kind))
					findings = append(findings, r.finding(p, v.kind))
				}
			}
			if len(accepted) == before {
				return nil, fmt.Errorf("transfer %q has none of %v, so nothing was accepted: give the ids as binlane audit prints them", p.id, acceptableKinds)
			}
		}
	}
	if dryRun {
		return findings, nil
	}
	return findings, a.Ledger.Accept(ctx, accepted, by)
}
