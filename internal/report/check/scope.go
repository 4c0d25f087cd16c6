package check

import (
	"context"
	"fmt"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/scope"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// checkScope tells of the rows that only a wider setting chooses. It counts those whose move the relay has yet to read too.
func (r *run) checkScope(ctx context.Context, check string, limit int) {
	if r.opened == nil {
		r.unchecked(check, "they need a table that fits")
		return
	}
	keys, count, err := r.countNewcomers(ctx, limit)
	found := fmt.Sprintf("%s changed; rows that only now match: up to %d", keys, count)
	if count > limit {
		found = fmt.Sprintf("%s changed; rows that only now match: more than %d", keys, limit)
	}
	switch {
	case err != nil && !absent(err):
		r.unchecked(check, fmt.Sprintf("the rows that only a changed setting chooses could not be counted: %v", err))
	case count == 0:
		r.ok(check, "the first start is past")
	case r.Existing == "exclude":
		r.ok(check, found+"; the next start will exclude them")
	case r.Existing == "execute":
		r.add(Finding{
			Check: check, Result: Advice, Found: found + "; the next start will execute them", Needed: "a choice that is meant for these rows",
			Fix: "set source.existing to exclude if they are old or another system has them",
		})
	default:
		r.add(Finding{Check: check, Result: Wrong, Found: found, Needed: "a choice", Fix: chooseExisting})
	}
}

func (r *run) countNewcomers(ctx context.Context, limit int) (keys string, count int, err error) {
	l, err := ledger.Find(ctx, r.stateDB, r.Name, ledger.Source{})
	if err != nil {
		return "", 0, err
	}
	record := scope.Record{State: r.stateDB, Ledger: l, Table: r.opened}
	known, err := record.Load(ctx)
	if keys = record.Widened(known); err != nil || keys == "" {
		return "", 0, err
	}
	users, err := record.Newcomers(ctx, dbserver.AnyServer, known, limit)
	return keys, len(users), err
}
