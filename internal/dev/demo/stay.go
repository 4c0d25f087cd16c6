package demo

import (
	"context"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
)

const (
	tick = time.Second
	// A spike comes once in so many ticks.
	spikeEvery = 40
	// The users from here on have the troubles, and no other transfers.
	troubledUser = 900_001
)

// troubles say what the bank does with some transfers. Until the demo stays, it pays all.
type troubles struct{ byTransfer sync.Map }

func (t *troubles) decide(call bank.Call) bank.Action {
	if action, troubled := t.byTransfer.Load(call.TransferID); troubled {
		return action.(bank.Action)
	}
	return bank.Pay()
}

// stay keeps the application booking until ctx ends.
func (s *story) stay(ctx context.Context) error {
	if err := s.makeTrouble(ctx); err != nil {
		return err
	}
	s.say("The page is at %s until you press Ctrl-C. For binlane's commands, in another terminal:", s.page)
	s.say("  export PATH=%s:$PATH BINLANE_CONFIG=%s", filepath.Dir(s.program.Path), s.program.Config)
	for round := 0; ; round++ {
		users := make([]int, 5+rand.N(20))
		if round%spikeEvery == 5 {
			users = make([]int, s.transfers/4+rand.N(s.transfers/2+1))
		}
		for i := range users {
			users[i] = 1 + rand.N(s.users)
		}
		// A bank that cannot keep up gets no more, or the backlog would grow without end.
		if s.app.LastID-s.bank.Paid() < 2*s.transfers+100 && len(users) > 0 {
			if err := s.book(ctx, users, time.Now()); err != nil {
				return err
			}
		}
		clear(s.app.Expected) // the audit is over
		if err := s.pauseUntil(ctx, time.Now().Add(tick)); err != nil {
			return err
		}
	}
}

// makeTrouble gives each of a few users a transfer that goes wrong, and two more after it.
func (s *story) makeTrouble(ctx context.Context) error {
	now := time.Now()
	s.say("The application goes on booking, with a spike every %s. Search the page for these transfers:", spikeEvery*tick)
	for i, trouble := range []struct {
		action bank.Action
		due    time.Time
		told   string
	}{
		{bank.PayAndDrop(), now, "is paid, but each answer is lost, so it is in doubt"},
		{bank.Pay(), now.AddDate(0, 0, -3), "fell due three days ago, so it is held"},
		{bank.Refuse(423), now, "is refused again and again, so it backs off"},
		{bank.Reject(), now, "is rejected"},
		{bank.Pay(), now.AddDate(0, 0, 7), "is booked for next week"},
	} {
		id, user := strconv.Itoa(s.app.LastID+1), troubledUser+i
		s.troubles.byTransfer.Store(id, trouble.action)
		s.say("  %s of user %d %s", id, user, trouble.told)
		if err := s.book(ctx, []int{user}, trouble.due); err != nil {
			return err
		}
		if err := s.book(ctx, []int{user, user}, now); err != nil {
			return err
		}
	}
	return nil
}
