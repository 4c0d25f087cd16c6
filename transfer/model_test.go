package transfer_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/transfer"
)

type modelRow struct {
	user         int
	status, memo string
}

// modelTable is the whole table, by id. The model knows states, where the rule knows changes.
type modelTable map[int]modelRow

// owner returns the user for whom the row is to be executed, or 0.
func (table modelTable) owner(id int) int {
	if table[id].status != trigger {
		return 0
	}
	return table[id].user
}

// modelRecords takes the table before a transaction and after each of its statements.
func modelRecords(states []modelTable) []string {
	first, last := states[0], states[len(states)-1]
	var records []string
	for i := 1; i < len(states); i++ {
		for id, row := range last {
			owner := last.owner(id)
			otherwise := func(table modelTable) bool { return table.owner(id) != owner }
			if owner == 0 || !otherwise(first) || !otherwise(states[i-1]) || slices.ContainsFunc(states[i:], otherwise) {
				continue
			}
			from := "null"
			if was, existed := first[id]; existed {
				from = `"` + was.status + `"`
			}
			records = append(records, fmt.Sprintf(`{"transfer_id":"%d","user_id":"%d","from":%s,"to":%q,"fields":{"amount":"100.00","memo":%q}}`,
				id, owner, from, trigger, row.memo))
		}
	}
	return records
}

// randomStatement changes one row of table, and returns the SQL that does the same.
func randomStatement(random *rand.Rand, table modelTable) string {
	const ids = 6
	id, otherID := random.IntN(ids), random.IntN(ids)
	fresh := modelRow{
		user:   1 + random.IntN(2),
		status: []string{trigger, trigger, "DELAY", "DONE"}[random.IntN(4)],
		memo:   strings.Repeat("m", random.IntN(2)*random.IntN(900)),
	}
	row, exists := table[id]
	_, taken := table[otherID]
	switch choice := random.IntN(10); {
	case !exists:
		table[id] = fresh
		return fmt.Sprintf("INSERT INTO transfers (id, user_id, status, memo) VALUES (%d, %d, '%s', '%s')", id, fresh.user, fresh.status, fresh.memo)
	case choice <= 1:
		delete(table, id)
		return fmt.Sprintf("DELETE FROM transfers WHERE id = %d", id)
	case choice <= 3 && !taken:
		delete(table, id)
		table[otherID] = row
		return fmt.Sprintf("UPDATE transfers SET id = %d WHERE id = %d", otherID, id)
	case choice <= 3:
		row.user = fresh.user
	case choice <= 5:
		row.memo = fresh.memo
	default:
		row.status = fresh.status
	}
	table[id] = row
	return fmt.Sprintf("UPDATE transfers SET user_id = %d, status = '%s', memo = '%s' WHERE id = %d", row.user, row.status, row.memo, id)
}

func TestFoldAgreesWithAModel(t *testing.T) {
	const transactions = 300
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("DELETE FROM transfers")
	start := f.now()

	random := rand.New(rand.NewPCG(1, 2))
	table := modelTable{}
	var want []string
	for range transactions {
		states, statements := []modelTable{maps.Clone(table)}, []string{"BEGIN"}
		for range 1 + random.IntN(20) {
			statements = append(statements, randomStatement(random, table))
			states = append(states, maps.Clone(table))
		}
		f.exec(strings.Join(append(statements, "COMMIT"), ";"))
		want = append(want, modelRecords(states)...)
	}
	if len(want) < transactions/2 {
		t.Fatalf("the model makes only %d records", len(want))
	}

	for name, limit := range map[string]int{"the default": 0, "one move": 1, "a few moves": 700, "several moves": 2000} {
		t.Run("memory for "+name, func(t *testing.T) {
			rule := f.rule()
			rule.LimitMemory(limit)
			var got []string
			must(t, f.follow(start, func(tx *cdc.Transaction) error {
				return rule.Fold(tx, transfer.KindBinlog, func(record *transfer.Record) error {
					got = append(got, stableMembers(t, *record))
					return nil
				})
			}))
			equal(t, "records", got, want)
		})
	}
}
