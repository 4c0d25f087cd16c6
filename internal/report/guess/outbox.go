package guess

import (
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// OutboxRoles are the keys of an outbox's columns that a flag can set.
var OutboxRoles = []string{"id", "message_id", "type", "key", "payload", "topic"}

// Outbox is the guesses about a table of messages.
type Outbox struct {
	// Columns are in the order of the file, and named by their keys.
	Columns []Role
	// Existing has no Sureness if there is nothing to decide.
	Topic, Existing Guess
}

// Role is a column's part in an outbox.
type Role struct {
	Key string
	Guess
}

// The documented table's names and Debezium's come first.
var (
	rateMessageID = namer("messageid", "eventid msgid", "uuid guid messageuuid eventuuid")
	rateType      = namer("messagetype type", "eventtype msgtype", "eventname kind")
	rateKey       = namer("messagekey aggregateid", "partitionkey eventkey msgkey key", "entityid routingkey")
	ratePayload   = namer("payload", "body messagebody eventdata", "data message content")
	rateAggregate = namer("aggregatetype")
	rateTopic     = namer("topic topicname")
)

// namer ranks a column by the first list that has its name: as usual, good and fair. Case and separators do not count.
func namer(lists ...string) func(string) rank {
	return func(name string) rank {
		word := strings.Join(plainWords(name), "")
		if i := slices.IndexFunc(lists, func(list string) bool { return slices.Contains(of(list), word) }); i >= 0 {
			return usual - rank(i)
		}
		return unfit
	}
}

// IsOutbox reports whether a table has a key and a payload, named as in the documented outbox or in Debezium's.
func IsOutbox(survey *dbserver.Survey) bool {
	has := func(rate func(string) rank) bool {
		return slices.ContainsFunc(tableOf(survey).names(nil), func(name string) bool { return rate(name) == usual })
	}
	return has(rateKey) && has(ratePayload)
}

// ProposeOutbox guesses what the user has not chosen.
func ProposeOutbox(survey *dbserver.Survey, given RouteChoices, hasRows bool) (o Outbox) {
	t := tableOf(survey)
	all := t.names(nil)
	pick := func(key string, rate func(string) rank, what string) Guess {
		return best(given.OutboxColumns[key], all, rate, "by its name", "none of these is named like "+what+": "+strings.Join(all, ", "))
	}
	id := best(given.OutboxColumns["id"], all, t.rateID, "a unique key of its own", "no NOT NULL column has a unique key of its own")
	if counter := t.counter(); id.Sureness == Unknown && counter != "" {
		id = Guess{Value: counter, Sureness: Likely, Why: "AUTO_INCREMENT, in the primary key of a partitioned table"}
	}
	messageID := pick("message_id", rateMessageID, "a message's id")
	if id.Value != "" && !slices.ContainsFunc(all, func(name string) bool { return rateMessageID(name) != unfit }) && messageID.Sureness != Given {
		messageID = Guess{Value: id.Value, Sureness: Likely, Why: "the row's id, since no other column is named like a message's"}
	}
	kind := pick("type", rateType, "a message's type")
	topic := pick("topic", func(name string) rank { return max(rateAggregate(name), rateTopic(name)) }, "")
	if topic.Value != "" && !slices.ContainsFunc(all, func(name string) bool { return rateType(name) != unfit }) && kind.Sureness != Given {
		kind = Guess{Value: topic.Value, Sureness: Likely, Why: "the topic's column, since no other is named like a type"}
	}
	o.Topic = outboxTopic(survey, given.Topic, topic.Value)
	o.Columns = []Role{
		{"id", id}, {"message_id", messageID}, {"type", kind},
		{"key", pick("key", rateKey, "the key that keeps messages in order")}, {"payload", pick("payload", ratePayload, "a message's body")},
	}
	if topic.Sureness == Given || strings.Contains(o.Topic.Value, "{topic}") {
		o.Columns = append(o.Columns, Role{"topic", topic})
	}
	statuses := t.statusRoles()
	o.Columns = append(o.Columns, statuses...)
	switch {
	case given.Existing != "":
		o.Existing = Guess{Value: given.Existing, Sureness: Given}
	case hasRows && statuses != nil:
		o.Existing = Guess{Value: "publish", Sureness: Likely, Why: "it takes only the rows whose status says that they wait"}
	case hasRows:
		o.Existing = Guess{Sureness: Unknown, Why: "the table has rows, and nothing says whether they were sent: publish sends them, and skip leaves them out"}
	}
	return o
}

func outboxTopic(survey *dbserver.Survey, given, chooser string) Guess {
	switch {
	case given != "":
		return Guess{Value: given, Sureness: Given}
	case rateAggregate(chooser) != unfit:
		return Guess{Value: "outbox.event.{topic}", Sureness: Likely, Why: "as Debezium's outbox router names them"}
	case chooser != "":
		return Guess{Value: "{topic}", Sureness: Likely, Why: "each row names its own"}
	}
	return Guess{Value: plainName(survey.Schema, "outbox") + ".{type}", Sureness: Unsure, Why: "one for each type, named after the schema"}
}

// statusRoles takes only the documented status, since binlane writes to it. Any other belongs to the application.
func (t table) statusRoles() []Role {
	status := t.Column("status")
	if status == nil || t.Declared[status.Name].Default != "WAITING" {
		return nil
	}
	if status.Kind() == column.KindEnum && (!slices.Contains(status.Labels, "DONE") || !slices.Contains(status.Labels, "FAILED")) {
		return nil
	}
	roles := []Role{{"status", Guess{Value: status.Name, Sureness: Likely, Why: "its default is WAITING; binlane writes DONE or FAILED there"}}}
	add := func(key string, kinds ...column.Kind) {
		if c := t.Column(key); c != nil && slices.Contains(kinds, c.Kind()) {
			roles = append(roles, Role{key, Guess{Value: c.Name, Sureness: Likely, Why: "by its name; binlane writes it with the status"}})
		}
	}
	add("failures", column.KindInteger)
	add("sent_at", column.KindTimestamp, column.KindDateTime)
	add("failed_at", column.KindTimestamp, column.KindDateTime)
	add("remark", column.KindText)
	return roles
}

// Keys leaves out those that the table does not need.
func (o Outbox) Keys() []Key {
	keys := []Key{o.Topic.key("outboxes[].topic", "--topic")}
	for _, role := range o.Columns {
		key := role.key("outboxes[].columns."+role.Key, "")
		if slices.Contains(OutboxRoles, role.Key) {
			key.Flag = "--outbox-columns " + role.Key + "=COLUMN"
		}
		keys = append(keys, key)
	}
	return needed(append(keys, o.Existing.key("outboxes[].existing", "--existing")))
}

// Lacking returns the keys without which there can be no file.
func (o Outbox) Lacking() []Key {
	return slices.DeleteFunc(o.Keys(), func(k Key) bool { return k.Sureness != Unknown || !strings.Contains(k.Name, ".columns.") })
}
