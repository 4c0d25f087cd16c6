package trace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
)

var (
	errLedgerLost  = errors.New("the ledger could not be read to the end: try again")
	errCrowded     = fmt.Errorf("only %d of those that may be unpaid were looked at, and there are more", shownOfGroup)
	errManyEntries = fmt.Errorf("only the user's latest %d entries were looked at, and there are more", source.MostOfUser)
)

// userFacts are what a search for one user's transfers came to.
type userFacts struct {
	notes
	user, lane string
	place      ledger.Place
	now        time.Time
	// ids has each transfer once, those of the table first. rows has those that the table gave as the user's.
	ids  []string
	rows map[string]*source.Row
	// tableRead is false if the table did not answer. partial says why else it may have more rows.
	tableRead bool
	partial   error
	// cut says which groups have more transfers than are shown.
	cut [groups]bool
}

// searchUser reads the table first: whatever that shows has happened before the ledger is read.
func (t *Tracer) searchUser(ctx context.Context, typed string) (r *userFacts, err error) {
	r = &userFacts{user: typed, now: time.Now().UTC(), rows: map[string]*source.Row{}}
	if typed == "" {
		r.tableRead = true // a row without a user is nobody's
		return r, nil
	}
	found, err := t.rowsOfUser(ctx, r)
	r.tableRead = r.note("the user's rows", err)
	r.partial = found.Partial
	r.note("all of the user's rows", found.Partial)
	for i, row := range found.Rows {
		r.ids = append(r.ids, row.ID)
		r.rows[row.ID] = &found.Rows[i]
	}
	if r.lane, err = t.Ledger.Directory.FindLane(ctx, r.user); err != nil {
		return nil, err
	}
	entered, cut, err := t.Ledger.TransfersOf(ctx, r.user, source.MostOfUser)
	if cut {
		r.note("all of the user's entries", errManyEntries)
	}
	added := map[string]bool{}
	for _, id := range entered {
		if r.rows[id] == nil && !added[id] {
			added[id] = true
			r.ids = append(r.ids, id)
		}
	}
	return r, err
}

func (t *Tracer) rowsOfUser(ctx context.Context, r *userFacts) (source.UserRows, error) {
	if t.Table == nil {
		return source.UserRows{}, t.NoTable
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	r.user = t.Table.User(r.user)
	return t.Table.RowsOfUser(ctx, r.user)
}

// choose returns the first few transfers of each group.
func (t *Tracer) choose(ctx context.Context, r *userFacts) (chosen []string, err error) {
	glances, err := t.Ledger.Glances(ctx, r.ids)
	if err != nil {
		return nil, err
	}
	ranks := make(map[string]rank, len(r.ids))
	for _, id := range r.ids {
		ranks[id] = guessRank(glances[id], r.rows[id], t.Rules.Mark != "")
	}
	slices.SortStableFunc(r.ids, func(a, b string) int { return ranks[a].compare(ranks[b]) })
	var counts [groups]int
	for _, id := range r.ids {
		g := ranks[id].group
		counts[g]++
		r.cut[g] = counts[g] > shownOfGroup
		if !r.cut[g] {
			chosen = append(chosen, id)
		}
	}
	return chosen, nil
}

// readChosen returns the facts of the transfers that are shown, without what they wait for.
func (t *Tracer) readChosen(ctx context.Context, r *userFacts) ([]*facts, error) {
	ids, err := t.choose(ctx, r)
	if err != nil {
		return nil, err
	}
	all := make([]*facts, len(ids))
	for i, id := range ids {
		all[i] = &facts{Settings: &t.Settings, id: id, ledgerRead: true}
	}
	if err := t.readEach(ctx, r, all); err != nil {
		return nil, err
	}
	standing, err := t.Ledger.Standing(ctx)
	if err != nil {
		return nil, err
	}
	r.now = standing.Now
	for _, f := range all {
		f.now, f.way.Stopped = standing.Now, standing.Stopped
		if head := r.place.Head; head != nil && head.Transfer != f.id {
			f.place = r.place
		}
	}
	if err := t.readReuse(ctx, all...); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, func(f *facts) bool { return !r.owns(f) }), nil
}

// readEach is Tracer.steady for many transfers.
func (t *Tracer) readEach(ctx context.Context, r *userFacts, all []*facts) error {
	moving := slices.Clone(all)
	for round := 0; round <= mostRereads && len(moving) > 0; round++ {
		ids := idsOf(moving)
		if round > 0 {
			t.readRows(ctx, r, moving)
		}
		histories, err := t.Ledger.HistoriesWithFields(ctx, ids...)
		if err != nil {
			return err
		}
		moving = slices.DeleteFunc(moving, func(f *facts) bool {
			before := f.story.Entries
			f.story.Entries = histories[f.id]
			return round > 0 && unchanged(before, f.story.Entries)
		})
	}
	return nil
}

func (t *Tracer) readRows(ctx context.Context, r *userFacts, all []*facts) {
	var rows []source.Row
	if r.tableRead {
		ctx, cancel := context.WithTimeout(ctx, Timeout)
		defer cancel()
		var err error
		rows, err = t.Table.PeekAll(ctx, idsOf(all))
		r.tableRead = r.note("the user's rows", err)
	}
	for _, f := range all {
		f.row, f.rowRead = nil, r.tableRead
		if i := slices.IndexFunc(rows, func(row source.Row) bool { return row.ID == f.id }); i >= 0 {
			f.row = &rows[i]
		}
	}
}

// noteCrowding is for a group whose chosen transfers all turned out to belong to another, as after a sweep of paid rows. Nothing is known of its rest.
func (r *userFacts) noteCrowding(shown []Transfer) {
	for g := range groupPaid {
		if r.cut[g] && !slices.ContainsFunc(shown, func(t Transfer) bool { return t.rank.group == g }) {
			r.note("all of the user's transfers", errCrowded)
		}
	}
}

// owns is false for a transfer that has gone to another user before it was sent, and for one that has vanished unsent.
func (r *userFacts) owns(f *facts) bool {
	if r.rows[f.id] != nil && (f.row != nil || !f.rowRead) {
		return true
	}
	e := f.standing()
	if e == nil || e.User != r.lane && e.User != r.user {
		return false
	}
	switch {
	case f.row == nil || f.row.User == e.RowUser():
		return true
	case f.reused:
		return false
	}
	return e.Reason.Code != attempt.CodeChangedUser
}

func idsOf(all []*facts) []string {
	ids := make([]string, len(all))
	for i, f := range all {
		ids[i] = f.id
	}
	return ids
}
