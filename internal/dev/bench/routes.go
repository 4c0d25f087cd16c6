package bench

import (
	"context"
	"fmt"

	"github.com/binlane/binlane/internal/dev/rig"
)

const withRoutes = "with routes"

var feedWork = work{
	name: "feed", title: "A change feed's backlog",
	prepare: func(ctx context.Context, r *bench) (plan, error) {
		moved := newBatch(r.scaled(1_000_000))
		return planBacklog(ctx, r, moved, movesSQL(moved, perTransaction), (*scene).newFeeds,
			fmt.Sprintf("%s, updated in transactions of %s. Both publish the rows before and after.", moved, grouped(perTransaction)))
	},
	targets: []target{ratio("times as fast as Debezium", rate, binlane, debezium), ratio("times less memory than Debezium", peakMemory, debezium, binlane)},
}

var besideWork = work{
	name: "beside", title: "From UPDATE to a consumer, beside other routes",
	prepare: func(ctx context.Context, r *bench) (plan, error) {
		p, err := planLatency(ctx, r, func(s *scene, ctx context.Context) ([]relay, error) {
			alone, err := s.newBinlaneRelay(ctx)
			if err != nil {
				return nil, err
			}
			crowded, err := s.newRoutedRelay(ctx, pipelineSettings{Routes: true})
			crowded.name = withRoutes
			return []relay{alone, crowded}, err
		})
		p.method += " The routes are a feed of the same table, and an outbox and a feed of an idle one."
		return p, err
	},
	targets: []target{ratio("times the median without routes", medianLatency, withRoutes, binlane)},
}

// newFeeds starts Debezium first, since a feed would publish the change that primes it.
func (s *scene) newFeeds(ctx context.Context) ([]relay, error) {
	var peers []relay
	if s.peers {
		peer, err := s.newDebezium(ctx, forBacklogs)
		if err != nil {
			return nil, err
		}
		peers = append(peers, peer)
	}
	ours, err := s.newRoutedRelay(ctx, pipelineSettings{OnlyFeed: true})
	ours.form = debeziumForm
	return append([]relay{ours}, peers...), err
}

// newRoutedRelay rewinds in the state itself, since that is the same for each kind of route.
// The notes stay, or a feed would take that for a restore.
func (s *scene) newRoutedRelay(ctx context.Context, settings pipelineSettings) (relay, error) {
	p, err := s.newPipeline(ctx, settings)
	if err != nil {
		return relay{}, err
	}
	state := rig.StateSchema(p.topic.name)
	return relay{
		name: binlane, topic: p.topic, form: binlaneForm,
		rewind: func(ctx context.Context) error {
			return s.app.exec(ctx, fmt.Sprintf(`UPDATE %s.checkpoints c JOIN %[1]s.first f USING (reader) SET c.checkpoint = JSON_SET(
				CONVERT(c.checkpoint USING utf8mb4), '$.position', JSON_EXTRACT(CONVERT(f.checkpoint USING utf8mb4), '$.position'))`, state))
		},
		start: func() (rig.Process, error) { return p.serve("relay", noBank) },
	}, s.app.exec(ctx, fmt.Sprintf("CREATE TABLE %s.first LIKE %[1]s.checkpoints; INSERT INTO %[1]s.first SELECT * FROM %[1]s.checkpoints", state))
}
