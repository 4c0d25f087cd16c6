package table

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// An index of prefixes has another order than the whole values, and the server sorts for any ORDER BY, however the index runs.
// So such a key is gone through in the order of its prefixes, and where possible as the index gives the rows.

// prefixSettings keep the server from reading an index's rows in another order, and let a sort see all that an index can hold.
const prefixSettings = "SET SESSION optimizer_switch = 'mrr=off', max_sort_length = 4096"

func isPrefix(part dbserver.KeyPart) bool { return part.Prefix > 0 }

func (tx *Tx) prefixPage(ctx context.Context, after edge, condition string, limit int) (clauses string, cut bool, err error) {
	if _, err := tx.ExecContext(ctx, prefixSettings); err != nil {
		return "", false, err
	}
	// A server may begin a range at a prefix, and not after it. So a long run of rows that share the cursor's is read by itself.
	within := all([]string{after.beyond(), condition})
	for shared := len(after.equal) - 1; shared > 0 && !cut; shared-- {
		rest := edge{after.equal[shared:], after.later[shared:]}
		run := all(append(after.equal[:shared:shared], rest.beyond(), condition))
		last, err := tx.keyOf(ctx, tx.RowKey.Parts, "WHERE "+run+" LIMIT 1 OFFSET "+strconv.Itoa(limit-1))
		if err != nil {
			return "", false, err
		}
		if last != nil {
			within, cut = run, true
		}
	}
	if tx.comesInOrder(len(after.equal) > 0) {
		return tx.along() + "WHERE " + within + " LIMIT " + strconv.Itoa(limit), cut, nil
	}
	return tx.along() + tx.ordered(tx.RowKey.Parts, within, limit), cut, nil
}

// comesInOrder reports whether a query along the row key gives its order unasked. InnoDB keeps a table in the order of its primary key.
// Another index is certainly used only for a range, and partitions are read one after another.
func (tx *Tx) comesInOrder(hasCursor bool) bool {
	ranged := hasCursor && !slices.ContainsFunc(tx.RowKey.Parts, func(p dbserver.KeyPart) bool { return p.Descending })
	return tx.oneTree && (tx.RowKey.Index == "PRIMARY" || ranged)
}

func prefixOf(c *column.Column, part dbserver.KeyPart) string {
	return "LEFT(" + column.QuoteName(c.Name) + ", " + strconv.Itoa(part.Prefix) + ")"
}

// prefixEdge takes the constant that Key gave. It returns the conditions that a row's prefix is equal to that value's, and that it comes later.
// Each has a second half that the index can serve. For that, no constant may be longer than the prefix.
func prefixEdge(c *column.Column, part dbserver.KeyPart, whole string) (equal, later string) {
	name, prefix := column.QuoteName(c.Name), prefixOf(c, part)
	value := fmt.Sprintf("LEFT(%s, %d)", whole, part.Prefix)
	pattern := fmt.Sprintf("CONCAT(REPLACE(REPLACE(REPLACE(RPAD(%s, %d, ' '), '!', '!!'), '%%', '!%%'), '_', '!_'), '%%')", whole, part.Prefix)
	equal = prefix + " = " + value + " AND (" + name + " = " + value + " OR " + name + " LIKE " + pattern + " ESCAPE '!')"
	if part.Descending { // a value may sort after a prefix that its own comes before, as "asz" does after "aß"
		return equal, prefix + " < " + value
	}
	return equal, prefix + " > " + value + " AND " + name + " > " + value
}
