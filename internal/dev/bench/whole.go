package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

var wholeWork = work{
	name: "whole", title: "The whole sidecar, idle and under load",
	prepare: planWhole,
	targets: []target{
		level("at the peak of the load", peakMemory).atMost(150e6),
		level("when idle", idleMemory).atMost(40e6),
		level("of a core when idle", idleCPU).atMost(0.01),
		level("after the load and a short rest", restedMemory),
	},
}

// A wholeSidecar is `binlane run` with the scheduler and writeback.
type wholeSidecar struct {
	*pipeline
	load       load
	idle, rest time.Duration
}

func planWhole(ctx context.Context, r *bench) (plan, error) {
	w := wholeSidecar{load: drainLoad(r.scaled(30_000)), idle: r.scaledTime(10 * time.Second), rest: r.scaledTime(2 * time.Second)}
	var err error
	w.pipeline, err = r.newWholePipeline(ctx, w.load.inFlight, w.load.batch.repeated(r.runs)...)
	return plan{
		method: fmt.Sprintf("One process with the scheduler, the relay, the consumer and writeback. It rests for %s after its start, and is watched while idle for %s. "+
			"Then these fall due at once: %s. Then it rests again.", w.rest, w.idle, w.load),
		contenders: []contender{{binlane, w.trial}},
	}, err
}

// newWholePipeline has the scheduler and writeback, and a server of its own.
func (r *bench) newWholePipeline(ctx context.Context, inFlight int, batches ...batch) (*pipeline, error) {
	s, err := r.newScene(ctx, batches...)
	if err != nil {
		return nil, err
	}
	if err := s.app.exec(ctx, "CREATE INDEX due ON bank.transfers (status, execute_at)"); err != nil {
		return nil, err
	}
	return s.newPipeline(ctx, pipelineSettings{InFlight: inFlight, Scheduler: true, Writeback: true})
}

func (w wholeSidecar) trial(ctx context.Context, run int) (sample, error) {
	paying, err := w.openBank(w.load.nth(run), run)
	if err != nil {
		return nil, err
	}
	running, err := w.serveReady(ctx, "run", paying.bank.URL())
	if err != nil {
		return nil, err
	}
	idleShare, idleBytes, err := w.watchIdle(ctx, running)
	if err != nil {
		return nil, err
	}
	measured, err := w.payLive(ctx, paying, dueSQL(paying.batch), running)
	if err != nil {
		return nil, err
	}
	restedBytes, err := w.memoryAtRest(ctx, paying.batch, running)
	if err != nil {
		return nil, err
	}
	peakBytes, err := running.PeakMemory() // writeback outlasts the last payment
	if err != nil {
		return nil, err
	}
	if err := w.stop(ctx, running); err != nil {
		return nil, err
	}
	measured[peakMemory] = float64(peakBytes)
	measured[idleCPU], measured[idleMemory], measured[restedMemory] = idleShare, float64(idleBytes), float64(restedBytes)
	_, err = paying.audit(measured)
	return measured, err
}

// watchIdle returns the share of a core that the process uses, and its memory at the end.
func (w wholeSidecar) watchIdle(ctx context.Context, running *sidecar.Process) (share float64, memory int, err error) {
	if err := rig.Sleep(ctx, w.rest); err != nil {
		return 0, 0, err
	}
	began := time.Now()
	clock, err := startClocks(running.PID())
	if err != nil {
		return 0, 0, err
	}
	if err := rig.Sleep(ctx, w.idle); err != nil {
		return 0, 0, err
	}
	used, err := clock.used()
	if err != nil {
		return 0, 0, err
	}
	memory, err = running.Memory()
	return used.Seconds() / time.Since(began).Seconds(), memory, err
}

// memoryAtRest first waits until every outcome has been written back.
func (w wholeSidecar) memoryAtRest(ctx context.Context, paid batch, running *sidecar.Process) (int, error) {
	if err := w.awaitWriteback(ctx, paid, running); err != nil {
		return 0, err
	}
	if err := rig.Sleep(ctx, w.rest); err != nil {
		return 0, err
	}
	return running.Memory()
}
