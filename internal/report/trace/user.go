package trace

import (
	"context"
	"math"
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

// User is what the ledger has of one user.
type User struct {
	UserID string `json:"user_id"`
	// Head is the entry that the lane waits for, or nil. InLane counts those that have not ended, up to ledger.MostAhead.
	Head   *Entry `json:"head"`
	InLane int    `json:"in_lane"`
	// Entries are the latest, newest first. More means that there are earlier ones.
	Entries []Entry `json:"entries"`
	More    bool    `json:"more"`
}

// User takes a user in any spelling. It needs the Table and the Ledger.
func (t *Tracer) User(ctx context.Context, typed string) (*User, error) {
	if len(typed) > transfer.MaxIDBytes {
		return nil, ErrTooLong
	}
	u := &User{UserID: t.Table.User(typed), Entries: []Entry{}}
	lane, err := t.Ledger.Directory.FindLane(ctx, u.UserID)
	if err != nil || lane == "" {
		return u, err
	}
	place, err := t.Ledger.Place(ctx, lane, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	u.InLane = place.Ahead
	if place.Head != nil {
		u.Head = new(entryOf(place.Head))
	}
	latest, err := t.Ledger.List(ctx, ledger.Filter{User: u.UserID}, ledger.Page{Newest: true, Limit: shownEntries + 1})
	for _, e := range latest[:min(len(latest), shownEntries)] {
		u.Entries = append(u.Entries, entryOf(e))
	}
	u.More = len(latest) > shownEntries
	return u, err
}
