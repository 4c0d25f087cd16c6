package main

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/position"
)

// awaitRoutePosition waits until a route's live position has passed all that is committed.
func (s *scene) awaitRoutePosition(route string) {
	s.t.Helper()
	end := s.binlogEnd()
	s.exec("CREATE TABLE IF NOT EXISTS {name}.other (n INT); INSERT INTO {name}.other VALUES (1)")
	stacktest.Eventually(s.t, "the position to pass "+end.String(), func() bool {
		live := ask[positionResult](s, "position", "show", "--route", route)
		return position.Position{Server: live.Server, File: live.File, Offset: live.Offset}.Reached(end)
	})
}

func TestTailReplayAndPositionForAFeed(t *testing.T) {
	c, p := newCopiedOrders(t, 2)
	wantWords(t, c.command(exitUsage, "position", "show").Log(), "--route", "orders")
	c.command(0, "position", "save", "start", "--route", "orders")
	c.exec("UPDATE {name}.orders SET n = 1; DELETE FROM {name}.orders WHERE id = 2")
	live := c.awaitTopic("{name}.orders", 5)
	c.awaitRoutePosition("orders")

	tailed := strings.Split(strings.TrimSpace(c.command(0, "tail", "--route", "orders", "--from", "start", "--to", "now", "--key", "2").Output()), "\n")
	var published []string
	for _, r := range live {
		if string(r.key) == `{"id":2}` && gjson.GetBytes(r.value, "op").Str != "r" {
			published = append(published, string(r.value))
		}
	}
	if len(tailed) != 2 || gjson.Get(tailed[0], "value").Raw != published[0] || gjson.Get(tailed[1], "value").Raw != published[1] {
		t.Errorf("tail printed\n%s, and the topic has\n%s", tailed, published)
	}

	wantWords(t, c.command(0, "replay", "--route", "orders", "--from", "start").Output(), "published 3 records")
	var replayed int
	for _, r := range c.awaitTopic("{name}.orders", 8) {
		replayed += strings.Count(r.headers, "replay=true")
	}
	if replayed != 3 {
		t.Errorf("%d records are marked as replayed", replayed)
	}
	if names := ask[positionListResult](c.scene, "position", "list", "--route", "orders"); len(names) != 1 || names[0].binlog() != "kept" {
		t.Errorf("listed %+v", names)
	}

	c.stop(p)
	c.exec("UPDATE {name}.orders SET n = 2")
	wantWords(t, c.command(0, "position", "set", "now", "--route", "orders").Output(), "binlane route sweep orders clears it")
	wantWords(t, c.command(exitDiffers, "route", "verify", "orders", "--mend").Output(), "1 changed", "the feed is at a gap")
	c.command(0, "route", "sweep", "orders")
	c.serve("run")
	c.want("", 0, "orders")
}

func TestTailReplayAndPositionForAnOutbox(t *testing.T) {
	t.Parallel()
	s := newRouteScene(t, setting{})
	s.exec(shopTables + "; ALTER TABLE {name}.outbox ADD status VARCHAR(10) NOT NULL DEFAULT 'WAITING'")
	s.onlyRoutes(`outboxes: [{name: events, table: {name}.outbox, topic: "{name}.{type}", columns: {status: status}}]`)
	const insert = "INSERT INTO {name}.outbox (message_id, message_type, message_key, payload) VALUES "
	trial := s.watch(s.program.Start("tail", "--route", "events"))
	s.awaitLog(trial, "following the binlog")
	s.exec(insert + "(1, 'paid', 'k', 'hello')")
	stacktest.Eventually(t, "a message", func() bool {
		return trial.Output() == s.sql(`{"topic":"{name}.paid","key":"k","headers":{"id":"1","type":"paid"},"value":"hello"}`+"\n")
	})
	s.stop(trial)

	s.serve("run")
	s.wantMessages("id=1")
	s.command(0, "position", "save", "start", "--route", "events")
	s.exec(insert + "(2, 'paid', 'k', ''), (3, 'paid', 'k', '')")
	s.awaitQuery("SELECT COUNT(*) FROM {name}.outbox WHERE status = 'DONE'", "3")
	s.exec("UPDATE {name}.outbox SET status = 'EXCLUDED' WHERE message_id = 3")
	s.awaitRoutePosition("events")
	wantWords(t, s.command(0, "replay", "--route", "events", "--from", "start").Output(), "published 1 record ")
	if last := s.awaitTopic("{name}.paid", 4)[3]; last.headers != "id=2 type=paid replay=true" {
		t.Errorf("the replayed message has the headers %s", last.headers)
	}
}
