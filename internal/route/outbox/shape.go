package outbox

import (
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
)

// shape has the indexes of the outbox's columns in one layout, with -1 for none.
type shape struct {
	*outbox
	layout *column.Layout

	id, messageID, kind, topic, key, payload, time, status int
	// These, and the statuses as SQL, are only in the present layout's.
	failures, sentAt, failedAt, remark int
	literals                           [statusOther]string
}

// status is the part that a value of the status column plays.
type status int

const (
	statusWaiting status = iota
	statusDone
	statusFailed
	statusExcluded
	statusOther
)

func (s Statuses) all() [statusOther]string {
	return [...]string{s.Waiting, s.Done, s.Failed, s.Excluded}
}

// bind takes the transaction that the layout belongs to, or nil for the present one.
func (o *outbox) bind(layout *column.Layout, logged *cdc.Transaction) (*shape, error) {
	f := table.Finder{Table: o.Table, Layout: layout, Logged: logged}
	find := func(key, name, want string, kinds ...column.Kind) int {
		i := f.Find("columns."+key, name)
		if i >= 0 && len(kinds) > 0 && !slices.Contains(kinds, layout.Columns[i].Kind()) {
			f.Failf("column %s of %s is a %s: name %s column in columns.%s", name, o.Table, layout.Columns[i].Type, want, key)
		}
		return i
	}
	findTime := func(key, name string) int {
		return find(key, name, "a TIMESTAMP or DATETIME", column.KindTimestamp, column.KindDateTime)
	}
	c := o.Columns
	if _, found := layout.Find(c.Status); !found && logged != nil && c.Status != "" {
		// The status may have been added since, and until then every row waited.
		_, found, f.Err = logged.Find(o.Table, layout, c.Status)
		if !found {
			c.Status = ""
		}
	}
	s := &shape{
		outbox: o, layout: layout,
		id: find("id", c.ID, ""), messageID: find("message_id", c.MessageID, ""), kind: find("type", c.Type, ""),
		key: find("key", c.Key, ""), payload: find("payload", c.Payload, ""), time: findTime("time", c.Time),
		topic:  find("topic", c.Topic, ""),
		status: find("status", c.Status, "a text, ENUM or integer", column.KindText, column.KindEnum, column.KindInteger),
	}
	if s.time >= 0 && layout.Columns[s.time].Kind() == column.KindDateTime && o.TimeZone == nil {
		f.Failf("column %s of %s is a DATETIME, which has no zone: set the outbox's time_zone", c.Time, o.Table)
	}
	if logged != nil || s.status < 0 {
		return s, f.Err
	}
	s.failures = find("failures", c.Failures, "an integer", column.KindInteger)
	s.remark = find("remark", c.Remark, "a text", column.KindText)
	s.sentAt = findTime("sent_at", c.SentAt)
	s.failedAt = findTime("failed_at", c.FailedAt)
	for i, text := range o.Statuses.all() {
		literal, err := layout.Columns[s.status].Literal(text)
		s.literals[i] = literal
		// Only existing: skip writes the last, so an ENUM may lack it.
		if err != nil && status(i) != statusExcluded {
			f.Failf("%s cannot have the status %s: correct the outbox's statuses (%v)", o.Table, text, err)
		}
	}
	return s, f.Err
}

// messageColumns are those that a message is made from.
func (s *shape) messageColumns() []int {
	return []int{s.id, s.messageID, s.kind, s.topic, s.key, s.payload, s.time}
}

// statusOf takes a row without a status for one that waits, since the application need not know of the column.
func (s *shape) statusOf(row table.Row) status {
	if s.status < 0 || row.IsNull(s.status) {
		return statusWaiting
	}
	written, err := row.AppendText(nil, s.status)
	if err != nil {
		return statusOther
	}
	text, folds := strings.TrimRight(string(written), " "), strings.HasSuffix(s.layout.Columns[s.status].Collation, "_ci")
	for i, known := range s.Statuses.all() {
		if text == known || text == "" || folds && strings.EqualFold(text, known) {
			return status(i)
		}
	}
	return statusOther
}
