package faults

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/bank"
)

const (
	// grace is how long after a doubt is listed its call may still be on the way to the bank.
	grace          = 2 * time.Second
	commandsAtOnce = 8
)

var unpaidOutcomes = map[bank.State]string{bank.StateRejected: "rejected", bank.StateUnknown: "not_executed"}

// entry is a line of binlane list.
type entry struct {
	Transfer string `json:"transfer_id"`
	User     string `json:"user_id"`
	State    string `json:"state"`
	Key      string `json:"key"`
	Call     int    `json:"call"`
}

// A callID names one call of a transfer.
type callID struct {
	transfer string
	number   int
}

func (e entry) call() callID { return callID{e.Transfer, e.Call} }

func (p *pipeline) list(ctx context.Context, states string) (entries []entry, err error) {
	printed, err := p.commands.Run(ctx, "list", "--state", states, "--limit", "100000", "--json")
	if err != nil {
		return nil, err
	}
	return entries, json.Unmarshal([]byte(printed), &entries)
}

// operator settles doubts from the bank's history, with the commands that a person has.
type operator struct {
	*pipeline

	// desk is locked for decisions, and read-locked by the faults during which none may be made.
	desk sync.RWMutex
	// wasAway starts each doubt's grace anew, since a call that was held up leaves only then.
	wasAway  atomic.Bool
	listedAt map[callID]time.Time
	resolved atomic.Int64
	// refusal is the latest failure of a command. Outages and late answers cause those.
	refusal error
}

// away keeps the operator from deciding until back is called.
func (o *operator) away() (back func()) {
	o.desk.RLock()
	o.wasAway.Store(true)
	return o.desk.RUnlock
}

func (o *operator) run(ctx context.Context) {
	for ; ctx.Err() == nil; pause(ctx, time.Second) {
		doubts, _ := o.list(ctx, "in_doubt") // it fails while MySQL is down
		o.settle(ctx, doubts)
	}
}

func (o *operator) settle(ctx context.Context, doubts []entry) {
	o.desk.Lock()
	defer o.desk.Unlock()
	if o.wasAway.Swap(false) {
		clear(o.listedAt)
	}
	var commands errgroup.Group
	commands.SetLimit(commandsAtOnce)
	var paid []string
	for _, doubt := range doubts {
		if _, listed := o.listedAt[doubt.call()]; !listed {
			o.listedAt[doubt.call()] = time.Now()
		}
		over := time.Since(o.listedAt[doubt.call()]) > grace
		state := o.bank.State(doubt.Key)
		if as, unpaid := unpaidOutcomes[state]; unpaid && over {
			commands.Go(func() error { return o.resolve(ctx, as, []string{doubt.Transfer}, "--call", strconv.Itoa(doubt.Call)) })
		} else if state == bank.StatePaid {
			paid = append(paid, doubt.Transfer)
		}
	}
	if len(paid) > 0 {
		commands.Go(func() error { return o.resolve(ctx, "succeeded", paid) })
	}
	if err := commands.Wait(); err != nil && ctx.Err() == nil {
		o.refusal = err
	}
}

func (o *operator) resolve(ctx context.Context, as string, transfers []string, flags ...string) error {
	_, err := o.commands.Run(ctx, slices.Concat([]string{"resolve", "--as", as, "--by", "faults", "--note", "the bank's history"}, flags, transfers)...)
	if err == nil {
		o.resolved.Add(int64(len(transfers)))
	}
	return err
}
