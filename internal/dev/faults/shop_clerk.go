package faults

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strings"
)

const (
	rollBackOneIn = 8
	// busyOrders of each customer get half of the changes, so that a key often has several on their way.
	busyOrders = 3
)

// clerk makes one sale at a time. A customer has the orders whose id leaves its own when divided by customers.
type clerk struct {
	*shop
	number int
	random *rand.Rand
	// messages counts those that it has made up, committed or not.
	messages int
}

// sell runs one transaction for one customer.
func (c *clerk) sell(ctx context.Context) error {
	customer, followed := c.random.IntN(customers), c.followed.Load()
	var early, locked strings.Builder
	for _, box := range []outbox{plainOutbox, trackedOutbox} {
		for n := c.random.IntN(3); n > 0 && followed; n-- {
			// The row comes before the lock, so a key's ids are not always in the order of its commits.
			insert, note := c.message(box, customer, c.random.IntN(4) == 0)
			early.WriteString(insert)
			locked.WriteString(note)
		}
	}
	for range 1 + c.random.IntN(3) {
		locked.WriteString(c.changeOrder(customer, followed))
	}
	// At this level no gap is locked, so sales for different customers never wait for each other.
	tx, err := c.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // a broken connection rolls back as well
	lock := fmt.Sprintf("SELECT revision INTO @revision FROM {shop}.customers WHERE id = %d FOR UPDATE;", customer)
	count := fmt.Sprintf("UPDATE {shop}.customers SET revision = @revision WHERE id = %d", customer)
	if _, err := tx.ExecContext(ctx, c.sql(early.String()+lock+locked.String()+count)); err != nil {
		return err
	}
	if c.random.IntN(rollBackOneIn) == 0 {
		c.rolledBack.Add(1)
		return nil
	}
	if err = tx.Commit(); err != nil {
		c.unanswered.Add(1)
	}
	return err
}

// message returns the statements that put a new one in an outbox, and in the journal.
func (c *clerk) message(box outbox, customer int, deleted bool) (insert, note string) {
	c.messages++
	id, messageType := fmt.Sprintf("%d-%d", c.number, c.messages), messageTypes[c.random.IntN(len(messageTypes))]
	key := fmt.Sprintf("'customer-%d'", customer)
	if customer == 0 {
		key = "NULL"
	}
	const columns = "message_id, message_type, message_key, payload"
	values := fmt.Sprintf("'%s', '%s', %s, %s", id, messageType, key, c.prose())
	insert = fmt.Sprintf("INSERT INTO {shop}.%s (%s) VALUES (%s);", box, columns, values)
	if deleted {
		insert += fmt.Sprintf("DELETE FROM {shop}.%s WHERE id = LAST_INSERT_ID();", box)
	}
	return insert, fmt.Sprintf("INSERT INTO {shop}.message_journal (topic, %s) VALUES ('%s', %s);", columns, c.topicOf(box, messageType), values)
}

// changeOrder returns statements that insert, update, re-key or delete one, or find nothing to do.
// Each change has the customer's next revision, so an id's revisions grow even across its deletes.
func (c *clerk) changeOrder(customer int, followed bool) string {
	note := func(id int, deleted bool) string {
		if !followed {
			return ""
		}
		return fmt.Sprintf("INSERT INTO {shop}.order_journal SELECT id, revision, %t FROM {shop}.orders WHERE id = %d AND (%[1]t OR revision = @revision);", deleted, id)
	}
	id := c.pickOrder(customer)
	set := fmt.Sprintf("revision = @revision, status = '%s', total = %d.%02d, note = %s, changed_at = NOW(6)",
		strings.ToUpper(messageTypes[c.random.IntN(len(messageTypes))]), c.random.IntN(1e6), c.random.IntN(100), c.prose())
	remove := func(id int) string {
		return note(id, true) + fmt.Sprintf("DELETE FROM {shop}.orders WHERE id = %d;", id)
	}
	const next = "SET @revision = @revision + 1;"
	switch kind, other := c.random.IntN(6), c.pickOrder(customer); {
	case kind == 0:
		return remove(id)
	case kind == 1 && other != id:
		return next + remove(other) + note(id, true) + fmt.Sprintf("UPDATE {shop}.orders SET id = %d, %s WHERE id = %d;", other, set, id) + note(other, false)
	default:
		return next + fmt.Sprintf("INSERT INTO {shop}.orders SET id = %d, %s ON DUPLICATE KEY UPDATE %[2]s;", id, set) + note(id, false)
	}
}

// pickOrder returns an id that may or may not have a row, anywhere in the snapshot's way or beyond its end.
func (c *clerk) pickOrder(customer int) int {
	each := c.orders / customers
	for {
		n := c.random.IntN(each + each/4)
		if c.random.IntN(2) == 0 {
			n = c.random.IntN(busyOrders) * each / busyOrders
		}
		if id := n*customers + customer; !c.rowLocks.reserves(id) {
			return id
		}
	}
}

// prose returns a literal: NULL, empty, or a text that needs both UTF-8 and escapes.
func (c *clerk) prose() string {
	switch c.random.IntN(10) {
	case 0:
		return "NULL"
	case 1:
		return "''"
	default:
		return fmt.Sprintf(`'{"n": %d,  "text": "%s"}'`, c.random.Uint32(), strings.Repeat("żółw 🐢 ", c.random.IntN(20)))
	}
}
