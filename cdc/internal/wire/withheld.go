package wire

import (
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/replication"
)

// WithheldEvent stands for the event that opens a transaction, where the server would not send that. Its body is
// the GTID as text, or empty if there is none. Its time is that of the event after it.
const WithheldEvent replication.EventType = 0xfe

// withholds reports whether MySQL has stopped at a transaction that was logged under another gtid_mode: one
// without a GTID while that is ON, or one with a GTID while it is OFF.
func (e *RefusalError) withholds() bool { return strings.Contains(e.Message, "GTID_MODE") }

// stepOver goes on past a transaction's first event, which is all that the server refuses. The refusal has
// ended the connection, so each such transaction costs a new one.
func (c *Conn) stepOver() (*Event, error) {
	was, server := c.continuity, c.Server
	c.Close()
	if err := c.connect(); err != nil {
		return nil, err
	}
	end, id, err := c.describeOpening(was.file, was.offset)
	if err != nil {
		return nil, c.explain(err)
	}
	if err := c.Dump(was.file, end); err != nil {
		return nil, err
	}
	// The file's name and its description come first.
	for range 3 {
		if _, err := c.next(); err != nil {
			return nil, err
		}
	}
	if c.Server != server || c.created != was.created {
		return nil, c.explain(errGarbled)
	}
	c.held = true
	opening := &Event{EventHeader: replication.EventHeader{
		Timestamp: c.event.Timestamp, EventType: WithheldEvent, EventSize: end - was.offset, LogPos: end,
	}}
	opening.Body.Set([]byte(id))
	return opening, nil
}

// describeOpening asks by SQL for the end and the GTID of the event at a place. That needs no further privilege.
func (c *Conn) describeOpening(file string, offset uint32) (end uint32, id string, err error) {
	result, err := c.session.client.Execute(fmt.Sprintf("SHOW BINLOG EVENTS IN '%s' FROM %d LIMIT 1", strings.ReplaceAll(file, "'", "''"), offset))
	if err != nil {
		return 0, "", err
	}
	defer result.Close()
	position, err := result.GetUintByName(0, "End_log_pos")
	if err != nil {
		return 0, "", err
	}
	info, err := result.GetStringByName(0, "Info")
	_, id, found := strings.Cut(info, "GTID_NEXT= ")
	if err != nil || !found {
		return 0, "", errGarbled
	}
	return uint32(position), strings.Clone(strings.TrimPrefix(strings.Trim(id, "'"), "ANONYMOUS")), nil
}
