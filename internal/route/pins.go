package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/platform/topic"
)

// mostTopics keeps a mistake in the application from filling the cluster.
const mostTopics = 500

// errNoTopic is in the errors that no waiting cures.
var errNoTopic = errors.New("its topic cannot be made")

// pins are the counts of partitions that one route hashes keys over. Adding partitions to a topic thus moves no key.
type pins struct {
	host  *Host
	route string
	// pinned is as the state has it, once it is loaded. open has the topics that were found or made since.
	pinned, open map[string]int
}

func (h *Host) pins(r *Route) *pins {
	return &pins{host: h, route: key(h.Pipeline, r.Name), open: map[string]int{}}
}

func (p *pins) load(ctx context.Context) error {
	rows, err := p.host.State.QueryContext(ctx, "SELECT topic, partitions FROM route_topics WHERE route = ?", p.route)
	if err != nil {
		return err
	}
	defer rows.Close()
	pinned := map[string]int{}
	for rows.Next() {
		var name string
		var count int
		if err := rows.Scan(&name, &count); err != nil {
			return err
		}
		pinned[name] = count
	}
	if err = rows.Err(); err == nil {
		p.pinned = pinned
	}
	return err
}

// ensure opens a topic, which it creates if there is none. If that pins it anew, it returns the partitions' ends.
func (p *pins) ensure(ctx context.Context, name string) (pinnedAt []int64, err error) {
	count := p.pinned[name]
	if count == 0 && len(p.pinned) >= mostTopics {
		return nil, fmt.Errorf("%w, since the route has %d already: use fewer types", errNoTopic, mostTopics)
	}
	t := p.host.topic(name)
	ends, err := t.Ensure(ctx, topic.Spec{Name: name, Partitions: cmp.Or(count, p.host.Partitions), ReplicationFactor: p.host.ReplicationFactor})
	if errors.Is(err, kafka.InvalidTopic) {
		return nil, fmt.Errorf(`%w: Kafka refuses the name, as it does one that differs from another only in "." and "_"`, errNoTopic)
	}
	if err == nil && (count == 0 || count > len(ends)) {
		count, pinnedAt = len(ends), ends
		_, err = p.host.State.ExecContext(ctx, "REPLACE INTO route_topics (route, topic, partitions) VALUES (?, ?, ?)", p.route, name, count)
	}
	if err != nil {
		return nil, err
	}
	p.pinned[name], p.open[name] = count, count
	return pinnedAt, nil
}

// inherit adds those of another route.
func (p *pins) inherit(ctx context.Context, route string) error {
	_, err := p.host.State.ExecContext(ctx, "INSERT IGNORE INTO route_topics (route, topic, partitions) SELECT ?, topic, partitions FROM route_topics WHERE route = ?",
		p.route, route)
	return err
}

func (p *pins) release(ctx context.Context) error {
	_, err := p.host.State.ExecContext(ctx, "DELETE FROM route_topics WHERE route = ?", p.route)
	return err
}
