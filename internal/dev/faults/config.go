package faults

import (
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/dev/rig"
)

// partitions is binlane's default, and gives each of three instances one.
const partitions = 3

// The settings of a pipeline for faults. They are short, so that many faults fit into a run.
const (
	sessionTimeout = 2 * time.Second
	callTimeout    = 2 * time.Second
	// sendWindow is how much later than callTimeout binlane sets a call's deadline.
	sendWindow = time.Second
	// settleAfter outlasts the longest freeze, after which a call may still leave.
	settleAfter = longestFreeze
)

// settings is what differs between pipelines.
type settings struct {
	Name                      string
	Partitions                int
	Idempotent, Lookup, Marks bool
	// Later is for a bank that finishes later, and has these windows.
	Later   bool
	windows windows
	// silentBroker, unless it is "", is that of a shared cluster. The instances then log in to Kafka, and have only the guide's grants.
	silentBroker string
	// ForFaults puts proxies before MySQL and the bank, replaces binlane's default times and
	// max_in_flight, and adds the routes of the shop that has this name.
	ForFaults   bool
	MaxInFlight int
	// Queues gives two routes targets in RabbitMQ and Redis.
	Queues      bool
	environment []string
}

const lookup = `lookup: {url: "${LOOKUP_URL}", settle_after: %s, outcomes: [{status: 200, json: {state: paid}, as: succeeded},
  {status: 200, json: {state: rejected}, as: rejected}, %s{status: 404, as: not_executed}]}`

const shopRoutes = `outboxes:
  - name: plain
    table: %[1]s_shop.plain
    topic: "%[1]s.plain.{type}"
    on_gap: %[2]s
  - name: tracked
    table: %[1]s_shop.tracked
    topic: %[1]s.tracked
    columns: {status: status, sent_at: sent_at}%[3]s
feeds:
  - name: orders
    table: %[1]s_shop.orders
    topic: %[1]s.orders
    snapshot: true
    targets:
      - name: copy
        mysql: {dsn: "${COPY_DSN}", table: %[1]s_copy.orders}
      - name: service
        http: {url: "${SERVICE_URL}", max_in_flight: 16, headers: {X-Instance: "${INSTANCE}"}}%[4]s`

// config leaves the ways to MySQL and the bank to variables, since instances and commands take different ones.
func (s settings) config(table string, brokers []string) rig.Config {
	c := rig.Config{
		Name: s.Name, DSN: "${MYSQL_DSN}", Table: table, Fields: []string{"amount"}, Brokers: brokers, BankURL: "${BANK_URL}",
		Kafka:    fmt.Sprint("partitions: ", s.Partitions),
		Executor: fmt.Sprint("idempotent: ", s.Idempotent),
	}
	writeback := rig.WithoutMarks
	if s.Marks {
		writeback = rig.WithMarks
	}
	switch {
	case s.Later:
		c.Outcomes = "{status: 202, as: accepted}"
		c.Executor += ", " + fmt.Sprintf(lookup, settleAfter, "{status: 200, json: {state: running}, as: accepted}, ") + ", " + s.windows.keys()
	case s.Lookup:
		c.Executor += ", " + fmt.Sprintf(lookup, settleAfter, "")
	}
	onGap := "halt"
	if s.silentBroker != "" {
		c.Brokers = append([]string{s.silentBroker}, brokers...)
		c.Kafka += ", sasl: {mechanism: plain, username: binlane, password: any}"
		onGap = "sweep"
	}
	if !s.ForFaults {
		c.Sections = []string{writeback, "schedule: {from: DELAY, due: execute_at}"}
		return c
	}
	c.Kafka += fmt.Sprint(", session_timeout: ", sessionTimeout)
	c.Executor += fmt.Sprintf(", timeout: %s, max_in_flight: %d", callTimeout, s.MaxInFlight)
	var outboxTargets, feedTargets string
	if s.Queues {
		outboxTargets = "\n    targets:" + fmt.Sprintf(queueTargets, trackedOutbox)
		feedTargets = fmt.Sprintf(queueTargets, "orders")
	}
	routes := fmt.Sprintf(shopRoutes, s.Name, onGap, outboxTargets, feedTargets)
	c.Sections = []string{writeback, "schedule: {from: DELAY, due: execute_at, every: 200ms}", routes}
	return c
}
