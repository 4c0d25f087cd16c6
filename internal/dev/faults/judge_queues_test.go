package faults

import (
	"fmt"
	"testing"
)

func TestTheJudgeCatchesEachWrongInAQueue(t *testing.T) {
	b := shopState{
		source:   ordersTable{rows: []order{{ID: 1, Revision: 2}}},
		changes:  []change{{1, 1, false}, {1, 2, false}},
		messages: []message{{"t", "1", "placed", text{}, some("x")}, {"t", "2", "paid", text{}, text{}}, {"other", "3", "paid", text{}, text{}}},
		undone:   undone{messages: map[string]bool{"4": true}, changes: map[change]bool{{2, 1, false}: true}},
	}
	update := func(version string, id, revision int) queued {
		return queued{id: version, body: some(fmt.Sprintf(`{"op":"u","version":%q,"after":{"id":%d,"revision":%d}}`, version, id, revision))}
	}
	first, second := update("1.1", 1, 1), update("1.2", 1, 2)
	placed, paid := queued{"1", "placed", some(""), some("x")}, queued{"2", "paid", some(""), some("")}
	const feed, outbox = "orders/redis", "tracked/redis"
	for name, c := range map[string]struct {
		target string
		read   []queued
		want   string
	}{
		"records, with a repeat":      {feed, []queued{first, second, first}, ""},
		"a new epoch goes back":       {feed, []queued{first, second, update("2.1", 1, 1), update("2.2", 1, 2)}, ""},
		"a restore took a row away":   {feed, []queued{first, second, update("1.3", 2, 1)}, ""},
		"a row that never was":        {feed, []queued{first, second, update("1.3", 3, 1)}, "missing or wrong at orders/redis: 1"},
		"a change is lost":            {feed, []queued{second}, "missing or wrong at orders/redis: 1"},
		"a change overtakes":          {feed, []queued{second, first}, "first seen out of order at orders/redis: 1"},
		"no record":                   {feed, []queued{first, second, placed}, "altered at orders/redis: 1"},
		"messages, and an undone one": {outbox, []queued{placed, {id: "4"}, paid, placed}, ""},
		"an empty queue":              {outbox, nil, "missing or wrong at tracked/redis: 2"},
		"a message overtakes":         {outbox, []queued{paid, placed}, "first seen out of order at tracked/redis: 1"},
		"another outbox's message":    {outbox, []queued{placed, paid, {"3", "paid", some(""), some("")}}, "altered at tracked/redis: 1"},
	} {
		t.Run(name, func(t *testing.T) {
			wantVerdict(t, report{Routes: routesReport{Queues: judgeQueues(b, "t", map[string][]queued{c.target: c.read})}}, c.want)
		})
	}
}
