package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/dev/rig"
)

const insertSelect = "INSERT … SELECT"

var copyWork = work{
	name: "copy", title: "Filling a copy",
	prepare: func(ctx context.Context, r *bench) (plan, error) {
		return r.planFilling(ctx, r.scaled(300_000), "all nine columns")
	},
	targets: []target{ratio("of the rate of "+insertSelect, rate, binlane, insertSelect).atLeast(0.35)},
}

var documentsWork = work{
	name: "copy-json", title: "Filling a copy with JSON documents",
	prepare: func(ctx context.Context, r *bench) (plan, error) {
		return r.planFilling(ctx, r.scaled(100_000), "all nine columns and a document that holds a DECIMAL",
			"ALTER TABLE bank.transfers ADD details JSON", "UPDATE bank.transfers SET details = JSON_OBJECT('fee', amount / 100, 'user', user_id, 'memo', memo)")
	},
}

// planFilling takes statements that alter the table first.
func (r *bench) planFilling(ctx context.Context, rows int, columns string, alterations ...string) (_ plan, err error) {
	f := &filling{rows: newBatch(rows)}
	if f.scene, err = r.newScene(ctx, f.rows); err != nil {
		return plan{}, err
	}
	return plan{
		method: fmt.Sprintf("%s are copied, with %s, to an empty table on the same server. binlane takes a snapshot through Kafka, and is timed from "+
			"when it is ready until the last row is committed. The other is one client that commits %s rows at a time.", f.rows, columns, grouped(perTransaction)),
		contenders: []contender{{binlane, f.targetTrial}, {insertSelect, f.serverTrial}},
	}, f.app.write(ctx, append(alterations, fmt.Sprint("DELETE FROM bank.transfers WHERE id = ", spare.first)))
}

// A filling is a table that each trial copies again.
type filling struct {
	*scene
	rows batch
}

func (f *filling) empty(ctx context.Context) error {
	if err := f.app.exec(ctx, "DROP SCHEMA IF EXISTS reports; CREATE SCHEMA reports; CREATE TABLE reports.transfers LIKE bank.transfers"); err != nil {
		return err
	}
	return f.settle(ctx)
}

func (f *filling) serverTrial(ctx context.Context, _ int) (sample, error) {
	if err := f.empty(ctx); err != nil {
		return nil, err
	}
	m, err := f.startMeter()
	for skip := 0; skip < f.rows.count && err == nil; skip += perTransaction {
		ids := f.rows.part(skip, perTransaction)
		err = f.app.exec(ctx, fmt.Sprintf("INSERT INTO reports.transfers SELECT * FROM bank.transfers WHERE id BETWEEN %d AND %d", ids.first, ids.last))
	}
	if err != nil {
		return nil, err
	}
	return f.finish(ctx, m, m.began)
}

func (f *filling) targetTrial(ctx context.Context, _ int) (_ sample, err error) {
	name := f.newName()
	config := rig.Config{Name: name, DSN: f.contenderDSN(), Brokers: []string{f.broker.Addr()}, Sections: []string{"feeds:", fmt.Sprintf(
		"  - {name: transfers, table: bank.transfers, topic: %s, targets: [{name: copy, mysql: {dsn: %q, table: reports.transfers}}]}", name, f.contenderDSN())}}
	p := &pipeline{scene: f.scene}
	if p.program, err = f.Configure(config); err != nil {
		return nil, err
	}
	if p.topic, err = f.newTopic(ctx, name); err != nil {
		return nil, err
	}
	if err := f.empty(ctx); err != nil {
		return nil, err
	}
	before, err := f.inserted(ctx)
	if err != nil {
		return nil, err
	}
	m, err := f.startMeter()
	if err != nil {
		return nil, err
	}
	running, err := p.serveReady(ctx, "run", noBank)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	// Counting the rows costs the server too much to do it sooner. Each comes with its version.
	err = rig.AwaitCount(ctx, f.rows.count, func() (count int, err error) {
		now, err := f.inserted(ctx)
		if count = (now - before) / 2; err != nil || count < f.rows.count {
			return count, err
		}
		err = f.app.db.QueryRowContext(ctx, "SELECT COUNT(*) FROM reports.transfers").Scan(&count)
		return count, err
	}, running)
	if err != nil {
		return nil, fmt.Errorf("wait for the copy: %w", err)
	}
	measured, err := f.finish(ctx, m, began, running)
	return measured, errors.Join(err, p.end(ctx, running))
}

func (f *filling) inserted(ctx context.Context) (rows int, err error) {
	err = f.app.db.QueryRowContext(ctx, "SHOW GLOBAL STATUS LIKE 'Innodb_rows_inserted'").Scan(new(string), &rows)
	return rows, err
}

// finish takes the figures, and then checks the copy.
func (f *filling) finish(ctx context.Context, m meter, began time.Time, running ...rig.Process) (sample, error) {
	ended := time.Now()
	measured, err := m.read(f.rows.count, running...)
	if err != nil {
		return nil, err
	}
	measured.setSpan(f.rows.count, began, ended)
	var equal int
	err = f.app.db.QueryRowContext(ctx, "SELECT COUNT(*) FROM bank.transfers NATURAL JOIN reports.transfers AS copy").Scan(&equal)
	if err == nil && equal != f.rows.count {
		err = fmt.Errorf("the copy has %d of the %d rows as they are", equal, f.rows.count)
	}
	return measured, err
}
