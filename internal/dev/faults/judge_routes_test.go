package faults

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/report/status"
)

func TestTheJudgeCatchesEachWrongOfAnOutbox(t *testing.T) {
	first, second := message{"t", "1", "placed", some("ann"), some("")}, message{"t", "2", "paid", some("ann"), text{}}
	other, elsewhere := message{"t", "3", "paid", text{}, some("x")}, message{"u", "4", "paid", some("ann"), some("x")}
	committed := []message{first, second, other, elsewhere}
	on := func(partition int, messages ...message) (records []published) {
		for _, m := range messages {
			records = append(records, published{m, partition})
		}
		return records
	}
	withRepeat := func(alter func(*message)) []published {
		repeat := first
		alter(&repeat)
		return on(0, first, second, other, elsewhere, repeat)
	}
	for name, c := range map[string]struct {
		records []published
		notDone []string
		want    string
		repeats int
	}{
		"other keys and topics overtake": {records: on(0, elsewhere, other, first, second)},
		"late repeats":                   {records: on(0, first, second, other, elsewhere, first, first), repeats: 2},
		"missing":                        {records: on(0, second, other, elsewhere), want: "messages missing: 1"},
		"rolled back":                    {records: withRepeat(func(m *message) { m.id = "5" }), want: "messages published but never committed: 1"},
		"another topic":                  {records: withRepeat(func(m *message) { m.topic = "u" }), want: "messages altered: 1"},
		"no type":                        {records: withRepeat(func(m *message) { m.messageType = "" }), want: "messages altered: 1"},
		"another key":                    {records: withRepeat(func(m *message) { m.key = some("bob") }), want: "messages altered: 1"},
		"null for empty":                 {records: withRepeat(func(m *message) { m.payload = text{} }), want: "messages altered: 1"},
		"in order only as a repeat":      {records: on(0, second, first, second, other, elsewhere), want: "messages first seen out of order: 1", repeats: 1},
		"a key on two partitions":        {records: append(on(0, first, other, elsewhere), on(1, second)...), want: "messages first seen out of order: 1"},
		"a row waits":                    {records: on(0, committed...), notDone: []string{"2"}, want: "outbox rows not DONE: 1"},
	} {
		t.Run(name, func(t *testing.T) {
			v := judgeOutboxes(shopState{messages: committed, notDone: c.notDone}, c.records)
			wantVerdict(t, report{Routes: routesReport{Outboxes: v}}, c.want)
			if v.Repeats != c.repeats {
				t.Errorf("%d repeats, want %d", v.Repeats, c.repeats)
			}
		})
	}
}

func post(t *testing.T, s *service, instance string, r record) {
	type image struct {
		*order
		Note *string `json:"note"`
	}
	fields := map[string]any{"op": r.Op, "version": r.Version}
	for name, row := range map[string]*order{"before": r.Before, "after": r.After} {
		if row != nil {
			fields[name] = image{order: row}
		}
	}
	body, _ := json.Marshal(fields)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.server.URL, strings.NewReader(string(body)))
	if err != nil {
		t.Error(err)
		return
	}
	request.Header.Set(instanceHeader, instance)
	if response, err := s.server.Client().Do(request); err == nil { // the service may hang up
		_ = response.Body.Close()
	}
}

func TestTheJudgeCatchesEachWrongAtTheService(t *testing.T) {
	old, changed, gone := &order{ID: 1}, &order{ID: 1, Revision: 1}, &order{ID: 2}
	read, update := record{"r", "1", nil, old}, record{"u", "2", old, changed}
	readGone, remove := record{"r", "1", nil, gone}, record{"d", "3", gone, nil}
	source := ordersTable{rows: []order{*changed}}
	b := shopState{source: source, copied: source, changes: []change{{1, 1, false}, {2, 0, true}}}
	for name, c := range map[string]struct {
		records []record
		// replies are those to the first calls.
		replies []reply
		want    string
		repeats int
	}{
		"nothing":                       {records: []record{read, readGone, remove, update}},
		"late repeats":                  {records: []record{read, update, readGone, remove, read, readGone}, repeats: 2},
		"failures that are tried again": {records: []record{update, update, update, remove}, replies: []reply{refuse, acceptAndHangUp}, repeats: 1},
		"an update is lost":             {records: []record{read, remove}, want: "rows wrong at the service: 1; changes that the service never got: 1"},
		"a delete is lost":              {records: []record{update, readGone}, want: "rows wrong at the service: 1; changes that the service never got: 1"},
		"refused, and given up":         {records: []record{update, remove}, replies: []reply{refuse}, want: "rows wrong at the service: 1; changes that the service never got: 1"},
		"a snapshot hides a loss":       {records: []record{{"r", "4", nil, changed}, remove}, want: "changes that the service never got: 1"},
		"an older version comes later":  {records: []record{update, read, remove}, want: "records first seen out of order: 1"},
		"a refused one is overtaken":    {records: []record{read, update, read, remove}, replies: []reply{refuse}, want: "records first seen out of order: 1"},
		"old data has a newer version":  {records: []record{update, {"r", "4", nil, old}, remove}, want: "rows wrong at the service: 1; records first seen out of order: 1"},
		"a deleted row comes back":      {records: []record{update, remove, {"r", "4", nil, gone}}, want: "rows wrong at the service: 1; records first seen out of order: 1"},
		"a repeat differs":              {records: []record{update, remove, {"c", "2", nil, changed}}, want: "records repeated with other bytes: 1"},
		"a record has no row":           {records: []record{update, remove, {"u", "4", nil, nil}}, want: "records unreadable: 1"},
	} {
		t.Run(name, func(t *testing.T) {
			replies := make(chan reply, len(c.replies))
			for _, r := range c.replies {
				replies <- r
			}
			close(replies)
			s := startService(func(context.Context) reply { return <-replies })
			defer s.close()
			for _, r := range c.records {
				post(t, s, "a", r)
			}
			v := judgeFeed(b, s, nil)
			wantVerdict(t, report{Routes: routesReport{Feed: v}}, c.want)
			if v.Repeats != c.repeats {
				t.Errorf("%d repeats, want %d", v.Repeats, c.repeats)
			}
		})
	}
}

func TestOnlyACrashOrFreezeOfACallerExcusesAnOverlap(t *testing.T) {
	row := order{ID: 1}
	source := ordersTable{rows: []order{row}}
	earlier, later := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	const caught = "overlaps for an order: 1"
	for name, c := range map[string]struct {
		second  string
		excuses []excuse
		want    string
	}{
		"no fault":                {"b", nil, caught},
		"the first was killed":    {"b", []excuse{{"a", earlier, time.Time{}}}, ""},
		"the second was frozen":   {"b", []excuse{{"b", earlier, later}}, ""},
		"a third was killed":      {"b", []excuse{{"c", earlier, time.Time{}}}, caught},
		"the freeze was long ago": {"b", []excuse{{"a", earlier, earlier.Add(time.Second)}}, caught},
		"the kill came later":     {"b", []excuse{{"a", later, time.Time{}}}, caught},
		"both are of one process": {"a", []excuse{{"a", earlier, later}}, caught},
	} {
		t.Run(name, func(t *testing.T) {
			release := make(chan struct{})
			s := startService(func(context.Context) reply { <-release; return accept })
			defer s.close()
			var callers sync.WaitGroup
			for i, instance := range []string{"a", c.second} {
				callers.Go(func() { post(t, s, instance, record{"r", "1", nil, &row}) })
				stacktest.Eventually(t, "the call", func() bool { calls, _ := s.deliveries(); return len(calls) > i })
			}
			close(release)
			callers.Wait()
			wantVerdict(t, report{Routes: routesReport{Feed: judgeFeed(shopState{source: source, copied: source}, s, c.excuses)}}, c.want)
		})
	}
}

func TestTheJudgeCountsReplicationConnections(t *testing.T) {
	const caught = "wrong counts of replication connections: 1"
	wantVerdict(t, report{Routes: routesReport{Connections: []int{1, 0, 1}, ConnectionsAlone: new(1)}}, "")
	wantVerdict(t, report{Routes: routesReport{Connections: []int{0, 2, 0}}}, caught)
	wantVerdict(t, report{Routes: routesReport{Connections: []int{1, 0, 0}, ConnectionsAlone: new(2)}}, caught)
	wantVerdict(t, report{Routes: routesReport{Connections: []int{1, 0, 0}, ConnectionsAlone: new(0)}}, caught)
}

func TestTheJudgeWantsEveryRouteRunning(t *testing.T) {
	var routes []status.Route
	for _, name := range routeNames {
		routes = append(routes, status.Route{Name: name, State: status.RouteRunning})
	}
	wantVerdict(t, report{Routes: routesReport{NotRunning: judgeStates(routes)}}, "")
	routes[1].State = status.RouteParked
	wantVerdict(t, report{Routes: routesReport{NotRunning: judgeStates(routes[1:])}}, "routes not running: 2")
}

// testReadingTheShop plays binlane by hand, to show that the judge reads real tables rightly.
func testReadingTheShop(t *testing.T, servers *harness) {
	s, err := servers.openShop(t.Context(), "judged", options{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.close()
	after := func(statements string) shopState {
		t.Helper()
		if _, err := s.db.ExecContext(t.Context(), s.sql(statements)); err != nil {
			t.Fatal(err)
		}
		b, err := s.readState(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return b
	}
	b := after("INSERT INTO {copy}.orders SELECT * FROM {shop}.orders; UPDATE {shop}.tracked SET status = 'DONE', sent_at = NOW()")
	if v := judgeFeed(b, s.service, nil); v.WrongChecksum.Count+v.WrongInCopy.Count+len(b.notDone) > 0 || len(b.messages) != earlyMessages {
		t.Errorf("a true copy gives %+v and %+v, with %d messages of which %v are not done", v.WrongChecksum, v.WrongInCopy, len(b.messages), b.notDone)
	}

	b = after(`DELETE FROM {copy}.orders WHERE id = 1; UPDATE {copy}.orders SET note = '' WHERE id = 2; UPDATE {copy}.orders SET id = -1 WHERE id = 3;
		UPDATE {shop}.tracked SET status = 'FAILED' WHERE id = 1; UPDATE {shop}.tracked SET sent_at = NULL WHERE id = 2`)
	v := judgeFeed(b, s.service, nil)
	found := report{Routes: routesReport{Feed: feedVerdict{WrongChecksum: v.WrongChecksum, WrongInCopy: v.WrongInCopy}}}
	wantVerdict(t, found, "checksums that differ: 1; rows wrong in the copy: 4")
	for _, want := range []string{"order 1 is missing", "order 2 is {", `Note:""`, "Note:NULL", "order 3 is missing", "order -1 is not in the source"} {
		if err := found.wrong(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the verdict lacks %q: %v", want, err)
		}
	}
	if !slices.Equal(b.notDone, []string{"0-1", "0-2"}) {
		t.Errorf("not done: %v, want the first two messages", b.notDone)
	}
}
