package faults

import (
	"context"
	"encoding/json"
	"strconv"
	"syscall"
	"time"

	"github.com/binlane/binlane/internal/dev/rig"
)

const (
	// longestFreeze is past the five seconds after which MySQL frees a silent relay's lock.
	longestFreeze = 7 * time.Second
	// thaw is how long after a freeze an instance may take to see that its target has moved.
	thaw = 2 * time.Second
)

// killInstance counts as the crash's doubts the calls that it left open and that
// got no answer, less those that were in doubt before.
func (f *fault) killInstance(ctx context.Context) error {
	defer f.operator.away()()
	before, err := f.openCalls(ctx)
	if err != nil {
		return err
	}
	f.meetLoad(ctx)
	victim := f.random.IntN(len(f.instances))
	victims := f.instances[victim : victim+1]
	if f.number == f.Faults {
		victims = f.instances[:] // so that the last crash is sure to leave doubts
	}
	for _, instance := range victims {
		f.excuses = append(f.excuses, excuse{instance: f.login(instance), from: time.Now()})
		instance.Kill()
	}
	left, err := f.openCalls(ctx)
	if err == nil {
		f.last(ctx, 0, sessionTimeout)
		err = f.serveAll(ctx, victims)
	}
	if err != nil || f.Idempotent || f.Lookup {
		return err // a repeat or a lookup ends a doubt before it can be counted
	}
	return f.countDoubts(ctx, before, left)
}

// openCalls returns each open call's state.
func (f *fault) openCalls(ctx context.Context) (states map[callID]string, err error) {
	err = rig.Persist(ctx, "binlane list", func() error {
		open, err := f.list(ctx, "sending,in_doubt")
		states = map[callID]string{}
		for _, e := range open {
			states[e.call()] = e.State
		}
		return err
	})
	return states, err
}

func (f *fault) countDoubts(ctx context.Context, before, left map[callID]string) error {
	for {
		now, err := f.openCalls(ctx)
		if err != nil {
			return err
		}
		count := map[string]int{}
		for call := range left {
			if before[call] != "in_doubt" {
				count[now[call]]++
			}
		}
		if count["sending"] == 0 {
			f.note(func(r *report) { r.DoubtsByCrash = append(r.DoubtsByCrash, count["in_doubt"]) })
			return nil
		}
		pause(ctx, 300*time.Millisecond)
	}
}

func (f *fault) freezeInstance(ctx context.Context) error {
	defer f.operator.away()() // a frozen instance may still send its call
	f.meetLoad(ctx)
	victim := f.instances[f.random.IntN(len(f.instances))]
	frozen := time.Now()
	if err := victim.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	f.last(ctx, sessionTimeout+time.Second, longestFreeze)
	f.excuses = append(f.excuses, excuse{f.login(victim), frozen, time.Now().Add(thaw)})
	return victim.Signal(syscall.SIGCONT)
}

func (f *fault) restartInstance(ctx context.Context) (err error) {
	f.meetLoad(ctx)
	i := f.random.IntN(len(f.instances))
	if err := stop(ctx, f.instances[i]); err != nil {
		return err
	}
	f.instances[i], err = f.serve(ctx)
	return err
}

func replayPosition(number int) string { return "replay-" + strconv.Itoa(number) }

// replay publishes again all that came since the replay before it.
func (f *fault) replay(ctx context.Context) error {
	f.meetLoad(ctx)
	from := replayPosition(f.replays)
	f.replays++
	return rig.Persist(ctx, "a replay", func() error {
		if _, err := f.commands.Run(ctx, "position", "save", replayPosition(f.replays), "--replace"); err != nil {
			return err
		}
		printed, err := f.commands.Run(ctx, "replay", "--from", from, "--json")
		if err != nil {
			return err
		}
		var replayed struct{ Published int }
		err = json.Unmarshal([]byte(printed), &replayed)
		f.note(func(r *report) { r.Replayed += replayed.Published })
		return err
	})
}
