package config

import (
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/route/outbox"
)

func readOutbox(s section, c *Config, taken *names) outbox.Config {
	o := outbox.Config{Spec: readSpec(s, c, taken, "outbox", true), TimeZone: readTimeZone(s.get("time_zone")), Reserved: c.ownTopics()}
	columns := s.get("columns").section(outboxColumnKeys)
	o.Columns = outbox.Columns{
		ID: columns.get("id").column("id"), MessageID: columns.get("message_id").column("message_id"), Type: columns.get("type").column("message_type"),
		Key: columns.get("key").column("message_key"), Payload: columns.get("payload").column("payload"), Time: columns.get("time").column(""),
		Topic: columns.get("topic").column(""),
	}
	o.Existing = outbox.Existing(s.get("existing").choice("", string(outbox.Publish), string(outbox.Skip)))
	switch chooses := strings.Contains(o.Topic, outbox.TopicPlaceholder); {
	case chooses && o.Columns.Topic == "":
		s.get("topic").failf("%s stands for the value of columns.topic, and the outbox has none; add that key", outbox.TopicPlaceholder)
	case !chooses && o.Columns.Topic != "":
		columns.get("topic").failf(`the outbox's topic has no place for this column's value; write it like "shop.%s", or remove the key`, outbox.TopicPlaceholder)
	}
	if o.TimeZone != nil && o.Columns.Time == "" {
		s.get("time_zone").failf("this is the zone of columns.time alone, and the outbox has none; add that, or remove the key")
	}
	taking := []string{o.Columns.ID, o.Columns.MessageID, o.Columns.Type, o.Columns.Topic, o.Columns.Key, o.Columns.Payload, o.Columns.Time}
	written := func(key string) string {
		v := columns.get(key)
		name := v.column("")
		switch {
		case name == "":
		case key != "status" && o.Columns.Status == "":
			v.failf("binlane writes this column only together with a status; add columns.status, or remove the key")
		case slices.ContainsFunc(taking, func(other string) bool { return strings.EqualFold(other, name) }):
			v.failf("binlane would write over %s, which has another use; name a column of its own", v.shown())
		}
		taking = append(taking, name)
		return name
	}
	o.Columns.Status = written("status")
	o.Columns.Failures, o.Columns.SentAt, o.Columns.FailedAt, o.Columns.Remark = written("failures"), written("sent_at"), written("failed_at"), written("remark")

	if statuses := s.get("statuses"); o.Columns.Status != "" {
		o.Statuses = readStatuses(statuses)
		if sameTable(o.Table, c.transfersTable()) {
			columns.get("status").failf("an outbox may not write to the table of the transfers, nor lock its rows; remove the key, or give the messages a table of their own")
		}
		if slices.ContainsFunc(c.Outboxes, func(other outbox.Config) bool {
			return sameTable(other.Table, o.Table) && strings.EqualFold(other.Columns.Status, o.Columns.Status)
		}) {
			columns.get("status").failf("another outbox keeps its status in this column; give each a column of its own")
		}
	} else if !statuses.blank() {
		statuses.failf("the outbox has no status; add columns.status, or remove the key")
	}
	return o
}

func readStatuses(v value) outbox.Statuses {
	s := v.section(outboxStatusKeys)
	statuses := make([]string, len(outboxStatusKeys.valid))
	for i, key := range outboxStatusKeys.valid {
		statuses[i] = s.get(key).status(strings.ToUpper(key))
		for j := range i {
			s.get(key).distinct(statuses[i], "statuses."+outboxStatusKeys.valid[j], statuses[j], "the two could not be told apart")
		}
	}
	return outbox.Statuses{Waiting: statuses[0], Done: statuses[1], Failed: statuses[2], Excluded: statuses[3]}
}
