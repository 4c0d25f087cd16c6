package faults

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/rig"
)

const (
	stuckUser    = 0
	stuckBacklog = 100_000
	otherUsers   = 500
	burstSize    = 5000
	stuckRounds  = 6
	// The targets, as shares of the usual.
	leastRate  = 0.9
	mostMemory = 1.25
)

// A stuckCase is one pipeline with one partition. Its bank answers the other users at once.
type stuckCase struct {
	Name string `json:"case"`
	// Rates has each round's payments a second, and Megabytes the peak of its resident memory.
	Rates     []float64 `json:"rates"`
	Megabytes []float64 `json:"megabytes"`
	// IntakeMegabytes is the peak while the backlog was published and taken in.
	IntakeMegabytes float64 `json:"intake_megabytes"`

	backlog      int
	action       bank.Action
	pipeline     *pipeline
	othersBooked int64
	othersCalls  atomic.Int64
}

// stuckCases begins with the usual one.
type stuckCases []*stuckCase

// measureStuck lets the cases take turns, so that all meet the same noise. Only one
// has a process at a time, or what a stuck user costs would slow the usual case too.
func measureStuck(ctx context.Context, servers *harness) (result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 5*rig.Patience, errors.New("the measurement takes too long"))
	defer cancel()
	cases := stuckCases{
		{Name: "usual"},
		{Name: "in_doubt", backlog: stuckBacklog, action: bank.PayAndDrop()},
		{Name: "refused", backlog: stuckBacklog, action: bank.Refuse(http.StatusLocked)},
	}
	for _, c := range cases {
		servers.Say("%s: taking in a backlog of %d", c.Name, c.backlog)
		var err error
		if c.pipeline, err = servers.newPipeline(ctx, settings{Name: c.Name, Partitions: 1, Marks: true}, bank.Options{Decide: c.decide}); err != nil {
			return nil, err
		}
		if c.IntakeMegabytes, err = c.withInstance(ctx, c.fill); err != nil {
			return nil, err
		}
	}
	for round := range stuckRounds {
		for i := range cases {
			c := cases[(round+i)%len(cases)]
			peak, err := c.withInstance(ctx, c.timeBurst)
			if err != nil {
				return nil, err
			}
			c.Megabytes = append(c.Megabytes, peak)
			servers.Say("%s: %.0f a second in %.0f MB", c.Name, c.Rates[round], peak)
		}
	}
	return cases, nil
}

func (c *stuckCase) decide(call bank.Call) bank.Action {
	if call.UserID == strconv.Itoa(stuckUser) {
		return c.action
	}
	c.othersCalls.Add(1)
	return bank.Pay()
}

// withInstance does work while a new process runs, and returns the peak of its resident memory.
func (c *stuckCase) withInstance(ctx context.Context, work func(context.Context) error) (megabytes float64, err error) {
	instance, err := c.pipeline.serve(ctx)
	if err == nil {
		err = work(ctx)
	}
	if err != nil {
		return 0, err
	}
	size, err := instance.PeakMemory()
	return float64(size) / 1e6, errors.Join(err, instance.Stop())
}

func (c *stuckCase) book(ctx context.Context, users []int) error {
	for some := range slices.Chunk(users, 1000) {
		if _, err := c.pipeline.rows.Insert(ctx, "PREPARATION", time.Time{}, some...); err != nil {
			return err
		}
	}
	return nil
}

// pay books transfers of the other users, and waits for their payments.
// They share the backlog's partition, so by then all of that is in the ledger.
func (c *stuckCase) pay(ctx context.Context, count int) error {
	c.othersBooked += int64(count)
	if err := c.book(ctx, rig.Spread(count, otherUsers)); err != nil {
		return err
	}
	return rig.Await(ctx, "the other users' payments", 20*time.Millisecond, func() bool { return c.othersCalls.Load() >= c.othersBooked && c.pipeline.bank.InFlight() == 0 })
}

func (c *stuckCase) fill(ctx context.Context) error {
	if err := c.book(ctx, slices.Repeat([]int{stuckUser}, c.backlog)); err != nil {
		return err
	}
	return c.pay(ctx, otherUsers)
}

func (c *stuckCase) timeBurst(ctx context.Context) error {
	// First the relay has to read past what the other cases wrote.
	if err := c.pay(ctx, 100); err != nil {
		return err
	}
	before := c.pipeline.bank.Paid()
	if err := c.pay(ctx, burstSize); err != nil {
		return err
	}
	paid := c.pipeline.bank.Payments()[before:]
	c.Rates = append(c.Rates, float64(len(paid)-1)/paid[len(paid)-1].Ended.Sub(paid[0].Ended).Seconds())
	return nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func (cases stuckCases) lines() []string {
	lines := []string{"CASE\tOTHERS A SECOND\tRANGE\tOF THE USUAL\tPEAK MEMORY\tDURING INTAKE"}
	for _, c := range cases {
		lines = append(lines, fmt.Sprintf("%s\t%.0f\t%.0f to %.0f\t%.0f%%\t%.0f MB\t%.0f MB", c.Name, median(c.Rates),
			slices.Min(c.Rates), slices.Max(c.Rates), 100*median(c.Rates)/median(cases[0].Rates), median(c.Megabytes), c.IntakeMegabytes))
	}
	return lines
}

func (cases stuckCases) wrong() (err error) {
	for _, c := range cases {
		if median(c.Rates) < leastRate*median(cases[0].Rates) {
			err = errors.Join(err, fmt.Errorf("%s: the other users ran at less than %.0f%% of their usual rate", c.Name, 100*leastRate))
		}
		if median(c.Megabytes) > mostMemory*median(cases[0].Megabytes) {
			err = errors.Join(err, fmt.Errorf("%s: memory was over %.0f%% of the usual", c.Name, 100*mostMemory))
		}
	}
	return err
}
