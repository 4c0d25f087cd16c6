package status

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/report/audit"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

var now = time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)

func ago(seconds int) time.Time { return now.Add(-time.Duration(seconds) * time.Second) }

// process was started and last seen so many seconds ago.
func process(host string, alive bool, started, seen int, roles ...diagnosis.Role) row {
	return row{heartbeat: heartbeat{Process: Process{Host: host, Roles: roles}, StartedAt: ago(started)}, alive: alive, seenAt: ago(seen)}
}

// well are the facts of a pipeline that has 90 transfers left, and ends 3 a second.
func well() *facts {
	one := process("a", true, 3600, 8, diagnosis.RoleRelay, diagnosis.RoleConsumer)
	one.through, one.Since = ago(9), &sample{At: ago(10), Ended: 70}
	return &facts{
		Settings:   Settings{MaxInFlight: 30, AuditEvery: time.Minute},
		census:     ledger.Census{Now: now, Counts: map[transfer.State]int64{"waiting": 50, "sending": 10, "succeeded": 99, "skipped": 1}},
		standing:   ledger.Standing{Now: now},
		outlook:    ledger.Outlook{Moving: true},
		audited:    audit.Audited{At: ago(30), Age: 30 * time.Second, Counts: map[string]int{"never_seen": 0}},
		heartbeats: heartbeats{rows: []row{one}, through: one.through},
		unread:     &unread{records: 30, since: ago(20)},
	}
}

// jargon is what a headline leaves to the detail.
var jargon = regexp.MustCompile(`\b(executor|ledger|relay|consumer|lane|breaker|held|binlog|check|failed, but transfers)\b|\w_\w`)

// inDoubt has a call that is being repeated, and was first made so many seconds ago.
func inDoubt(id string, age int) func(*facts) {
	return func(f *facts) {
		f.doubtCount = 1
		f.doubts = []*attempt.Entry{{Transfer: id, User: "7", State: transfer.StateSending, Chore: attempt.ChoreAwait, Doubted: true, Call: 9, SentAt: ago(age)}}
	}
}

// closedAt is a window that ends an hour from now.
func closedAt(destination string) calendar.Calendar {
	return calendar.Calendar{{Destination: destination, From: time.Hour, Until: 4 * time.Hour, Zone: time.UTC}}
}

func TestEachTroubleHasItsCheck(t *testing.T) {
	const secret = "BANK-7"
	tripped, down := gate.Breaker{Failures: 5}, errors.New("down")
	own := func(name string, level Level) func(*facts) {
		return func(f *facts) {
			f.heartbeats.rows[0].Checks = []Check{{Name: "odd", Level: LevelWarning}, {Name: name, Level: level}}
		}
	}
	for name, c := range map[string]struct {
		change func(*facts)
		// want has the checks that do not pass, then the pauses.
		want string
	}{
		"nothing":              {func(*facts) {}, ""},
		"the source is down":   {func(f *facts) { f.sourceErr = down }, "source=failing"},
		"Kafka is down":        {func(f *facts) { f.kafkaErr, f.unread = down, nil }, "kafka=failing wait=unknown"},
		"Kafka was not asked":  {func(f *facts) { f.kafkaErr, f.unread = errNotAsked, nil }, "kafka=unknown wait=unknown"},
		"a crash":              {func(f *facts) { f.heartbeats.rows[0].alive = false }, "relay=failing consumer=failing instances=stale"},
		"a long halt":          {func(f *facts) { f.heartbeats.through, f.heartbeats.rows[0].through = ago(61), ago(61) }, "lag=failing"},
		"no scheduler":         {func(f *facts) { f.Schedules = true }, "scheduler=failing"},
		"only a relay":         {func(f *facts) { f.heartbeats.rows[0].Roles = []diagnosis.Role{diagnosis.RoleRelay} }, "consumer=failing"},
		"only a relay, wanted": {func(f *facts) { f.heartbeats.rows[0].Roles, f.MaxInFlight = []diagnosis.Role{diagnosis.RoleRelay}, 0 }, ""},
		"a failing loop":       {own("lanes", LevelFailing), "instances=failing"},
		"a quiet loop":         {own("lanes", LevelStale), "instances=stale"},
		"no executor":          {own("executor", LevelWarning), "instances=warning executor=failing executor_unreachable"},
		"a gap":                {func(f *facts) { f.live.Gap = &position.Gap{Cause: "purged"} }, "gap=failing gap"},
		"lost writes":          {func(f *facts) { f.standing.Stopped = true }, "ledger=failing ledger_stopped"},
		"a pause":              {func(f *facts) { f.standing.Whole.Paused = true }, "pause=warning operator"},
		"a repartition":        {func(f *facts) { f.pinned.Wanted = 6 }, "pause=warning repartition"},
		"the breaker":          {func(f *facts) { f.standing.Whole.Breaker = tripped }, "executor=failing breaker"},
		"a paused destination": {func(f *facts) { f.standing.Destinations = gate.Gates{secret: {Paused: true}, "busy": {}} }, "pause=warning destination_paused"},
		"a failing one":        {func(f *facts) { f.standing.Destinations = gate.Gates{secret: {Breaker: tripped}} }, "executor=failing destination_breaker"},
		"a held lane":          {func(f *facts) { f.outlook = ledger.Outlook{Undecided: 1, First: []*attempt.Entry{{User: secret}}} }, "held=failing"},
		"a short doubt":        {inDoubt(secret, 30), ""},
		"a long doubt":         {inDoubt(secret, 540), "doubt=warning"},
		"a misspelled window": {func(f *facts) {
			own(string(diagnosis.CheckWindows), LevelWarning)(f)
			f.Closed = closedAt(secret)
		}, "instances=warning window=warning"},
		"a long wait":          {func(f *facts) { f.outlook.WaitingSince = ago(1000) }, "wait=warning"},
		"a long wait in Kafka": {func(f *facts) { f.unread.since = ago(1000) }, "wait=warning"},
		"a discrepancy":        {func(f *facts) { f.audited.Counts["never_seen"] = 1 }, "audit=failing"},
		"undecided for now":    {func(f *facts) { f.audited.Why = "Kafka" }, "audit=warning"},
		"undecided for long":   {func(f *facts) { f.audited.Why, f.audited.UndecidedFor = "Kafka", time.Hour }, "audit=stale"},
		"an old audit":         {func(f *facts) { f.audited.Age = time.Hour }, "audit=stale"},
		"no audit for an hour": {func(f *facts) { f.audited = audit.Audited{} }, "audit=stale"},
		"no audit yet":         {func(f *facts) { f.audited, f.heartbeats.rows[0].StartedAt = audit.Audited{}, ago(9) }, "audit=unknown"},
		"no audit wanted":      {func(f *facts) { f.audited, f.AuditEvery = audit.Audited{}, 0 }, ""},
	} {
		f := well()
		c.change(f)
		r := f.report(now)
		var got []string
		for _, check := range r.Checks {
			if check.Level != LevelOK {
				got = append(got, check.Name+"="+string(check.Level))
			}
		}
		for _, p := range r.Pauses {
			got = append(got, string(p.Reason))
		}
		problem := strings.Contains(c.want, "=failing") || strings.Contains(c.want, "=stale")
		if strings.Join(got, " ") != c.want || r.Healthy == problem || strings.Contains(fmt.Sprint(r.Checks), secret) {
			t.Errorf("%s: got %v and healthy %t, want %s, and no row value in %v", name, got, r.Healthy, c.want, r.Checks)
		}
		calm := !problem && !strings.Contains(c.want, "=warning")
		if h := r.Headline; (h.Level == LevelFailing) != problem || (h.Level == LevelOK) != calm || !calm && strings.Contains(h.Text, "is well") ||
			jargon.MatchString(h.Text+strings.Join(h.Also, " ")) {
			t.Errorf("%s: the headline is %+v", name, h)
		}
	}
}

func TestFiguresAreKnownOrNull(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*facts)
		// want is the lag, the oldest wait, the throughput and the time to drain.
		want string
	}{
		"at work":           {func(*facts) {}, "1 20 3 30"},
		"dead":              {func(f *facts) { f.heartbeats.rows[0].alive = false }, "9 20 0 null"},
		"stuck":             {func(f *facts) { f.heartbeats.through, f.heartbeats.rows[0].through = ago(40), ago(40) }, "40 20 3 null"},
		"stopped long ago":  {func(f *facts) { f.heartbeats = heartbeats{through: ago(7200)} }, "7200 20 0 null"},
		"never had a relay": {func(f *facts) { f.heartbeats, f.live.SavedAt = heartbeats{}, ago(50) }, "50 20 0 null"},
		"just paused":       {func(f *facts) { f.standing.Whole.Paused = true }, "1 20 3 null"},
		"restored":          {func(f *facts) { f.census.Counts["succeeded"] = 5 }, "1 20 0 null"},
		"without Kafka":     {func(f *facts) { f.unread = nil }, "1 null 3 null"},
		"without the state": {func(f *facts) { f.stateErr = errors.New("down") }, "null null null null"},
		"drained":           {func(f *facts) { f.unread, f.census.Counts = &unread{}, map[transfer.State]int64{"succeeded": 70} }, "1 0 0 0"},
		"only an operator's left": {func(f *facts) {
			f.unread, f.stalled = &unread{}, []ledger.Stalled{{Stall: ledger.StallDecision, Entries: 60}}
		}, "1 0 3 null"},
	} {
		f := well()
		c.change(f)
		r := f.report(now)
		var got []string
		for _, figure := range []*float64{r.LagSeconds, r.OldestWaitSeconds, r.EndedPerSecond, r.DrainSeconds} {
			if figure == nil {
				got = append(got, "null")
			} else {
				got = append(got, fmt.Sprint(*figure))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestADeadInstanceShowsUntilItIsReplaced(t *testing.T) {
	dead, stopped := process("dead", false, 500, 60, diagnosis.RoleConsumer), process("dead", false, 50, 40, diagnosis.RoleConsumer)
	stopped.Stopped = true
	for name, c := range map[string]struct {
		rows []row
		want string
	}{
		"alone":                        {[]row{dead}, "dead:false"},
		"beside an older one":          {[]row{process("b", true, 400, 1, diagnosis.RoleConsumer), dead}, "dead:false b:true"},
		"replaced elsewhere":           {[]row{process("b", true, 30, 1, diagnosis.RoleRelay, diagnosis.RoleConsumer), dead}, "b:true"},
		"followed by another role":     {[]row{process("b", true, 30, 1, diagnosis.RoleRelay), dead}, "dead:false b:true"},
		"two, and one replacement":     {[]row{process("b", true, 30, 1, diagnosis.RoleConsumer), process("c", false, 400, 50, diagnosis.RoleConsumer), dead}, "dead:false b:true"},
		"thawed":                       {[]row{process("dead", true, 500, 1, diagnosis.RoleConsumer), dead}, "dead:true"},
		"crashing again and again":     {[]row{process("dead", false, 50, 40, diagnosis.RoleConsumer), dead}, "dead:false"},
		"restarted, and stopped":       {[]row{stopped, dead}, ""},
		"two alive with one host name": {[]row{process("b", true, 9, 1), process("b", true, 8, 2)}, "b:true b:true"},
	} {
		var got []string
		for _, i := range (heartbeats{rows: c.rows}).instances() {
			got = append(got, fmt.Sprint(i.Host, ":", i.Alive))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestThroughputIsTakenFromWhenWorkBegan(t *testing.T) {
	var p samples
	var got []int
	for i, ended := range []int64{5, 5, 5, 8, 9, 9, 9, 9, 2} { // ten seconds apart
		from := -1
		if s := p.add(ledger.Census{Now: ago(-10 * i), Counts: map[transfer.State]int64{"succeeded": ended}}); s != nil {
			from = int(s.At.Sub(now) / (10 * time.Second))
		}
		got = append(got, from)
	}
	if diff := cmp.Diff([]int{-1, -1, -1, 2, 2, 2, 3, -1, -1}, got); diff != "" {
		t.Errorf("the sample to measure from (-want +got):\n%s", diff)
	}
}

func TestAHeartbeatIsWrittenWhenItWouldMislead(t *testing.T) {
	written := func(text string, at, through int) write { return write{[]byte(text), ago(at), ago(through)} }
	for name, c := range map[string]struct {
		last, next write
		want       bool
	}{
		"idle":                     {written("a", 4, 5), written("a", 0, 1), false},
		"idle for long":            {written("a", 10, 11), written("a", 0, 1), true},
		"a check has changed":      {written("a", 2, 3), written("b", 0, 1), true},
		"the relay falls behind":   {written("a", 4, 5), written("a", 0, 5), true},
		"it stays stuck":           {written("a", 2, 50), written("a", 0, 50), false},
		"it is catching up":        {written("a", 2, 50), written("a", 0, 30), true},
		"it has caught up":         {written("a", 2, 50), written("a", 0, 1), true},
		"the process has no relay": {write{at: ago(2)}, write{at: now}, false},
	} {
		if c.next.needed(c.last) != c.want {
			t.Errorf("%s: needed is %t", name, !c.want)
		}
	}
}

func TestAHeldLanesCommandIsSafeToPaste(t *testing.T) {
	for want, e := range map[string]attempt.Entry{
		"binlane retry 42":                         {Transfer: "42", State: transfer.StateHeld},
		"binlane retry '이체 1'":                     {Transfer: "이체 1", State: transfer.StateHeld},
		"binlane retry ID":                         {Transfer: "'; reboot", State: transfer.StateHeld},
		"binlane resolve ID --as OUTCOME":          {Transfer: "--state=held", State: transfer.StateHeld, Suspect: true},
		"binlane resolve 42 --as OUTCOME --call 3": {Transfer: "42", State: transfer.StateInDoubt, Call: 3},
	} {
		if got := (&facts{outlook: ledger.Outlook{First: []*attempt.Entry{&e}}}).held().Lanes[0].Fix; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestASlowStateIsNotCalledUnreachable(t *testing.T) {
	r := Reader{ExplainState: func(error) error { return errors.New("cannot reach MySQL") }}
	for want, answered := range map[string]bool{"too slowly": true, "cannot reach": false} {
		if got := r.explainState(context.DeadlineExceeded, answered); !strings.Contains(got.Error(), want) {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestSpan(t *testing.T) {
	for want, d := range map[string]time.Duration{
		"0s": -time.Second, "0.2s": 230 * time.Millisecond, "30s": 30 * time.Second, "5m": 5 * time.Minute, "1m10s": 70 * time.Second,
		"10m": 10 * time.Minute, "2h": 2*time.Hour + time.Second, "2h30m": 150 * time.Minute,
	} {
		if got := Span(d); got != want {
			t.Errorf("%v is %s, want %s", d, got, want)
		}
	}
}
