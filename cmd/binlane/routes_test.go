package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/report/status"
)

const (
	shopTables = `CREATE TABLE {name}.outbox (id INT AUTO_INCREMENT PRIMARY KEY, message_id INT, message_type TEXT, message_key TEXT, payload LONGTEXT);
		CREATE TABLE {name}.orders (id INT PRIMARY KEY, state INT NOT NULL, account_no VARCHAR(34) NOT NULL DEFAULT '` + account + `');
		CREATE TABLE {name}_reports.orders LIKE {name}.orders`
	shopRoutes = `outboxes: [{name: events, table: {name}.outbox, topic: "{name}.{type}"}]
feeds:
  - name: orders
    table: {name}.orders
    topic: {name}.orders
    snapshot: true
    targets:
      - {name: copy, mysql: {dsn: "${REPORTS_DSN}", table: {name}_reports.orders}}
      - {name: crm, http: {url: "${CRM_URL}", headers: {Authorization: ` + password + `}}}
`
)

// crm is a service that keeps each order's state, unless it is told to answer otherwise.
type crm struct {
	refusal atomic.Int32
	states  sync.Map
}

func (s *scene) startCRM() *crm {
	c := &crm{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if code := c.refusal.Load(); code != 0 {
			w.WriteHeader(int(code))
		} else if body, err := io.ReadAll(r.Body); err == nil {
			c.states.Store(gjson.GetBytes(body, "after.id").Raw, gjson.GetBytes(body, "after.state").Raw)
		}
	}))
	s.t.Cleanup(server.Close)
	s.program.Env = append(s.program.Env, "CRM_URL="+server.URL)
	return c
}

func (c *crm) await(t *testing.T, id, state string) {
	t.Helper()
	stacktest.Eventually(t, "the service to have order "+id+" in state "+state, func() bool {
		got, _ := c.states.Load(id)
		return got == state
	})
}

func (s *scene) wantMessages(want string) {
	s.t.Helper()
	var first []string
	stacktest.Eventually(s.t, "the messages "+want, func() bool {
		first = nil
		for _, r := range s.onTopic("{name}.paid") {
			if id := strings.TrimSuffix(r.headers, " type=paid"); !slices.Contains(first, id) {
				first = append(first, id)
			}
		}
		return len(first) >= len(strings.Fields(want))
	})
	if got := strings.Join(first, " "); got != want {
		s.t.Errorf("the topic has %s, want %s", got, want)
	}
}

func TestParkedRoutesHoldNoTransferUpAndCatchUp(t *testing.T) {
	t.Parallel()
	s := newRouteScene(t, setting{})
	service := s.startCRM()
	s.exec(shopTables + "; INSERT INTO {name}.orders (id, state) VALUES (1, 0), (2, 0)")
	s.withRoutes(shopRoutes)
	s.watchRaces()
	p := s.serve("run")
	s.exec("INSERT INTO {name}.outbox VALUES (NULL, 1, 'paid', 'k', '')")
	s.book("PREPARATION", 1, 2)
	s.awaitPaid()
	s.wantMessages("id=1")
	// The two orders are delivered side by side, and neither may be left for the refusals below.
	service.await(t, "1", "0")
	service.await(t, "2", "0")
	s.awaitOneConnection()

	// More follows the refused message than its route's queue and the shared events can hold.
	service.refusal.Store(http.StatusServiceUnavailable)
	s.exec("INSERT INTO {name}.outbox VALUES (NULL, 2, 'paid', 'k', REPEAT(?, 100000))", account)
	for range 16 {
		s.exec("INSERT INTO {name}.outbox VALUES (NULL, 3, 'paid', 'k', REPEAT('x', 900000))")
	}
	s.exec("INSERT INTO {name}.outbox VALUES (NULL, 4, 'paid', 'k', ''); UPDATE {name}.orders SET state = 1")
	if parked := s.awaitRoute(p, "events", status.RouteParked, "binlane route skip events"); parked.Subject != "row 2" {
		t.Errorf("the outbox is parked at %q", parked.Subject)
	}
	// The backlog goes by the target's saved progress, which follows its calls.
	stacktest.Eventually(t, "the target to have a backlog of 2", func() bool {
		parked := s.awaitRoute(p, "orders/crm", status.RouteParked, "status 503")
		return parked.Backlog != nil && *parked.Backlog == 2
	})
	s.awaitCopy("{name}.orders", "{name}_reports.orders")
	s.awaitReady(p)
	s.exec("TRUNCATE {name}.orders; INSERT INTO {name}.orders (id, state) VALUES (2, 2), (3, 2)")
	s.awaitNotReady(p, "route orders: gap")

	s.book("PREPARATION", 1, 2, 1)
	s.awaitPaid()
	s.wantMessages("id=1")
	s.awaitStatusText(1, "has problems: route events, route orders, route orders/crm", "see row 2", "binlane route sweep orders")
	wantRulesServed(t, s.awaitMetrics(p,
		s.sql(`binlane_route_state{pipeline="{name}",route="orders",state="parked"} 1`),
		s.sql(`binlane_check_failing{check="route events",pipeline="{name}"} 1`),
		s.sql(`binlane_route_records_total{pipeline="{name}",route="orders/copy"} 4`),
	), true)

	wantWords(t, s.command(0, "route", "skip", "events", "--dry-run").Output(), "row 2", "nothing was changed")
	if skipped := ask[routeResult](s, "route", "skip", "events"); *skipped.Row != "2" {
		t.Errorf("skipped %+v", skipped)
	}
	wantWords(t, s.command(0, "route", "sweep", "orders").Output(), "clears the gap", "TRUNCATE")
	service.refusal.Store(0)
	s.wantMessages("id=1 id=3 id=4")
	service.await(t, "3", "2")
	s.awaitCopy("{name}.orders", "{name}_reports.orders")
	s.awaitOneConnection()
	s.awaitReady(p)
	s.stop(p)
}

func TestRoutesGoOnWhileTheRelayIsHalted(t *testing.T) {
	t.Parallel()
	s := newRouteScene(t, setting{})
	s.startCRM()
	s.exec(shopTables)
	s.withRoutes(strings.Replace(shopRoutes, "outboxes: [", "outboxes: [{name: lost, table: {name}.missing, topic: lost}, ", 1))
	p := s.launch("run")
	s.awaitNotReady(p, "route lost: ")
	s.awaitRoute(p, "events", status.RouteRunning, "")
	s.book("PREPARATION", 1)
	s.awaitPaid()

	s.exec("SET binlog_row_image = MINIMAL; UPDATE {table} SET status = 'DONE'; SET binlog_row_image = FULL")
	s.awaitNotReady(p, "gap: gap at")
	s.exec("INSERT INTO {name}.outbox VALUES (NULL, 1, 'paid', 'k', ''); INSERT INTO {name}.orders (id, state) VALUES (1, 0)")
	s.wantMessages("id=1")
	s.awaitCopy("{name}.orders", "{name}_reports.orders")
	s.awaitOneConnection()
}

func TestAPipelineWithoutTransfers(t *testing.T) {
	t.Parallel()
	s := newRouteScene(t, setting{})
	s.startCRM()
	s.exec("DROP TABLE {table}; " + shopTables)
	s.onlyRoutes(strings.Replace(shopRoutes, "    snapshot:", "    key: [customer]\n    snapshot:", 1))
	wantWords(t, s.command(1, "route", "sweep", "orders").Log(), "has not begun")
	mistaken := s.launch("run")
	s.awaitExit(mistaken, 1)
	wantWords(t, mistaken.Log(), "route orders", "has no column customer: correct key")

	s.onlyRoutes(shopRoutes)
	first, standby, consumer := s.serve("relay"), s.serve("relay"), s.serve("consume")
	s.exec("INSERT INTO {name}.outbox VALUES (NULL, 1, 'paid', 'k', ''); INSERT INTO {name}.orders (id, state) VALUES (1, 0)")
	s.wantMessages("id=1")
	first.Kill()
	s.exec("INSERT INTO {name}.outbox VALUES (NULL, 2, 'paid', 'k', ''); UPDATE {name}.orders SET state = 1")
	s.wantMessages("id=1 id=2")
	s.awaitCopy("{name}.orders", "{name}_reports.orders")
	s.awaitOneConnection()
	if report := s.reportOf(standby); report.Transfers || report.Position != nil || len(report.Routes) != 4 {
		t.Errorf("the report is %+v", report)
	}
	if got := s.query("SELECT COUNT(*) FROM {name}_state.pipelines"); got != "0" {
		t.Errorf("there are %s ledgers", got)
	}
	s.stop(consumer)
	s.awaitRoute(standby, "orders/copy", status.RouteStopped, "no process runs it")

	wantWords(t, s.command(2, "sweep").Log(), "has no source.table", "binlane route")
	wantWords(t, s.command(2, "route", "skip", "crm").Log(), "name one of events, orders, orders/copy, orders/crm")
	wantWords(t, s.command(1, "route", "skip", "orders/crm").Log(), "no refused record")
	if code, body := s.get(standby, "/api/trace?id=1"); code != http.StatusServiceUnavailable || !strings.Contains(body, "has no source.table") {
		t.Errorf("a search gives %d, %s", code, body)
	}
}

func TestANewNameMendsAFeedWhoseVersionsWentBack(t *testing.T) {
	t.Parallel()
	s := newRouteScene(t, setting{})
	service := s.startCRM()
	s.exec(shopTables + "; INSERT INTO {name}.orders (id, state) VALUES (1, 0), (2, 0)")
	carry := func(routes, state string) {
		s.onlyRoutes(routes)
		p := s.serve("run")
		s.exec("UPDATE {name}.orders SET state = " + state)
		service.await(t, "1", state)
		s.awaitCopy("{name}.orders", "{name}_reports.orders")
		s.stop(p)
	}
	carry(shopRoutes, "1")
	s.exec("CREATE TABLE {name}.backup SELECT * FROM {name}_state.checkpoints")
	carry(strings.Replace(shopRoutes, "    snapshot:", "    when_changed: [state]\n    snapshot:", 1), "2") // in a later epoch

	s.exec("REPLACE INTO {name}_state.checkpoints SELECT * FROM {name}.backup; DELETE FROM {name}.orders WHERE id = 2")
	carry(strings.Replace(shopRoutes, "name: orders", "name: renamed", 1), "3")
}
