package faults

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"strconv"
)

// text is a value that may be NULL, which is not the same as empty.
type text struct{ sql.Null[string] }

func some(value string) text { return text{sql.Null[string]{V: value, Valid: true}} }

func (t text) String() string {
	if !t.Valid {
		return "NULL"
	}
	return strconv.Quote(t.V)
}

func (t *text) UnmarshalJSON(data []byte) error {
	t.Valid = string(data) != "null"
	return json.Unmarshal(data, &t.V)
}

// order is a row of the source or the copy, or an image in a record.
type order struct {
	ID        int    `json:"id"`
	Revision  int    `json:"revision"`
	Status    string `json:"status"`
	Total     string `json:"total"`
	Note      text   `json:"note"`
	ChangedAt string `json:"changed_at"`
}

// change is the writing of an order's revision, or its end.
type change struct {
	id, revision int
	deleted      bool
}

// message is one in the journal or on a topic.
type message struct {
	topic, id, messageType string
	key, payload           text
}

// ordersTable is the source or the copy.
type ordersTable struct {
	rows     []order
	checksum uint64
}

// shopState is what MySQL has of the shop.
type shopState struct {
	source, copied ordersTable
	changes        []change
	// messages are the committed ones, each key's in the order of their commits.
	messages []message
	// notDone has the message ids of the rows that have a status and have not ended as sent.
	notDone []string
	undone  undone
}

// readState must not run beside a sale.
func (s *shop) readState(ctx context.Context) (b shopState, err error) {
	b.undone = s.undone
	var errs [5]error
	b.source, errs[0] = readOrders(ctx, s.db, s.sql("{shop}.orders"))
	b.copied, errs[1] = readOrders(ctx, s.copies, s.sql("{copy}.orders"))
	b.changes, errs[2] = query(ctx, s.db, s.sql("SELECT id, revision, deleted FROM {shop}.order_journal"),
		func(c *change) []any { return []any{&c.id, &c.revision, &c.deleted} })
	b.messages, errs[3] = query(ctx, s.db, s.sql("SELECT topic, message_id, message_type, message_key, payload FROM {shop}.message_journal ORDER BY place"),
		func(m *message) []any { return []any{&m.topic, &m.id, &m.messageType, &m.key, &m.payload} })
	b.notDone, errs[4] = query(ctx, s.db, s.sql("SELECT message_id FROM {shop}.tracked WHERE status <> 'DONE' OR sent_at IS NULL ORDER BY id"),
		func(id *string) []any { return []any{id} })
	return b, errors.Join(errs[:]...)
}

func readOrders(ctx context.Context, db *sql.DB, table string) (t ordersTable, err error) {
	t.rows, err = query(ctx, db, "SELECT id, revision, status, total, note, changed_at FROM "+table,
		func(o *order) []any { return []any{&o.ID, &o.Revision, &o.Status, &o.Total, &o.Note, &o.ChangedAt} })
	if err != nil {
		return t, err
	}
	err = db.QueryRowContext(ctx, "CHECKSUM TABLE "+table).Scan(new(string), &t.checksum)
	return t, err
}

// query scans each row into the fields of a T.
func query[T any](ctx context.Context, db *sql.DB, statement string, fields func(*T) []any) (all []T, err error) {
	rows, err := db.QueryContext(ctx, statement)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var one T
		if err := rows.Scan(fields(&one)...); err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}
