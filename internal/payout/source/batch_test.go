package source_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// batches runs one round of the scheduler, and returns how many rows each batch moved.
func (f *fixture) batches() (sizes []int, refusals int) {
	f.t.Helper()
	must(f.t, f.open().MoveDue(f.t.Context(), time.Minute, func(rows int) { sizes = append(sizes, rows) }, func(error) { refusals++ }))
	return sizes, refusals
}

// multiply doubles the rows, whose ids count from 1, so many times.
func (f *fixture) multiply(rows, times int) {
	f.t.Helper()
	for i := range times {
		f.exec(fmt.Sprintf("INSERT INTO transfers (id, user_id, status, due) SELECT id + %d, CONCAT(user_id, '-%d'), status, due FROM transfers", rows<<i, i))
	}
}

func TestTheSchedulersBatchesGrowWhileRowsAreDue(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns)
		f.insertMany(100, "n", "'DELAY'", laterIDsFirst)
		f.multiply(100, 6)
		sizes, _ := f.batches()
		equal(t, "the batches", sizes, []int{200, 400, 800, 1600, 3200, 200})
	})
}

// In hex, a full batch of these users would be past 5.7's max_allowed_packet.
func TestABatchOfLongUsersStaysSmall(t *testing.T) {
	t.Parallel()
	f := createOn(t, stacktest.SharedMySQL(t, "5.7", false), strings.Replace(usualColumns, "user_id VARCHAR(20)", "user_id VARCHAR(1000)", 1))
	f.insertMany(1000, "LPAD(n, 1000, 'u')", "'DELAY'", laterIDsFirst)
	sizes, _ := f.batches()
	equal(t, "the batches", sizes, []int{200, 261, 261, 261, 17})
}

func TestALargeBatchWithARefusedRowIsTriedAgainInSmallOnes(t *testing.T) {
	t.Parallel()
	f := create(t, usualColumns+", CHECK (id <> 500 OR status = 'DELAY')")
	f.insertMany(1000, "n % 100", "'DELAY'", laterIDsFirst)
	sizes, refusals := f.batches()
	equal(t, "the batches", sizes, []int{200, 200, 199, 200, 196})
	equal(t, "the refusals", refusals, 1)
	equal(t, "the rows that stay", f.text("SELECT GROUP_CONCAT(id ORDER BY id) FROM transfers WHERE status = 'DELAY'"), "100,200,300,400,500")
}

func TestUnfinishedRowsComeFromAnIndexOrElseFromAWalk(t *testing.T) {
	t.Parallel()
	f := create(t, "id BIGINT PRIMARY KEY, user_id VARCHAR(20), status VARCHAR(20), amount INT, due DATETIME(6), KEY by_status (status)")
	f.insertMany(900, "1", "IF(n = 1, 'PREPARATION', 'DONE')", "NULL")
	f.multiply(900, 5)
	steps := func() (sizes []int, all []string) {
		must(t, f.open().EachUnfinished(t.Context(), func(ids []string) error {
			sizes, all = append(sizes, len(ids)), append(all, ids...)
			return nil
		}))
		return sizes, slices.Sorted(slices.Values(all))
	}
	sizes, indexed := steps()
	equal(t, "the steps with an index", sizes, []int{32})
	f.exec("DROP INDEX by_status ON transfers")
	sizes, walked := steps()
	equal(t, "the steps without one", sizes, []int{23, 9})
	equal(t, "the rows", walked, indexed)
}
