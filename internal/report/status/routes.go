package status

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/target"
	"github.com/binlane/binlane/position"
)

// RouteKind tells an outbox, a feed and a target apart.
type RouteKind string

// The kinds.
const (
	KindOutbox RouteKind = "outbox"
	KindFeed   RouteKind = "feed"
	KindTarget RouteKind = "target"
)

// RouteState is how a route stands.
type RouteState string

// The states.
const (
	RouteRunning RouteState = "running"
	// RouteSweeping means that an outbox's sweep or a feed's snapshot is under way.
	RouteSweeping RouteState = "sweeping"
	// RouteParked means that something holds it up. A target may still deliver other keys.
	RouteParked RouteState = "parked"
	// RouteStarting means that a live process stands by for it, but none runs it.
	RouteStarting RouteState = "starting"
	RouteStopped  RouteState = "stopped"
	RouteUnknown  RouteState = "unknown"
)

// RouteStates lists those that can be known.
var RouteStates = []RouteState{RouteRunning, RouteSweeping, RouteParked, RouteStarting, RouteStopped}

// Route is an outbox, a feed or a target. Its check says what holds it up.
type Route struct {
	// Name is ROUTE, or FEED/TARGET.
	Name  string     `json:"name"`
	Kind  RouteKind  `json:"kind"`
	Table string     `json:"table"`
	Topic string     `json:"topic"`
	State RouteState `json:"state"`
	// Subject is the row, the topic or the record that its check tells of. It may hold a row value.
	Subject string `json:"subject,omitempty"`
	// LagSeconds is the age of the moment before which all is published or delivered, and 0 under three seconds.
	LagSeconds *float64 `json:"lag_seconds"`
	// Position is an outbox's or a feed's, and SweptRows counts what its open sweep has published.
	Position  *Position `json:"position,omitempty"`
	SweptRows *int64    `json:"swept_rows,omitempty"`
	// Backlog counts the records on the topic that a target has yet to deliver.
	Backlog *int64 `json:"backlog,omitempty"`
}

// routeFacts are what the state says of one route.
type routeFacts struct {
	Route
	// problem is what stays true whether or not a process runs it.
	problem error
	// target and progress are only a target's.
	target   *target.Target
	progress target.Progress
}

func (r *Reader) listRoutes() (all []routeFacts) {
	add := func(name string, kind RouteKind, spec route.Spec) {
		all = append(all, routeFacts{Route: Route{Name: name, Kind: kind, Table: spec.Table.String(), Topic: spec.Topic, State: RouteUnknown}})
	}
	addRoutes := func(kind RouteKind, specs []route.Spec) {
		for _, spec := range specs {
			add(spec.Name, kind, spec)
			for _, t := range r.Targets {
				if t.Feed.Name == spec.Name {
					add(t.FullName(), KindTarget, spec)
					all[len(all)-1].target = t
				}
			}
		}
	}
	addRoutes(KindOutbox, r.Outboxes)
	addRoutes(KindFeed, r.Feeds)
	return all
}

func (r *Reader) readRoutes(ctx context.Context, all []routeFacts) (err error) {
	for i := 0; i < len(all) && err == nil; i++ {
		f := &all[i]
		if f.Kind != KindTarget {
			err = f.read(ctx, r)
			continue
		}
		f.progress, err = f.target.Peek(ctx)
		if f.progress.Lost != nil {
			f.problem = f.target.LostError()
		}
	}
	return err
}

func (f *routeFacts) read(ctx context.Context, r *Reader) error {
	stored, err := route.Peek(ctx, r.State, r.Name, f.Name)
	if errors.Is(err, position.ErrNotFound) {
		return nil
	}
	at := stored.Checkpoint.Position
	f.Position = &Position{at.File, at.Offset, at.GTIDs, stored.SavedAt}
	if stored.Note.Sweep.Open || stored.Note.Exclusion.Open {
		f.SweptRows = &stored.Note.Sweep.Rows
	}
	if stored.Gap != nil {
		f.problem = route.GapError(f.Name, stored)
	}
	return err
}

// askEnds returns the ends of the topics that have targets, so far as Kafka tells them before ctx ends.
func (r *Reader) askEnds(ctx context.Context) map[string][]int64 {
	type answer struct {
		topic string
		ends  []int64
	}
	answers := make(chan answer, len(r.Targets))
	ends := map[string][]int64{}
	for _, t := range r.Targets {
		if _, asked := ends[t.Feed.Topic]; asked {
			continue
		}
		ends[t.Feed.Topic] = nil
		go func() {
			a := answer{topic: t.Feed.Topic}
			on := topic.Topic{Kafka: r.Kafka, Name: t.Feed.Topic}
			if described, err := on.Describe(ctx); err == nil && described.Partitions > 0 {
				a.ends, _ = on.Ends(ctx, described.Partitions) // the target's own check says why not
			}
			answers <- a
		}()
	}
	for range len(ends) {
		select {
		case a := <-answers:
			ends[a.topic] = a.ends
		case <-ctx.Done():
		}
	}
	return ends
}

// routeReports returns each route, and its check.
func (f *facts) routeReports() (routes []Route, checks []Check) {
	routes = []Route{}
	for _, one := range f.routes {
		v := verdict{level: LevelUnknown, detail: "the state cannot be read"}
		if ends := f.ends[one.Topic]; f.stateErr == nil {
			v = one.judge(f.heartbeats)
			if one.Kind == KindTarget && ends != nil {
				one.Backlog = new(one.progress.Backlog(ends))
			}
		}
		routes = append(routes, one.Route)
		checks = append(checks, Check{route.CheckPrefix + one.Name, v.level, v.detail, v.fix})
	}
	return routes, checks
}

// judge also sets the state.
func (f *routeFacts) judge(processes heartbeats) verdict {
	s, listed := processes.standing(f.Name)
	lag := time.Duration(s.LagSeconds) * time.Second
	command := "relay"
	limit := mostLag
	if f.Kind == KindTarget {
		command, limit = "consume", longWait
	}
	f.State, f.Subject = RouteRunning, s.Subject
	if f.SweptRows != nil {
		f.State = RouteSweeping
	}
	if s.Active {
		f.LagSeconds = seconds(lag)
	}
	switch {
	case f.problem != nil && f.Kind != KindTarget:
		f.State, f.LagSeconds = RouteParked, nil
		return verdict{level: LevelFailing, detail: f.problem.Error()}
	case !listed:
		f.State = RouteStopped
		return verdict{LevelFailing, "no process runs it", "start binlane run, or binlane " + command + ", with this configuration"}
	case s.Obstacle != "":
		f.State = RouteParked
		return verdict{level: LevelFailing, detail: s.Obstacle}
	case f.problem != nil:
		return verdict{level: LevelFailing, detail: f.problem.Error()}
	case !s.Active:
		f.State = RouteStarting
		return verdict{LevelWarning, "no process has taken it up yet", "if that lasts, restart the instances whose configuration lacks it"}
	case lag > limit && f.Kind != KindTarget && (f.Kind == KindFeed || f.SweptRows == nil): // an outbox reads no log while it sweeps
		return verdict{LevelFailing, fmt.Sprintf("changes of the last %s may not be published yet", Span(lag)), "see the checks kafka and source; if they pass, it is catching up"}
	case s.Notice != "":
		return verdict{level: LevelWarning, detail: s.Notice}
	case f.SweptRows != nil:
		return passing("it has swept %d rows so far", *f.SweptRows)
	case lag > limit:
		return verdict{LevelWarning, fmt.Sprintf("changes of the last %s are not all delivered", Span(lag)), "look at the target, and if it is a service, raise its max_in_flight"}
	}
	return passing("under %s behind", Span(limit))
}

// standing prefers the heartbeat of the process that runs the route.
func (h heartbeats) standing(name string) (found route.Standing, listed bool) {
	for _, one := range h.rows {
		for _, s := range one.Routes {
			if one.alive && s.Name == name && !found.Active {
				found, listed = s, true
			}
		}
	}
	return found, listed
}
