package bench

import (
	"fmt"

	"github.com/binlane/binlane/internal/dev/rig"
)

// pipelineSettings is all that differs from binlane's defaults.
type pipelineSettings struct {
	// InFlight is 0 for a pipeline that only relays.
	InFlight             int
	Scheduler, Writeback bool
	// Routes adds an outbox and two feeds. OnlyFeed puts a feed in place of the transfers.
	Routes, OnlyFeed bool
	// Target is empty, or the key and the value of the only feed's target.
	Target string
}

// config leaves the bank's address to a variable, since each trial has a bank of its own.
func (s pipelineSettings) config(name, dsn, broker string) rig.Config {
	c := rig.Config{
		Name: name, DSN: dsn, Brokers: []string{broker}, Kafka: "topic: " + name,
		Table: "bank.transfers", Fields: []string{"amount", "currency", "bank_code", "account_no"},
	}
	if s.InFlight > 0 {
		c.BankURL = "${BANK_URL}"
		c.Executor = fmt.Sprint("max_in_flight: ", s.InFlight)
	}
	if s.Writeback {
		c.Sections = append(c.Sections, rig.WithMarks)
	}
	if s.Scheduler {
		c.Sections = append(c.Sections, "schedule: {from: RESERVATION, due: execute_at, time_zone: UTC}")
	}
	if s.OnlyFeed {
		c.Table = ""
		c.Sections = append(c.Sections, "feeds:", transfersFeed(name))
	}
	if s.Target != "" {
		c.Sections = append(c.Sections, "    targets: [{name: to, "+s.Target+"}]")
	}
	if s.Routes {
		c.Sections = append(c.Sections, "feeds:", transfersFeed(name+".transfers"), fmt.Sprintf(idleRoutes, name))
	}
	return c
}

func transfersFeed(topic string) string {
	return fmt.Sprintf(`  - name: transfers
    table: bank.transfers
    topic: %s
    columns: [id, user_id, status, amount, currency, bank_code, account_no]
    key: [user_id]`, topic)
}

// idleRoutes goes on with a list of feeds.
const idleRoutes = `  - {name: other, table: bank.other, topic: %[1]s.other}
outboxes:
  - name: events
    table: bank.other
    topic: %[1]s.events
    columns: {message_id: id, type: status, key: user_id, payload: memo}`
