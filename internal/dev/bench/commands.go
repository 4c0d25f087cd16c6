package bench

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
)

// commandWorks time the commands that read the table or the binlog, and the scheduler, on each shape.
func commandWorks() []work {
	works := make([]work, len(shapes))
	for i, s := range shapes {
		works[i] = work{name: "commands-" + s.name, title: "The commands, with " + s.title, prepare: s.prepare}
	}
	return works
}

// A shapedPipeline has paid its shape's second kind of row.
type shapedPipeline struct {
	*pipeline
	shape
	proxy *stack.Proxy
	// The moves of the paid rows lie between these.
	from, to place
}

func (s shape) prepare(ctx context.Context, r *bench) (plan, error) {
	s.old, s.each = r.scaled(s.old), r.scaled(s.each)
	scene, err := r.newScene(ctx)
	if err != nil {
		return plan{}, err
	}
	p := &shapedPipeline{shape: s}
	if err := s.create(ctx, scene.app); err != nil {
		return plan{}, err
	}
	if p.proxy, err = scene.moveAway(ctx, max(s.distance, r.distance)); err != nil {
		return plan{}, err
	}
	if p.pipeline, err = scene.newPipeline(ctx, pipelineSettings{InFlight: drainInFlight, Scheduler: true, Writeback: true}); err != nil {
		return plan{}, err
	}
	method := fmt.Sprintf("A table of %s old rows, %[2]s that binlane has paid, and %[2]s that are booked. `tail` and `replay` read the moves of the paid ones, "+
		"`audit` compares those with the ledger, and `sweep` and the scheduler take the booked ones. Each figure is for a whole process, "+
		"with its start, behind a proxy that counts the round trips.", grouped(s.old), grouped(s.each))
	return plan{method: method, contenders: []contender{
		{"check", p.check}, {"tail", p.tail}, {"replay", p.replay}, {"audit", p.audit}, {"sweep", p.sweep}, {"schedule", p.schedule},
	}}, p.payAll(ctx)
}

func (p *shapedPipeline) payAll(ctx context.Context) (err error) {
	defer p.Scope()()
	var moves []string
	for all, first := p.paid(), p.paid().first; first <= all.last; first += perTransaction {
		moves = append(moves, idRange{first, min(first+perTransaction-1, all.last)}.set("status = 'PREPARATION', execute_at = UTC_TIMESTAMP(6)"))
	}
	if p.from, err = p.app.logEnd(ctx); err != nil {
		return err
	}
	if err := p.app.write(ctx, moves); err != nil {
		return err
	}
	if p.to, err = p.app.logEnd(ctx); err != nil {
		return err
	}
	paying, err := p.StartBank(bank.Options{})
	if err != nil {
		return err
	}
	running, err := p.serve("run", paying.URL())
	if err != nil {
		return err
	}
	if err := rig.AwaitCount(ctx, p.each, func() (int, error) { return paying.Paid(), nil }, running); err != nil {
		return fmt.Errorf("wait for the payments: %w", err)
	}
	if err := rig.AwaitCount(ctx, p.each, func() (int, error) { return p.count(ctx, p.paid(), "DONE") }, running); err != nil {
		return fmt.Errorf("wait for writeback: %w", err)
	}
	return running.Stop()
}

func (p *shapedPipeline) count(ctx context.Context, rows idRange, status string) (count int, err error) {
	err = p.app.db.QueryRowContext(ctx, "SELECT COUNT(*) FROM bank.transfers FORCE INDEX (n)"+rows.where()+" AND status = ?", status).Scan(&count)
	return count, err
}

// command measures one that must succeed, and in whose output count must find want.
func (p *shapedPipeline) command(ctx context.Context, want int, count func(output string) int, args ...string) (sample, error) {
	var output string
	measured, err := p.cost(ctx, p.proxy, func() (err error) {
		output, err = p.program.Run(ctx, args...)
		return err
	})
	if got := count(output); err == nil && got != want {
		return nil, fmt.Errorf("binlane %s gave %d, and should give %d:\n%.2000s", strings.Join(args, " "), got, want, output)
	}
	return measured, err
}

func (p place) String() string { return fmt.Sprintf("%s:%d", p.file, p.offset) }

func member(path string) func(string) int {
	return func(output string) int { return int(gjson.Get(output, path).Int()) }
}

func (p *shapedPipeline) check(ctx context.Context, _ int) (sample, error) {
	return p.command(ctx, 1, member("ok"), "check", "--json")
}

func (p *shapedPipeline) tail(ctx context.Context, _ int) (sample, error) {
	lines := func(output string) int { return strings.Count(output, "\n") }
	return p.command(ctx, p.each, lines, "tail", "--from", p.from.String(), "--to", p.to.String())
}

func (p *shapedPipeline) replay(ctx context.Context, _ int) (sample, error) {
	return p.command(ctx, p.each, member("published"), "replay", "--from", p.from.String(), "--to", p.to.String(), "--json")
}

func (p *shapedPipeline) audit(ctx context.Context, _ int) (sample, error) {
	return p.command(ctx, p.each, member("outcomes.succeeded.count"), "audit", "--since", "24h", "--json")
}

// rebook undoes a trial, unseen by the relay.
func (p *shapedPipeline) rebook(ctx context.Context) error {
	return p.app.write(ctx, []string{unlogged(p.booked().set("status = 'RESERVATION', execute_at = '2037-01-01'"))})
}

func (p *shapedPipeline) sweep(ctx context.Context, _ int) (sample, error) {
	if err := p.app.write(ctx, []string{unlogged(p.booked().set("status = 'PREPARATION'"))}); err != nil {
		return nil, err
	}
	measured, err := p.command(ctx, p.each, member("published"), "sweep", "--json")
	if err != nil {
		return nil, err
	}
	return measured, p.rebook(ctx)
}

// schedule waits for the row that is due last, since counting all would cost more than moving them.
func (p *shapedPipeline) schedule(ctx context.Context, _ int) (sample, error) {
	if err := p.app.write(ctx, []string{unlogged(p.booked().set("execute_at = '2021-01-01' + INTERVAL n SECOND"))}); err != nil {
		return nil, err
	}
	last := idRange{p.booked().last, p.booked().last}
	measured, err := p.cost(ctx, p.proxy, func() error {
		scheduler, err := p.serve("schedule", noBank)
		if err != nil {
			return err
		}
		patient, cancel := context.WithTimeout(ctx, 5*time.Minute)
		defer cancel()
		for moved := 0; moved == 0 && err == nil; {
			if err = rig.Sleep(patient, rig.PollEvery); err == nil {
				moved, err = p.count(patient, last, "PREPARATION")
			}
		}
		if err != nil {
			return fmt.Errorf("wait for the scheduler: %w\n%s", err, rig.LogTail(scheduler))
		}
		return scheduler.Stop()
	})
	if err != nil {
		return nil, err
	}
	moved, err := p.count(ctx, p.booked(), "PREPARATION")
	if err != nil {
		return nil, err
	}
	if moved != p.each {
		return nil, fmt.Errorf("the scheduler moved %d of %d rows before the last", moved, p.each)
	}
	// The next sweep is not to do the relay's work.
	end, err := p.app.logEnd(ctx)
	if err == nil {
		err = p.publish(ctx, end, p.each)
	}
	if err != nil {
		return nil, err
	}
	return measured, p.rebook(ctx)
}
