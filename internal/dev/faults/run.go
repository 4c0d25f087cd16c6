package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

// run is one pipeline under load and faults.
type run struct {
	options
	*pipeline
	bankScript *bankScript
	app        *application
	operator   *operator
	support    support
	shop       *shop
	cluster    sharedCluster
	windows    windows
	// queues is nil in a run without losses.
	queues *queues

	instances [3]*sidecar.Process // of the fault that takes instancesPart
	excuses   []excuse            // likewise
	replays   int                 // of the fault that takes mysqlPart

	noting sync.Mutex
	report report
}

func runFaults(ctx context.Context, servers *harness, o options) (*report, error) {
	r := &run{options: o, bankScript: &bankScript{}, report: report{options: o, Kinds: map[string]int{}}}
	name := fmt.Sprintf("faults_%d", time.Now().UnixMilli())
	defer servers.Scope()()
	var err error
	if r.shop, err = servers.openShop(ctx, name, o); err != nil {
		return nil, err
	}
	defer r.shop.close()
	defer servers.Scope()() // the instances end before the shop does
	environment := r.shop.environment()
	if o.Losses {
		if r.queues, err = servers.startQueues(ctx); err != nil {
			return nil, err
		}
		environment = append(environment, r.queues.environment()...)
	}
	if o.Later {
		r.windows = windowsFrom(time.Now())
	}
	var silentBroker string
	if o.Shared {
		if r.cluster, err = servers.shareCluster(); err != nil {
			return nil, err
		}
		silentBroker = r.cluster.silent.Addr()
	}
	r.pipeline, err = servers.newPipeline(ctx, settings{
		Name: name, Partitions: partitions, Idempotent: o.Idempotent, Lookup: o.Lookup, Marks: o.Marks, ForFaults: true, MaxInFlight: o.MaxInFlight,
		Later: o.Later, windows: r.windows, silentBroker: silentBroker, Queues: o.Losses, environment: environment,
	}, r.bankScript.options())
	if err != nil {
		return nil, err
	}
	r.app, r.operator = newApplication(r.pipeline, o), &operator{pipeline: r.pipeline, listedAt: map[callID]time.Time{}}

	began := time.Now()
	// The routes do not count as progress here, or they would hide that the transfers are stuck.
	moving, end := rig.WhileProgress(ctx, rig.Patience, func() int { return r.bank.Paid() + int(r.app.booked.Load()) })
	defer end(nil)
	if err = r.play(moving); err == nil {
		err = r.judge(ctx)
	}
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("seed %d: %w\n%s", o.Seed, err, r.dump(ctx))
	} else if err == nil && r.report.wrong() != nil {
		r.Say("%s", r.dump(ctx))
	}
	r.report.Seconds = time.Since(began).Seconds()
	return &r.report, err
}

func (r *run) note(change func(*report)) {
	r.noting.Lock()
	defer r.noting.Unlock()
	change(&r.report)
}

func (r *run) play(ctx context.Context) error {
	if err := r.shop.setRowLocks(ctx, min(r.Faults/2, mostRowLocks)); err != nil {
		return err
	}
	defer r.employSupport(ctx)()
	both, bothCtx := errgroup.WithContext(ctx)
	closing, closeShop := context.WithCancel(bothCtx)
	both.Go(func() error { return r.shop.trade(bothCtx, closing, &r.app.booked) })
	both.Go(func() error { defer closeShop(); return r.bookAndStrike(bothCtx) })
	if err := both.Wait(); err != nil {
		return err
	}
	r.Say("all faults have healed, with %d paid", r.bank.Paid())
	if r.needsOperator() {
		if err := r.awaitOnlyDoubts(ctx); err != nil {
			return err
		}
	}
	defer r.employOperator(ctx)()
	return r.awaitLastTransfers(ctx)
}

func (r *run) awaitLastTransfers(ctx context.Context) error {
	return rig.Persist(ctx, "the last transfers", func() error {
		rows, err := r.readTable(ctx, unfinishedRows)
		if err == nil && len(rows) > 0 {
			return fmt.Errorf("%d are unfinished, such as transfer %s", len(rows), rows[0].id)
		}
		return err
	})
}

// bookAndStrike starts the instances, and returns when the last fault has healed.
func (r *run) bookAndStrike(ctx context.Context) error {
	if err := r.serveAll(ctx, r.instances[:]); err != nil {
		return err
	}
	r.shop.followed.Store(true)
	if _, err := r.commands.Run(ctx, "position", "save", replayPosition(0)); err != nil {
		return err
	}
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return r.app.run(ctx, r.Transfers) })
	tasks.Go(func() error { return r.strikeAll(ctx, tasks) })
	return tasks.Wait()
}

func (r *run) needsOperator() bool { return !r.Idempotent && !r.Lookup && !r.Later }

// employOperator has doubts settled until dismiss returns, unless binlane can do that itself.
func (r *run) employOperator(ctx context.Context) (dismiss func()) {
	ctx, cancel := context.WithCancel(ctx)
	var working sync.WaitGroup
	if r.needsOperator() {
		working.Go(func() { r.operator.run(ctx) })
	}
	return func() {
		cancel()
		working.Wait()
	}
}

// strikeAll begins each fault as soon as those that it may not overlap have healed.
func (r *run) strikeAll(ctx context.Context, tasks *errgroup.Group) error {
	dismiss := r.employOperator(ctx)
	defer dismiss()
	healed, busy := make(chan parts, r.Faults), parts(0)
	for i, k := range plan(r.options) {
		f := &fault{run: r, kind: k, number: i + 1, random: rand.New(rand.NewPCG(r.Seed, uint64(3+i))), struck: make(chan struct{})}
		for busy&k.takes != 0 {
			select {
			case free := <-healed:
				busy &^= free
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		if err := r.awaitPayments(ctx, (2*i+1)*r.Transfers/(2*r.Faults)); err != nil {
			return err
		}
		if f.number == r.Faults {
			dismiss()
		}
		busy |= k.takes
		tasks.Go(func() error {
			if err := k.strike(f, ctx); err != nil {
				return fmt.Errorf("fault %d, %s: %w", f.number, k.name, err)
			}
			r.note(func(r *report) { r.Kinds[k.name]++ })
			healed <- k.takes
			return nil
		})
		select {
		case <-f.struck:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// awaitPayments has transfers booked up to the given number, and returns when binlane
// is paying, and at most two faults' shares behind. That spreads the faults over the payments.
func (r *run) awaitPayments(ctx context.Context, transfers int) error {
	before := r.bank.Paid()
	r.app.allowed.Store(int64(transfers))
	calls := transfers - transfers/cancelOneIn - 2*r.Transfers/r.Faults
	return rig.Await(ctx, "payments", 5*time.Millisecond, func() bool {
		return r.app.booked.Load() >= int64(transfers) && r.bankScript.calls.Load() >= int64(calls) && r.bank.Paid() >= before+5
	})
}

// awaitOnlyDoubts returns once all is finished that can be without an operator.
func (r *run) awaitOnlyDoubts(ctx context.Context) error {
	return rig.Persist(ctx, "every unfinished transfer to be in doubt or behind one", func() error {
		doubts, listErr := r.list(ctx, "in_doubt")
		rows, err := r.readTable(ctx, unfinishedRows)
		if err := errors.Join(listErr, err); err != nil {
			return err
		}
		if stray := unexplained(rows, doubts); len(stray) > 0 {
			return fmt.Errorf("%d are neither, such as transfer %s", len(stray), stray[0].id)
		}
		r.report.LeftInDoubt, r.report.LeftBehind = len(doubts), len(rows)-len(doubts)
		r.Say("all that is unfinished: %d in doubt, and %d behind those", r.report.LeftInDoubt, r.report.LeftBehind)
		return nil
	})
}

func (r *run) judge(ctx context.Context) error {
	for _, instance := range r.instances {
		select {
		case <-instance.Done():
			return fmt.Errorf("process %d ended by itself: %w", instance.PID(), instance.Wait())
		default:
		}
	}
	if err := r.judgeSupport(ctx); err != nil {
		return err
	}
	// A repeat that binlane still had in store would come by then.
	quiet := time.Now().Add(callTimeout + sendWindow)
	if err := r.judgeRoutes(ctx, quiet); err != nil {
		return err
	}
	rows, err := r.readTable(ctx, "TRUE")
	r.report.verdict = judge(r.Transfers, rows, r.bank)
	r.report.Resolved, r.report.Lookups = int(r.operator.resolved.Load()), r.bank.Lookups()
	r.report.ExpiredSessions = r.cluster.expired()
	r.report.Windows, r.report.InWindows, r.report.Tokens = r.windows.passed(time.Now()), r.windows.breaches(r.bank.Calls()), r.bank.Tokens()
	return err
}
