package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/binlane/binlane/internal/dev/rig"
)

var snapshotWork = work{
	name: "snapshot", title: "A change feed's snapshot",
	prepare: planSnapshot,
	targets: []target{ratio("times as fast as Debezium", rate, binlane, debezium).atLeast(4), ratio("times less memory than Debezium", peakMemory, debezium, binlane)},
}

func planSnapshot(ctx context.Context, r *bench) (p plan, err error) {
	rows := &backlog{moved: newBatch(r.scaled(1_000_000))}
	if rows.scene, err = r.newScene(ctx, rows.moved); err != nil {
		return p, err
	}
	if err := rows.app.exec(ctx, fmt.Sprint("DELETE FROM bank.transfers WHERE id = ", spare.first)); err != nil {
		return p, err
	}
	p.method = fmt.Sprintf("%s in a table that nothing writes to. Both publish seven of its nine columns. Timed by the broker, from the first record to the last.", rows.moved)
	ours, err := rows.newSnapshotFeed(ctx)
	p.contenders = []contender{rows.contender(binlane, ours)}
	if err != nil || !r.peers {
		return p, err
	}
	peer, err := rows.newSnapshotDebezium(ctx)
	p.contenders = append(p.contenders, rows.contender(debezium, peer))
	return p, err
}

func (s *scene) newSnapshotFeed(ctx context.Context) (relay, error) {
	p, err := s.newPipeline(ctx, pipelineSettings{OnlyFeed: true})
	if err != nil {
		return relay{}, err
	}
	return relay{
		name: binlane, topic: p.topic, form: debeziumForm, saveProfile: p.saveProfile,
		rewind: func(ctx context.Context) error {
			_, err := p.program.Run(ctx, "route", "sweep", "transfers")
			return err
		},
		start: func() (rig.Process, error) { return p.serve("relay", noBank) },
	}, nil
}

// newSnapshotDebezium has no state at any start, so each takes a snapshot.
func (s *scene) newSnapshotDebezium(ctx context.Context) (relay, error) {
	name := s.newName()
	r, err := s.installDebezium(ctx, name, forBacklogs, "initial")
	state := filepath.Join(s.Folder, name)
	r.rewind = func(context.Context) error { return errors.Join(os.RemoveAll(state), os.Mkdir(state, 0o700)) }
	return r, err
}
