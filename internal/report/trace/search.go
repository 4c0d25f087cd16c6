package trace

import (
	"context"
	"slices"

	"github.com/binlane/binlane/transfer"
)

// Match says whether something has an id.
type Match string

// The values.
const (
	MatchYes Match = "yes"
	MatchNo  Match = "no"
	// MatchUnknown means that none was found, but not all could be searched.
	MatchUnknown Match = "unknown"
)

func matchOf(found, searched bool) Match {
	switch {
	case found:
		return MatchYes
	case searched:
		return MatchNo
	}
	return MatchUnknown
}

// Matches say what an id stands for. They tell nothing more, since one of the two is likely another customer's.
// Their JSON form is documented.
type Matches struct {
	ID       string `json:"id"`
	Transfer Match  `json:"transfer"`
	User     Match  `json:"user"`
	// Answer is the rest in a sentence.
	Answer string   `json:"answer"`
	Unread []string `json:"unread"`
}

// Search takes an id in any spelling. It fails only if neither the table nor the ledger can be read.
func (t *Tracer) Search(ctx context.Context, typed string) (*Matches, error) {
	if len(typed) > transfer.MaxIDBytes {
		return nil, ErrTooLong
	}
	f, err := t.readOnce(ctx, typed)
	if err != nil {
		return nil, err
	}
	m := &Matches{ID: typed, Transfer: matchOf(f.row != nil || len(f.story.Entries) > 0, f.rowRead && f.ledgerRead), User: MatchUnknown}
	if f.ledgerRead {
		m.User = t.matchUser(ctx, typed, f)
	}
	m.Unread = append([]string{}, f.unread...)
	m.Answer = m.answer()
	return m, nil
}

func (t *Tracer) matchUser(ctx context.Context, typed string, f *facts) Match {
	r, err := t.searchUser(ctx, typed)
	if !f.note("the user's entries", err) {
		return MatchUnknown
	}
	if len(r.ids) == 0 {
		f.unread = slices.Concat(f.unread, r.unread)
	}
	return matchOf(len(r.ids) > 0, len(r.unread) == 0)
}

func (m *Matches) answer() string {
	id := name(m.ID)
	switch [2]Match{m.Transfer, m.User} {
	case [2]Match{MatchYes, MatchYes}:
		return id + " is the id of a transfer, and also of a user. They may belong to different customers."
	case [2]Match{MatchYes, MatchNo}:
		return id + " is the id of a transfer."
	case [2]Match{MatchNo, MatchYes}:
		return id + " is the id of a user."
	case [2]Match{MatchYes, MatchUnknown}:
		return id + " is the id of a transfer, and may also be a user's. They may belong to different customers."
	case [2]Match{MatchUnknown, MatchYes}:
		return id + " is the id of a user, and may also be a transfer's. They may belong to different customers."
	case [2]Match{MatchNo, MatchNo}:
		return "No transfer and no user has the id " + id + "."
	case [2]Match{MatchNo, MatchUnknown}:
		return "No transfer has the id " + id + ". It is not known whether a user has it."
	}
	return "It is not known what " + id + " is the id of, because not all could be searched."
}
