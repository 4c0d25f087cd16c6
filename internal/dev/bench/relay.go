package bench

import (
	"context"

	"github.com/binlane/binlane/internal/dev/rig"
)

// A relay is a contender that publishes the table's moves, always from the same place in the binlog.
type relay struct {
	name  string
	topic topic
	form  recordForm
	// rewind goes back to that place, while the relay is not running.
	rewind func(context.Context) error
	start  func() (rig.Process, error)
	// saveProfile, if set, is called before the relay is stopped.
	saveProfile func(context.Context, rig.Process) error
}

// A lineUp returns a work's relays, which begin at the binlog's present end.
type lineUp func(*scene, context.Context) ([]relay, error)

// ofTransfers is the relay of the transfers, and its peer.
func ofTransfers(tuning peerTuning) lineUp {
	return func(s *scene, ctx context.Context) ([]relay, error) {
		ours, err := s.newBinlaneRelay(ctx)
		if err != nil || !s.peers || tuning == withoutPeer {
			return []relay{ours}, err
		}
		peer, err := s.newDebezium(ctx, tuning)
		return []relay{ours, peer}, err
	}
}

func (s *scene) newBinlaneRelay(ctx context.Context) (relay, error) {
	p, err := s.newPipeline(ctx, pipelineSettings{})
	if err != nil {
		return relay{}, err
	}
	_, err = p.program.Run(ctx, "position", "save", "start")
	return relay{
		name: binlane, topic: p.topic, form: binlaneForm,
		rewind: func(ctx context.Context) error {
			_, err := p.program.Run(ctx, "position", "set", "start")
			return err
		},
		start:       func() (rig.Process, error) { return p.serve("relay", noBank) },
		saveProfile: p.saveProfile,
	}, err
}

// ready rewinds the relay, and returns where its next records will be.
func (r relay) ready(ctx context.Context, s *scene) (offsets, error) {
	if err := r.rewind(ctx); err != nil {
		return offsets{}, err
	}
	if err := s.settle(ctx); err != nil {
		return offsets{}, err
	}
	return r.topic.ends(ctx)
}

// finish stops the relay, and checks all that it has published after from.
func (r relay) finish(ctx context.Context, running rig.Process, from offsets, moved batch) (*delivery, error) {
	if r.saveProfile != nil {
		if err := r.saveProfile(ctx, running); err != nil {
			return nil, err
		}
	}
	if err := running.Stop(); err != nil {
		return nil, rig.Explain("stop the relay: "+err.Error(), running)
	}
	ends, err := r.topic.ends(ctx)
	if err != nil {
		return nil, err
	}
	delivered := newDelivery(moved, r.form)
	if err := r.topic.read(ctx, from, ends.since(from), delivered.add); err != nil {
		return nil, err
	}
	return delivered, delivered.verdict()
}
