package trace

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

const shownEntries = 25

// Entry is one line of a list.
type Entry struct {
	Entry       uint64         `json:"entry"`
	TransferID  string         `json:"transfer_id"`
	UserID      string         `json:"user_id"`
	Destination string         `json:"destination,omitempty"`
	State       transfer.State `json:"state"`
	Reason      string         `json:"reason,omitempty"`
	EnteredAt   time.Time      `json:"entered_at"`
	ChangedAt   time.Time      `json:"changed_at"`
}

func entryOf(e *attempt.Entry) Entry {
	return Entry{e.Seq, e.Transfer, e.RowUser(), e.Destination, e.State, diagnosis.Reason(e.Reason), e.EnteredAt, e.ChangedAt}
}

// User is what the table and the ledger have of one user. Its JSON form is documented.
type User struct {
	UserID string    `json:"user_id"`
	At     time.Time `json:"at"`
	// Answer is the rest in a sentence.
	Answer string `json:"answer"`
	// Transfers has each once, with the unpaid ones first. MoreTransfers means that some were found and left out.
	Transfers     []Transfer `json:"transfers"`
	MoreTransfers bool       `json:"more_transfers"`
	// Complete means that all of the user's rows and entries were looked at. Otherwise Unread says why not.
	Complete bool     `json:"complete"`
	Unread   []string `json:"unread"`
	// First is the trace of the first transfer, if that is open or declined. It is otherwise nil.
	First *Trace `json:"first"`

	// Head is the entry that the lane waits for, or nil. InLane counts those that have not ended, up to ledger.MostAhead.
	Head   *Entry `json:"head"`
	InLane int    `json:"in_lane"`
	// Entries are the latest, newest first. More means that there are earlier ones.
	Entries []Entry `json:"entries"`
	More    bool    `json:"more"`
}

// Transfer is one of a user's. Its State and Payment are those of its Trace.
type Transfer struct {
	TransferID string         `json:"transfer_id"`
	State      transfer.State `json:"state"`
	Payment    Payment        `json:"payment"`
	// Summary completes a sentence that begins with the transfer.
	Summary string `json:"summary"`
	// Status and Due are its row's, and left out if that is gone or was not read.
	Status json.RawMessage `json:"status,omitempty"`
	Due    time.Time       `json:"due,omitzero"`
	// ChangedAt is zero if it has no entry.
	ChangedAt time.Time `json:"changed_at,omitzero"`

	rank rank
}

func (f *facts) listed() Transfer {
	traced := f.explain()
	v := f.firstLine(traced.Waits)
	v.at = time.Time{} // the exact time takes the answers, which a list does not read
	item := Transfer{TransferID: f.id, State: traced.State, Payment: v.payment, Summary: v.String()}
	if f.row != nil {
		item.Status, item.Due = f.row.StatusJSON, f.row.Due.UTC()
	}
	var seq uint64
	if e := f.standing(); e != nil && !f.reused {
		item.ChangedAt = e.ChangedAt
		if v.payment != PaymentPending || !e.State.Ended() { // one that is to start again has no place in the lane yet
			seq = e.Seq
		}
	}
	item.rank = rankOf(v.payment, seq, f.row)
	return item
}

// User takes a user in any spelling. It needs the Ledger, and says what it can without the Table.
func (t *Tracer) User(ctx context.Context, typed string) (*User, error) {
	switch {
	case len(typed) > transfer.MaxIDBytes:
		return nil, ErrTooLong
	case t.Ledger == nil:
		return nil, t.NoLedger
	}
	r, err := t.searchUser(ctx, typed)
	if err != nil {
		return nil, err
	}
	u := &User{UserID: r.user, Transfers: []Transfer{}, Entries: []Entry{}}
	if err := t.readLane(ctx, u, r); err != nil {
		return nil, err
	}
	chosen, err := t.readChosen(ctx, r)
	if err != nil {
		return nil, err
	}
	for _, f := range chosen {
		u.Transfers = append(u.Transfers, f.listed())
	}
	if err := t.traceFirst(ctx, u); err != nil {
		return nil, err
	}
	r.noteCrowding(u.Transfers)
	u.At, u.Unread = r.now, append([]string{}, r.unread...)
	u.Complete = len(r.unread) == 0
	u.MoreTransfers = slices.Contains(r.cut[:], true)
	u.Answer = r.answer(u.Transfers)
	return u, nil
}

// traceFirst orders the transfers, and traces the first. Its line then says what the trace does, which is the later reading.
func (t *Tracer) traceFirst(ctx context.Context, u *User) error {
	byRank := func(a, b Transfer) int { return a.rank.compare(b.rank) }
	slices.SortStableFunc(u.Transfers, byRank)
	if len(u.Transfers) == 0 || u.Transfers[0].rank.group > groupDeclined {
		return nil
	}
	f, err := t.read(ctx, u.Transfers[0].TransferID)
	if err != nil || !f.ledgerRead {
		return cmp.Or(err, ctx.Err(), errLedgerLost)
	}
	u.Transfers[0] = f.listed()
	slices.SortStableFunc(u.Transfers, byRank)
	if first := u.Transfers[0]; first.TransferID == f.id && first.rank.group <= groupDeclined {
		u.First = f.explain()
	}
	return nil
}

func (t *Tracer) readLane(ctx context.Context, u *User, r *userFacts) error {
	if r.lane == "" {
		return nil
	}
	place, err := t.Ledger.Place(ctx, r.lane, math.MaxInt64)
	if err != nil {
		return err
	}
	r.place, u.InLane = place, place.Ahead
	if place.Head != nil {
		u.Head = new(entryOf(place.Head))
	}
	latest, err := t.Ledger.List(ctx, ledger.Filter{User: u.UserID}, ledger.Page{Newest: true, Limit: shownEntries + 1})
	for _, e := range latest[:min(len(latest), shownEntries)] {
		u.Entries = append(u.Entries, entryOf(e))
	}
	u.More = len(latest) > shownEntries
	return err
}
