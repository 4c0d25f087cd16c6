package cdc_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// The sizes lie around the reader's buffer, what it keeps of an event in memory, and the protocol's packet.
func TestLargeEventsAreReadWhole(t *testing.T) {
	const overhead = 1 + 19 + 10 + 2 + 1 + 4 + 4 + 4 // of an insert's message, beside the note
	random, letters := rand.New(rand.NewPCG(1, 2)), make([]byte, 1<<24)
	for i := range letters {
		letters[i] = 'a' + byte(random.Uint32()%26)
	}
	for name, setting := range map[string]string{"plain": "OFF", "compressed": "ON"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, stacktest.MySQL(t))
			f.exec("SET binlog_transaction_compression = " + setting)
			var want []string
			for id, size := range []int{256 << 10, 256<<10 + 2, 1<<20 + 30, 5 << 20, 1<<24 - 1, 1<<24 + 2} {
				note := letters[id:][:size-overhead]
				stacktest.Exec(t, f.session, "INSERT INTO ours VALUES (?, ?)", id, note)
				want = append(want, fmt.Sprintf("+%d,%s", id, note))
			}
			r := f.read(f.start)
			must(t, r.err)
			equal(t, "the rows are the same", slices.Equal(r.changes(), want), true)
		})
	}
}

func TestOnlyAFollowedRowCanBeTooLarge(t *testing.T) {
	f := newFixture(t, stacktest.OwnMySQL(t, stack.MySQLOptions{}))
	const grow = "INSERT INTO %s VALUES (1, REPEAT('a', 33 << 20)); UPDATE %[1]s SET id = 2"
	f.exec(fmt.Sprintf(grow, "other"), fmt.Sprintf(grow, "ours"))
	r := f.read(f.start)
	if gap := wantGap(t, r.err, cdc.CauseUnreadable); len(r.commits) != 1 || !strings.Contains(gap.Detail, "more than 64 MB") {
		t.Errorf("got %d commits and %v, want the insert and then the limit", len(r.commits), r.err)
	}
}
