package source_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

const (
	spikeRows  = 2400
	spikeUsers = 600
)

// spike has write work through all rows while the application updates those that it finds in a status.
// at is the id that the writes have reached.
func (f *fixture) spike(status string, write func(at *atomic.Int64) error) (statements, victims int64) {
	var at, ran, lost atomic.Int64
	var done atomic.Bool
	var all errgroup.Group
	f.app.SetMaxIdleConns(4)
	for range 3 {
		all.Go(func() error {
			for !done.Load() {
				user := (at.Load() + rand.Int64N(200)) % spikeUsers
				began := time.Now()
				_, err := f.app.ExecContext(f.t.Context(), fmt.Sprintf("UPDATE transfers SET amount = amount + 1 WHERE user_id = '%03d' AND status = '%s' LIMIT 1", user, status))
				ran.Add(1)
				time.Sleep(time.Since(began)) // InnoDB lets no insert into a gap that is locked without a break
				if mysqlerr.Is(err, mysqlerr.Deadlock) {
					lost.Add(1)
				} else if err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := write(&at)
	done.Store(true)
	must(f.t, all.Wait())
	must(f.t, err)
	return ran.Load(), lost.Load()
}

// changeAll has two partitions, whose users alternate.
func changeAll(ctx context.Context, table *source.Table, c source.Change, at *atomic.Int64) error {
	var partitions errgroup.Group
	for partition := range 2 {
		partitions.Go(func() error {
			var ids []string
			for id := 1 + partition; id <= spikeRows; id += 2 {
				ids = append(ids, fmt.Sprint(id))
			}
			for len(ids) > 0 {
				batch := ids[:min(100, len(ids))]
				changed, err := table.Change(ctx, batch, c)
				if err != nil {
					return err
				}
				at.Add(int64(len(batch)))
				ids = slices.Concat(ids[len(batch):], idsOf(changed.Busy), idsOf(changed.Unwritten))
			}
			return nil
		})
	}
	return partitions.Wait()
}

func TestTheApplicationIsNoDeadlockVictim(t *testing.T) {
	const enum = "ENUM('DELAY','PREPARATION','PROCESSING','DONE','FAILED')"
	for _, index := range []string{"user_id, status", "status", "status, due", "user_id, status, version"} {
		for kind, statusType := range map[string]string{"text": "VARCHAR(20)", "enum": enum} {
			t.Run(strings.ReplaceAll(index, ", ", "+")+"/"+kind, func(t *testing.T) {
				f := create(t, "id BIGINT PRIMARY KEY, user_id VARCHAR(20), status "+statusType+
					" NOT NULL, due DATETIME(6), amount INT NOT NULL DEFAULT 1, version INT NOT NULL DEFAULT 0, KEY ("+index+")")
				f.config.Version = "version"
				f.insertMany(spikeRows, fmt.Sprintf("LPAD(n %% %d, 3, '0')", spikeUsers), "'DELAY'", "TIMESTAMP '2020-01-01 00:00:00' + INTERVAL CRC32(n) % 1000 SECOND")
				table := f.open()
				run := func(name, to string, write func(*atomic.Int64) error) {
					began := time.Now()
					statements, victims := f.spike("PREPARATION", write)
					t.Logf("%s: %d victims in %d statements, %v", name, victims, statements, time.Since(began))
					if victims > 0 {
						t.Errorf("the application lost %d deadlocks to the %s", victims, name)
					}
					equal(t, "rows written by the "+name, f.text("SELECT COUNT(*) FROM transfers WHERE status = ?", to), fmt.Sprint(spikeRows))
				}
				change := func(from, to source.Status) func(*atomic.Int64) error {
					return func(at *atomic.Int64) error {
						return changeAll(t.Context(), table, source.Change{From: from, To: to}, at)
					}
				}
				run("move", "PREPARATION", func(at *atomic.Int64) (err error) {
					for at.Load() < spikeRows && err == nil {
						err = table.MoveDue(t.Context(), time.Minute, func(rows int) { at.Add(int64(rows)) }, func(error) {})
					}
					return err
				})
				run("mark", "PROCESSING", change(source.StatusTrigger, source.StatusClaimed))
				f.exec(fmt.Sprintf("INSERT INTO transfers (id, user_id, status) SELECT -id, user_id, 'PREPARATION' FROM transfers WHERE id <= %d", spikeUsers))
				run("success", "DONE", change(source.StatusClaimed, source.StatusSucceeded))
				if kind == "enum" { // as text, DONE sorts before PREPARATION
					f.exec("UPDATE transfers SET status = 'PREPARATION'")
					run("success without a mark", "DONE", change(source.StatusTrigger, source.StatusSucceeded))
				}
			})
		}
	}
}
