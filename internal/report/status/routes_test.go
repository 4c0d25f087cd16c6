package status

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/target"
)

func TestARoutesStateAndCheck(t *testing.T) {
	const secret = "BANK-7"
	running, problem := route.Standing{Active: true}, errors.New("gap or loss")
	for name, c := range map[string]struct {
		facts routeFacts
		// said has what each live process says of it.
		said []route.Standing
		want string
	}{
		"at work":                {said: []route.Standing{running}, want: "running ok 0"},
		"a standby comes first":  {said: []route.Standing{{}, running, {}}, want: "running ok 0"},
		"only a standby":         {said: []route.Standing{{}}, want: "starting warning null"},
		"nobody":                 {want: "stopped failing null"},
		"a gap, and nobody":      {facts: routeFacts{problem: problem}, want: "parked failing null"},
		"it cannot begin":        {said: []route.Standing{{Obstacle: "no table"}}, want: "parked failing null"},
		"a refusal":              {said: []route.Standing{{Active: true, Obstacle: "large", Subject: secret, LagSeconds: 5}}, want: "parked failing 5"},
		"a notice":               {said: []route.Standing{{Active: true, Notice: "odd", Subject: secret}}, want: "running warning 0"},
		"a feed that lags":       {said: []route.Standing{{Active: true, LagSeconds: 61}}, want: "running failing 61"},
		"a long sweep":           {routeFacts{Route: Route{SweptRows: new(int64(7))}}, []route.Standing{{Active: true, LagSeconds: 61}}, "sweeping ok 61"},
		"a snapshot that lags":   {routeFacts{Route: Route{Kind: KindFeed, SweptRows: new(int64(7))}}, []route.Standing{{Active: true, LagSeconds: 61}}, "sweeping failing 61"},
		"a notice, and lag":      {said: []route.Standing{{Active: true, Notice: "odd", LagSeconds: 61}}, want: "running failing 61"},
		"a slow target":          {routeFacts{Route: Route{Kind: KindTarget}}, []route.Standing{{Active: true, LagSeconds: 61}}, "running ok 61"},
		"a very slow target":     {routeFacts{Route: Route{Kind: KindTarget}}, []route.Standing{{Active: true, LagSeconds: 901}}, "running warning 901"},
		"a target that has lost": {routeFacts{Route: Route{Kind: KindTarget}, problem: problem}, []route.Standing{running}, "running failing 0"},
	} {
		f := &facts{Settings: Settings{OnlyRoutes: true}, routes: []routeFacts{c.facts}}
		dead := process("dead", false, 60, 9)
		dead.Routes, dead.Stopped = []route.Standing{running}, true
		f.heartbeats.rows = []row{dead}
		for _, standing := range c.said {
			one := process("a", true, 60, 1)
			one.Routes = []route.Standing{{Name: "other", Active: true, Obstacle: "down"}, standing}
			f.heartbeats.rows = append(f.heartbeats.rows, one)
		}
		r := f.report(now)
		check, lag := r.Checks[len(r.Checks)-1], "null"
		if seconds := r.Routes[0].LagSeconds; seconds != nil {
			lag = fmt.Sprint(*seconds)
		}
		if got := fmt.Sprint(r.Routes[0].State, " ", check.Level, " ", lag); got != c.want || r.Healthy == check.Level.Problem() || strings.Contains(fmt.Sprint(r.Checks), secret) {
			t.Errorf("%s: got %s and healthy %t, want %s, and no row value in %v", name, got, r.Healthy, c.want, r.Checks)
		}
	}
}

func TestATargetsBacklogIsKnownOrLeftOut(t *testing.T) {
	behind := routeFacts{Route: Route{Kind: KindTarget, Topic: "t", State: RouteUnknown}}
	behind.progress.Partitions = []target.Part{{Next: 7, Left: []target.Range{{2, 4}}}}
	f := &facts{Settings: Settings{OnlyRoutes: true}, routes: []routeFacts{behind}}
	if got := f.report(now).Routes[0].Backlog; got != nil {
		t.Errorf("without Kafka the backlog is %d", *got)
	}
	f.ends = map[string][]int64{"t": {10, 1}}
	if got := f.report(now).Routes[0].Backlog; got == nil || *got != 6 {
		t.Errorf("the backlog is %v, want 6", got)
	}
	f.stateErr = errors.New("down")
	if got := f.report(now).Routes[0]; got.Backlog != nil || got.State != RouteUnknown {
		t.Errorf("without the state the route is %+v", got)
	}
}
