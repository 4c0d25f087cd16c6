package operator

import (
	"context"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/transfer"
)

const (
	// mostFieldBytes bounds the fields of one page of a list.
	mostFieldBytes = 64 << 20
	// fieldsAtOnce is as many as fit that, whatever their size.
	fieldsAtOnce = mostFieldBytes / transfer.MaxFieldsBytes
)

// Origin says where an entry's fields were read.
type Origin string

// The origins.
const (
	FromCall Origin = "call"
	FromRow  Origin = "row"
)

// Fields are those of an entry's call, or else its row's present ones.
type Fields struct {
	// Object is nil, and From is "", if retention has pruned the call's, or the row is gone or unreadable.
	Object []byte
	From   Origin
}

// Fields returns those of each of the first entries, for as many as memory is set aside for.
func (k *Desk) Fields(ctx context.Context, entries []*attempt.Entry) (all []Fields, err error) {
	for size := 0; len(all) < len(entries) && size < mostFieldBytes; {
		rest := entries[len(all):]
		some, err := k.readFields(ctx, rest[:min(len(rest), fieldsAtOnce)])
		if err != nil {
			return nil, err
		}
		for _, f := range some {
			size += len(f.Object)
		}
		all = append(all, some...)
	}
	return all, nil
}

func (k *Desk) readFields(ctx context.Context, entries []*attempt.Entry) ([]Fields, error) {
	var ids, unsent []string
	for _, e := range entries {
		ids = append(ids, e.Transfer)
		if e.Call == 0 {
			unsent = append(unsent, e.Transfer)
		}
	}
	histories, err := k.Ledger.HistoriesWithFields(ctx, ids...)
	if err != nil {
		return nil, err
	}
	present, err := k.Table.PeekFields(ctx, unsent)
	if err != nil {
		return nil, err
	}
	fields := make([]Fields, len(entries))
	for i, listed := range entries {
		h := histories[listed.Transfer]
		switch e := h.Entry(listed.Seq); {
		case e != nil && e.Fields != nil && !e.Pruned():
			fields[i] = Fields{e.Fields, FromCall}
		case listed.Call == 0 && !h.Former(listed) && present[listed.Transfer] != nil:
			fields[i] = Fields{present[listed.Transfer], FromRow}
		}
	}
	return fields, nil
}
