package operator

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/pasted"
)

// mostBadNames is how many of them one refusal tells of.
const mostBadNames = 10

// Names are the transfers of a decision, as a person gave them.
type Names struct {
	Items []pasted.Item
	// Keys means that they are idempotency keys, and not ids.
	Keys bool
}

// BadNames says which of the Names cannot be used. Nothing was decided.
type BadNames []string

func (b BadNames) Error() string {
	more := ""
	if len(b) >= mostBadNames {
		more = "\n  (there may be more)"
	}
	return "nothing was decided; correct or remove these:\n  " + strings.Join(b[:min(len(b), mostBadNames)], "\n  ") + more
}

func (b *BadNames) add(item pasted.Item, why error) {
	name := fmt.Sprintf("%.80q", item.Text)
	if item.Line > 0 {
		name = fmt.Sprintf("line %d, %s", item.Line, name)
	}
	*b = append(*b, name+": "+why.Error())
}

// named is a subject with its place in its lane.
type named struct {
	machine.Subject
	place uint64
}

// find returns each of the transfers once, in the names' order. A line that names none may be a sign of the wrong list or column, so it refuses all.
func (k *Desk) find(ctx context.Context, names Names) (found []named, err error) {
	all, err := k.parse(names)
	if err != nil {
		return nil, err
	}
	var bad BadNames
	attempts := map[string]int{}
	for first := 0; first < len(all) && len(bad) < mostBadNames; first += batchSize {
		items, subjects := names.Items[first:], all[first:min(len(all), first+batchSize)]
		hasRow, err := k.spell(ctx, subjects)
		if err != nil {
			return nil, err
		}
		histories, err := k.Ledger.Histories(ctx, transfersOf(subjects)...)
		if err != nil {
			return nil, err
		}
		for i, s := range subjects {
			switch earlier, repeated := attempts[s.Transfer]; {
			case items[i].Line > 0 && !hasRow[i] && len(histories[s.Transfer]) == 0:
				bad.add(items[i], k.unknown(items[i], names.Keys))
			case repeated && earlier != s.Attempt:
				bad.add(items[i], errors.New("an earlier key names another attempt of its transfer"))
			case !repeated:
				attempts[s.Transfer] = s.Attempt
				found = append(found, named{s, placeInLane(histories[s.Transfer])})
			}
		}
	}
	if len(bad) > 0 {
		return nil, bad
	}
	return found, nil
}

func (k *Desk) unknown(item pasted.Item, keys bool) error {
	if _, _, err := k.Rules.ParseKey(item.Text); err == nil && !keys {
		return errors.New("it is a key, and no id: add --keys")
	}
	return fmt.Errorf("neither %s nor the ledger has such a transfer", k.Table)
}

// parse returns a subject for each of the names, or else what is wrong with them.
func (k *Desk) parse(names Names) ([]machine.Subject, error) {
	var bad BadNames
	subjects := make([]machine.Subject, len(names.Items))
	for i, item := range names.Items {
		s := &subjects[i]
		s.Transfer = item.Text
		if !names.Keys {
			continue
		}
		var err error
		if s.Transfer, s.Attempt, err = k.Rules.ParseKey(item.Text); err != nil {
			bad.add(item, err)
		}
	}
	if len(bad) > 0 {
		return nil, bad
	}
	return subjects, nil
}

// spell gives each subject its id as its row spells it, if that can be read, and reports which have a row.
// A key's id stays, since the ledger wrote it.
func (k *Desk) spell(ctx context.Context, subjects []machine.Subject) (hasRow []bool, err error) {
	locked, err := k.lock(ctx, transfersOf(subjects), dbserver.ForReading)
	if err != nil {
		return nil, err
	}
	locked.Release()
	hasRow = make([]bool, len(subjects))
	for i, s := range subjects {
		_, exact := locked.Rows[s.Transfer]
		hasRow[i] = exact || locked.Busy[s.Transfer]
		if hasRow[i] || s.Attempt > 0 {
			continue
		}
		alone, err := k.lock(ctx, []string{s.Transfer}, dbserver.ForReading)
		if err != nil {
			return nil, err
		}
		alone.Release()
		hasRow[i] = len(alone.Rows)+len(alone.Busy) > 0
		for spelling := range alone.Rows { // at most one
			subjects[i].Transfer = spelling
		}
	}
	return hasRow, nil
}

func transfersOf(subjects []machine.Subject) []string {
	ids := make([]string, len(subjects))
	for i, s := range subjects {
		ids[i] = s.Transfer
	}
	return ids
}
