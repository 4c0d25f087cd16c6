package status

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

// This file is about the lanes that a report names: those that wait for an operator, and those behind a call in doubt.

// longDoubt is more than a repeat or a lookup takes to settle a passing failure.
const longDoubt = time.Minute

// Held are the lanes that wait for an operator.
type Held struct {
	// Count stops at ledger.MostHeads.
	Count int `json:"count"`
	// Lanes are the first few, oldest first.
	Lanes []HeldLane `json:"lanes"`
}

// Lane is a user, and the transfer that all of theirs wait behind.
type Lane struct {
	User     string         `json:"user_id"`
	Transfer string         `json:"transfer_id"`
	State    transfer.State `json:"state"`
	Reason   string         `json:"reason"`
	// Since is when the call in doubt was first made, or else when the transfer was held.
	Since time.Time `json:"since"`
	// Choices are all that an operator can decide.
	Choices []diagnosis.Choice `json:"choices"`
}

// HeldLane is one that waits for an operator.
type HeldLane struct {
	Lane
	// Fix has the form of the command that frees it.
	Fix string `json:"fix"`
}

// Doubts are the calls in doubt that binlane still repeats or looks up by itself.
type Doubts struct {
	// Count stops at ledger.MostHeads.
	Count int `json:"count"`
	// Lanes are the first few, oldest first.
	Lanes []Lane `json:"lanes"`
}

// Longest returns for how long the oldest has been in doubt, or 0.
func (d *Doubts) Longest(now time.Time) time.Duration {
	if len(d.Lanes) == 0 {
		return 0
	}
	return max(0, now.Sub(d.Lanes[0].Since))
}

// readLanes needs the outlook.
func (f *facts) readLanes(ctx context.Context, l *ledger.Ledger) (err error) {
	if f.doubtCount, f.doubts, err = l.Doubts(ctx, mostLanesNamed); err != nil {
		return err
	}
	var ids []string
	for _, e := range slices.Concat(f.outlook.First, f.doubts) {
		ids = append(ids, e.Transfer)
	}
	f.histories, err = l.Histories(ctx, ids...)
	return err
}

func (f *facts) lane(e *attempt.Entry) Lane {
	lane := Lane{
		User: e.RowUser(), Transfer: e.Transfer, State: e.State, Reason: diagnosis.Reason(e.Reason), Since: e.StateAt,
		Choices: append([]diagnosis.Choice{}, f.shell.Choices(e, f.histories[e.Transfer], f.census.Now)...),
	}
	if e.State.Open() {
		lane.Since = e.SentAt
	}
	if e.State == transfer.StateSending {
		lane.Reason = "the call is being repeated under the same key"
	}
	return lane
}

func (f *facts) held() *Held {
	held := &Held{Count: f.outlook.Undecided, Lanes: []HeldLane{}}
	for _, e := range f.outlook.First {
		id := diagnosis.ShellWord(e.Transfer, "ID")
		// No outcome is filled in, since a wrong one loses a transfer or pays it twice.
		fix := "binlane resolve " + id + " --as OUTCOME"
		if e.State == transfer.StateInDoubt {
			fix += fmt.Sprint(" --call ", e.Call)
		} else if !e.Suspect {
			fix = "binlane retry " + id
		}
		held.Lanes = append(held.Lanes, HeldLane{f.lane(e), fix})
	}
	return held
}

func (f *facts) unsettled() *Doubts {
	doubts := &Doubts{Count: f.doubtCount, Lanes: []Lane{}}
	for _, e := range f.doubts {
		doubts.Lanes = append(doubts.Lanes, f.lane(e))
	}
	slices.SortStableFunc(doubts.Lanes, func(x, y Lane) int { return x.Since.Compare(y.Since) })
	return doubts
}

func judgeHeld(r *Report) verdict {
	if r.Held.Count == 0 {
		return passing("no user waits for an operator")
	}
	return failing(diagnosis.Held(r.Held.Count, ledger.MostHeads))
}

func judgeDoubts(r *Report) verdict {
	if r.Doubts.Count == 0 {
		return passing("no call is being repeated or looked up")
	}
	longest := r.Doubts.Longest(r.At)
	detail := fmt.Sprintf("calls in doubt that are being repeated or looked up: %d, the oldest for %s", r.Doubts.Count, Span(longest))
	if longest > longDoubt {
		return verdict{LevelWarning, detail, "ask the executor about the doubts that this report names"}
	}
	return passing("%s", detail)
}
