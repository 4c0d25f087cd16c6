package bench

import (
	"context"
	"fmt"
)

const (
	// perTransaction is how many rows a bulk statement changes.
	perTransaction = 1000
	// transfersPerUser sizes the pool of users, for all works but the spike.
	transfersPerUser = 4
)

var backlogWork = work{
	name: "backlog", title: "A backlog in large transactions",
	prepare: func(ctx context.Context, r *bench) (plan, error) {
		moved := newBatch(r.scaled(1_000_000))
		return planBacklog(ctx, r, moved, movesSQL(moved, perTransaction), ofTransfers(forBacklogs),
			fmt.Sprintf("%s, moved in transactions of %s.", moved, grouped(perTransaction)))
	},
	targets: []target{
		ratio("times as fast as Debezium", rate, binlane, debezium).atLeast(20),
		ratio("times less memory than Debezium", peakMemory, debezium, binlane).atLeast(20),
		ratio("times sooner to the first record than Debezium", startUp, debezium, binlane).atLeast(10),
		besideFloor,
	},
}

var singlesWork = work{
	name: "singles", title: "A backlog of one-row transactions",
	prepare: func(ctx context.Context, r *bench) (plan, error) {
		moved := newBatch(r.scaled(300_000))
		return planBacklog(ctx, r, moved, movesSQL(moved, 1), ofTransfers(forBacklogs), fmt.Sprintf("%s, each moved in its own transaction.", moved))
	},
	targets: []target{ratio("times as fast as Debezium", rate, binlane, debezium).atLeast(5), besideFloor},
}

var crowdedWork = work{
	name: "crowded", title: "A backlog among another table's rows",
	prepare: func(ctx context.Context, r *bench) (plan, error) {
		const movesEach = 10
		moved, others := newBatch(r.scaled(20_000)), newBatch(r.scaled(2_000_000))
		// Moves come first and last, so that all the other rows fall between the first record and the last.
		moves := movesSQL(moved, min(movesEach, moved.count/2))
		statements, gaps := []string{moves[0]}, len(moves)-1
		for i, move := range moves[1:] {
			from, to := others.count*i/gaps, others.count*(i+1)/gaps
			statements = append(statements, insertSQL("other", others, others.part(from, to-from)), move)
		}
		return planBacklog(ctx, r, moved, statements, ofTransfers(forBacklogs), fmt.Sprintf("%s, moved %d to a transaction. Between those, %s rows in all are inserted in another table of nine columns.",
			moved, movesEach, grouped(others.count)))
	},
	targets: []target{ratio("times as fast as Debezium", rate, binlane, debezium).atLeast(5), besideFloor},
}

var besideFloor = ratio("times the floor's time", elapsed, binlane, floor)

func newBatch(count int) batch {
	return batch{first: 1, count: count, pool: max(1, count/transfersPerUser)}
}

// A backlog is a stretch of binlog that each trial reads again.
type backlog struct {
	*scene
	moved        batch
	start        place
	transactions int
	relays       []relay
}

// newBacklog runs the statements, which must move the batch, after the relays have saved their places.
func (r *bench) newBacklog(ctx context.Context, booked, moved batch, statements []string, relays lineUp) (l *backlog, err error) {
	l = &backlog{moved: moved, transactions: len(statements)}
	if l.scene, err = r.newScene(ctx, booked); err != nil {
		return nil, err
	}
	if l.relays, err = relays(l.scene, ctx); err != nil {
		return nil, err
	}
	if l.start, err = l.app.logEnd(ctx); err != nil {
		return nil, err
	}
	return l, l.app.write(ctx, statements)
}

func planBacklog(ctx context.Context, r *bench, moved batch, statements []string, relays lineUp, method string) (plan, error) {
	l, err := r.newBacklog(ctx, moved, moved, statements, relays)
	if err != nil {
		return plan{}, err
	}
	p := plan{method: method + " Timed by the broker, from the first record to the last."}
	for _, each := range l.relays {
		p.contenders = append(p.contenders, l.contender(each.name, each))
	}
	p.contenders = append(p.contenders, contender{floor, l.floorTrial})
	return p, nil
}

func (l *backlog) contender(name string, r relay) contender {
	return contender{name, func(ctx context.Context, _ int) (sample, error) { return l.trial(ctx, r) }}
}

func (l *backlog) trial(ctx context.Context, r relay) (sample, error) {
	from, err := r.ready(ctx, l.scene)
	if err != nil {
		return nil, err
	}
	m, err := l.startMeter()
	if err != nil {
		return nil, err
	}
	running, err := r.start()
	if err != nil {
		return nil, err
	}
	if err := r.topic.await(ctx, from, l.moved.count, running); err != nil {
		return nil, err
	}
	measured, err := m.read(l.moved.count, running)
	if err != nil {
		return nil, err
	}
	delivered, err := r.finish(ctx, running, from, l.moved)
	if err != nil {
		return nil, err
	}
	measured.setSpan(l.moved.count, delivered.first, delivered.last)
	measured[startUp] = delivered.first.Sub(m.began).Seconds()
	return measured, nil
}
