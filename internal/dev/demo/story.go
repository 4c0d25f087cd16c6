package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

const (
	savedName  = "before-reopening"
	closedTime = 3 * time.Second
)

type story struct {
	world
	*screen
	options
	binlane *sidecar.Process
}

func run(ctx context.Context, o options, out *screen) error {
	r, err := rig.New("demo")
	if err != nil {
		return err
	}
	defer r.Close()
	s := &story{world: world{Rig: r}, screen: out, options: o}
	if err := s.start(ctx, o, out); err != nil {
		return err
	}
	var failure error
	for _, chapter := range []func(context.Context) error{s.attach, s.spike, s.crash, s.replay} {
		failure = chapter(ctx)
		if failure != nil {
			break
		}
	}
	if ctx.Err() != nil || s.app.LastID == 0 {
		return failure
	}
	if failure == nil && !o.stays {
		failure = s.stop()
	}
	failure = errors.Join(failure, s.judge(s.bank.Audit(s.app.Expected)))
	if failure != nil {
		return failure
	}
	if !o.stays {
		s.say("With -stay the demo goes on from here, so that you can look at the page.")
		return nil
	}
	if err := s.stay(ctx); ctx.Err() == nil {
		return err
	}
	return s.stop()
}

func (s *story) serve(ctx context.Context) error {
	started, err := s.program.ServeAt(s.admin, "run")
	if err != nil {
		return err
	}
	s.binlane = started
	s.KillOnClose(started)
	return rig.AwaitReady(ctx, started)
}

func (s *story) attach(ctx context.Context) error {
	s.say("$ binlane run")
	if err := s.serve(ctx); err != nil {
		return err
	}
	printed, err := s.program.Run(ctx, "page", "--json")
	if err != nil {
		return err
	}
	s.page = gjson.Get(printed, "links.0.url").Str
	s.say("  Its web page is at %s", s.page)
	s.say("$ binlane position save %s", savedName)
	_, err = s.program.Run(ctx, "position", "save", savedName)
	return err
}

func (s *story) spike(ctx context.Context) error {
	s.bank.CloseForMaintenance()
	s.say("The bank is closed. %d users book %d transfers for the moment that it reopens", s.users, s.transfers)
	users := rig.Spread(s.transfers, s.users)
	rand.Shuffle(len(users), func(i, j int) { users[i], users[j] = users[j], users[i] })
	reopening := time.Now().Add(closedTime).Truncate(time.Second)
	if err := s.book(ctx, users, reopening); err != nil {
		return err
	}
	if err := s.pauseUntil(ctx, reopening); err != nil {
		return err
	}
	s.bank.Reopen()
	s.say("The bank reopens, and all of them fall due")
	return s.awaitPaid(ctx, s.transfers*2/5)
}

func (s *story) crash(ctx context.Context) error {
	s.say("$ kill -9 %d    # %d paid, %d calls running", s.binlane.PID(), s.bank.Paid(), s.bank.InFlight())
	s.binlane.Kill()
	s.say("$ binlane run    # it waits for Kafka to give up on the dead one")
	if err := s.serve(ctx); err != nil {
		return err
	}
	return s.awaitAllDone(ctx)
}

func (s *story) replay(ctx context.Context) error {
	s.say("All %d rows are DONE. Now every record is published a second time", s.app.LastID)
	s.say("$ binlane replay --from %s", savedName)
	printed, err := s.program.Run(ctx, "replay", "--from", savedName)
	if err != nil {
		return err
	}
	s.say("  %s", strings.TrimSpace(printed))
	s.say("Each user books one more transfer. It queues behind the replay, so its payment shows that the replay is through")
	if err := s.book(ctx, rig.Spread(s.users, s.users), time.Now()); err != nil {
		return err
	}
	return s.awaitAllDone(ctx)
}

func (s *story) stop() error {
	s.say("$ kill %d", s.binlane.PID())
	if err := s.binlane.Stop(); err != nil {
		return fmt.Errorf("binlane did not stop cleanly: %w\n%s", err, s.binlane.Log())
	}
	return nil
}

// awaitPaid shows progress until the bank has paid count transfers.
func (s *story) awaitPaid(ctx context.Context, count int) error {
	return rig.AwaitCount(ctx, count, func() (int, error) {
		paid := s.bank.Paid()
		s.progress(paid, s.app.LastID, s.bank.InFlight())
		return paid, nil
	}, s.binlane)
}

func (s *story) awaitAllDone(ctx context.Context) error {
	if err := s.awaitPaid(ctx, s.app.LastID); err != nil {
		return err
	}
	return rig.AwaitCount(ctx, s.app.LastID, func() (int, error) { return s.countDone(ctx) }, s.binlane)
}

// pauseUntil fails if binlane exits meanwhile.
func (s *story) pauseUntil(ctx context.Context, end time.Time) error {
	return rig.AwaitTrue(ctx, func() bool { return time.Now().After(end) }, s.binlane)
}

func (s *story) judge(audit bank.Report) error {
	s.say("The bank's own history:")
	for _, figure := range []struct {
		name  string
		count int
	}{
		{"paid", audit.Paid}, {"lost", audit.Lost}, {"paid twice", audit.PaidTwice}, {"out of order", audit.OutOfOrder},
		{"never booked", audit.Unexpected}, {"overlapping", audit.Overlaps},
	} {
		s.say("  %-13s %6d", figure.name, figure.count)
	}
	if !audit.OK() {
		return fmt.Errorf("the audit failed: %s", audit)
	}
	s.say("Every transfer was paid once, in its user's order.")
	return nil
}
