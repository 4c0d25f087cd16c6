package main

import (
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/sink"
)

const pinnedCounts = "SELECT CONCAT(partitions, ' ', wanted_partitions) FROM {name}_state.pipelines"

// refuseRecords has the topic take every batch for too large, or no longer.
func (s *scene) refuseRecords(refuse bool) {
	s.t.Helper()
	client, limit := s.kafkaClient(), map[bool]string{true: "100", false: "1000000"}[refuse]
	altered, err := client.IncrementalAlterConfigs(s.t.Context(), &kafka.IncrementalAlterConfigsRequest{Resources: []kafka.IncrementalAlterConfigsRequestResource{{
		ResourceType: kafka.ResourceTypeTopic, ResourceName: s.topic(), Configs: []kafka.IncrementalAlterConfigsRequestConfig{{Name: "max.message.bytes", Value: limit}},
	}}})
	must(s.t, err)
	must(s.t, altered.Resources[0].Error)
	stacktest.Eventually(s.t, "the broker to apply the limit", func() bool {
		produced, err := client.Produce(s.t.Context(), &kafka.ProduceRequest{
			Topic: s.topic(), RequiredAcks: kafka.RequireAll, Records: kafka.NewRecordReader(kafka.Record{Value: kafka.NewBytes(make([]byte, 200))}),
		})
		return err == nil && (produced.Error != nil) == refuse
	})
}

// repartitionUnderLoad books transfers for as long as the command runs.
func (s *scene) repartitionUnderLoad(count string, users int) {
	s.t.Helper()
	command := s.watch(s.program.Start("repartition", count))
	stacktest.Eventually(s.t, "the repartition to end", func() bool {
		user := 1 + s.app.LastID/3%users
		s.book("PREPARATION", user, user, user)
		select {
		case <-command.Done():
			return true
		default:
			return false
		}
	})
	s.awaitExit(command, 0)
	s.book("PREPARATION", spread(2*users, users)...)
}

func TestRepartitionUnderLoadKeepsEveryUsersOrder(t *testing.T) {
	t.Parallel()
	const users, held = 40, 99
	if key := []byte("99"); sink.Partition(key, 3) == sink.Partition(key, 8) {
		t.Fatal("the held user must move")
	}
	s := newScene(t, setting{bank: firstCalls("1", bank.PayAndDrop())})
	first, second := s.serve("run"), s.serve("run")
	s.book("PREPARATION", held, held, held)
	s.awaitEntries("1", "in_doubt")
	s.book("PREPARATION", spread(240, users)...)

	s.repartitionUnderLoad("8", users)
	s.book("PREPARATION", held, held)
	stacktest.Eventually(t, "payments through 8 partitions", func() bool { return len(partitionsOf(s.entries("state = 'succeeded'"))) == 8 })
	const behindDoubt = "user_id = '99' AND state = 'waiting'"
	s.awaitCount(behindDoubt, "4")
	if used := partitionsOf(s.entries(behindDoubt)); len(used) != 2 {
		t.Errorf("the held user's records came through the partitions %v, want two", used)
	}

	s.repartitionUnderLoad("2", users)
	last := s.book("PREPARATION", held)[0]
	s.awaitEntries(last, "waiting")
	s.command(0, "resolve", "1", "--as", "succeeded")
	s.drain(spread(users, users)...)
	if used := partitionsOf(s.entries("transfer_id + 0 >= " + last)); slices.Max(used) != 1 {
		t.Errorf("the last records came through the partitions %v", used)
	}
	s.awaitReady(first)
	s.awaitReady(second)
}

func TestRepartitionTakesRecordsInWhenNothingRuns(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	s.publish(spread(60, 20)...)
	wantWords(t, s.command(exitUsage, "repartition", "0").Log(), "from 1 to")
	want := repartitionResult{Topic: s.topic(), From: 3, To: 5, Added: 2, Unread: 60, DryRun: true}
	if got := ask[repartitionResult](s, "repartition", "5", "--dry-run"); got != want {
		t.Errorf("the dry run: %+v", got)
	}
	want.DryRun = false
	if got := ask[repartitionResult](s, "repartition", "5"); got != want {
		t.Errorf("after the dry run: %+v", got)
	}
	if entered := s.query("SELECT COUNT(*) FROM {name}_state.entries"); entered != "60" || s.query(pinnedCounts) != "5 0" {
		t.Fatalf("the counts are %s, with %s records taken in", s.query(pinnedCounts), entered)
	}
	s.serve("run")
	s.drain(spread(20, 20)...)
}

func TestARelayFinishesARepartitionThatWasKilled(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	s.configure("session_timeout: 2s", "session_timeout: 5m") // so that the frozen consumer stays a member
	relay, consumer := s.serve("relay"), s.serve("consume")
	must(t, consumer.Signal(syscall.SIGSTOP))
	s.book("PREPARATION", spread(40, 20)...)
	s.awaitRelay()

	command := s.watch(s.program.Start("repartition", "4"))
	s.awaitQuery(pinnedCounts, "3 4")
	s.command(0, "repartition", "3")
	s.awaitExit(command, exitFailed)
	wantWords(t, command.Log(), "another binlane repartition")

	command = s.watch(s.program.Start("repartition", "7"))
	s.awaitQuery(pinnedCounts, "3 7")
	command.Kill()
	relay.Kill()
	s.book("PREPARATION", spread(40, 20)...)
	relay = s.launch("relay")
	wantWords(t, s.awaitNotReady(relay, "repartition"), "40 more records", "binlane consume", "binlane repartition 3")

	must(t, consumer.Signal(syscall.SIGCONT))
	s.awaitPaid()
	s.awaitQuery(pinnedCounts, "7 0")
	s.awaitReady(relay)
}

func TestAFrozenRelayThatWakesWithTheOldCountDoesNoHarm(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	former := s.serve("relay")
	s.refuseRecords(true)
	s.book("PREPARATION", spread(60, 20)...)
	s.awaitLog(former, "does not take records")
	must(t, former.Signal(syscall.SIGSTOP))
	s.refuseRecords(false)
	s.command(0, "repartition", "7")

	s.publish(spread(60, 20)...)
	must(t, former.Signal(syscall.SIGCONT))
	s.serve("consume")
	s.drain(spread(20, 20)...)
}

func TestASweepWithTheOldCountEndsOnlyAfterItsIntake(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	s.stop(s.serve("relay"))
	s.insert("DELAY", spread(40, 20)...)
	s.exec("SET sql_log_bin = 0; UPDATE {table} SET status = 'PREPARATION'; SET sql_log_bin = 1")
	for i, user := range spread(40, 20) {
		s.expect(user, strconv.Itoa(i+1))
	}
	s.refuseRecords(true)
	sweep := s.watch(s.program.Start("sweep"))
	s.awaitLog(sweep, "does not take records")
	s.command(0, "repartition", "7")
	s.refuseRecords(false)
	s.awaitLog(sweep, "waits for intake")

	s.serve("run")
	s.awaitExit(sweep, 0)
	s.drain(spread(20, 20)...)
}
