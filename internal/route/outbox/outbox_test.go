package outbox_test

import (
	"errors"
	"testing"

	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/outbox"
	"github.com/binlane/binlane/position"
)

func TestATableThatDoesNotFitNeverBegins(t *testing.T) {
	f := newFixture(t, statusColumns)
	fitting := f.config
	for words, spoil := range map[string]func(*outbox.Config){
		"has no column body: correct columns.payload":           func(c *outbox.Config) { c.Columns.Payload = "body" },
		"name an integer column in columns.failures":            func(c *outbox.Config) { c.Columns.Failures = "remark" },
		"set the outbox's time_zone":                            func(c *outbox.Config) { c.Columns.Time = "failed_at" },
		"has no unique index of its own":                        func(c *outbox.Config) { c.Columns.ID = "message_id" },
		"cannot have the status FAR_TOO_LONG: correct the outb": func(c *outbox.Config) { c.Statuses.Done = "FAR_TOO_LONG" },
	} {
		f.config = fitting
		spoil(&f.config)
		wantError(t, f.begin(), words)
	}

	f.config, f.dsn.User = fitting, f.name
	f.exec("CREATE USER {name}; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {name}; GRANT SELECT ON {table} TO {name}")
	t.Cleanup(func() { f.exec("DROP USER {name}") })
	wantError(t, f.begin(), "run GRANT UPDATE ON")
	if _, err := route.Peek(t.Context(), f.state, f.name, "events"); !errors.Is(err, position.ErrNotFound) {
		t.Errorf("the route has begun: %v", err)
	}

	// Nor does a status that is added to a route that has begun without one.
	f.config.Columns.Status = ""
	must(t, f.begin())
	f.config = fitting
	wantError(t, f.begin(), "run GRANT UPDATE ON")

	f.exec("GRANT UPDATE ON {table} TO {name}")
	f.start()
	f.insert("a")
	f.awaitRows("status", "DONE")
}

func TestARouteKeepsToItsTable(t *testing.T) {
	f := newFixture(t, plainColumns)
	must(t, f.begin())
	f.exec("CREATE TABLE {name}.other LIKE {table}")
	f.config.Table.Name = "other"
	words := f.sql("has followed table {table}, not {name}.other")
	wantError(t, f.begin(), words)
	_, err := f.host.Sweep(t.Context(), f.route, false)
	wantError(t, err, words)
}
