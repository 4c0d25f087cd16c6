package stack_test

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestMain(m *testing.M) {
	if servers := os.Getenv(ownerVariable); servers != "" {
		own(servers)
	}
	stacktest.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want an error with %q, got: %v", part, err)
		}
	}
}

func listening(t *testing.T, addr string) bool {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr)
	if err != nil {
		return false
	}
	must(t, conn.Close())
	return true
}

func TestMySQLKeepsItsDataAcrossARestart(t *testing.T) {
	server := stacktest.OwnMySQL(t, stack.MySQLOptions{})
	stacktest.Exec(t, stacktest.Open(t, server), "CREATE SCHEMA s; CREATE TABLE s.t (n INT); INSERT INTO s.t VALUES (42)")

	must(t, server.Stop())
	if listening(t, server.Addr()) {
		t.Fatal("the server still listens after Stop")
	}
	must(t, server.Start(t.Context()))

	var n int
	must(t, stacktest.Open(t, server).QueryRowContext(t.Context(), "SELECT n FROM s.t").Scan(&n))
	if n != 42 {
		t.Errorf("read %d, want 42", n)
	}

	must(t, server.Close())
	if listening(t, server.Addr()) {
		t.Error("the server still listens after Close")
	}
	wantError(t, server.Start(t.Context()), "closed")
}

// The benchmarks rely on this.
func TestMySQLHasItsDefaultSettingsUnlessLight(t *testing.T) {
	stacktest.SkipIfShort(t)
	server, err := stack.StartMySQL(t.Context(), stack.MySQLOptions{})
	must(t, err)
	defer func() { must(t, server.Close()) }()
	var got string
	const settings = "SELECT CONCAT_WS(' ', @@sync_binlog, @@innodb_flush_log_at_trx_commit, @@innodb_doublewrite, @@performance_schema)"
	must(t, stacktest.Open(t, server).QueryRowContext(t.Context(), settings).Scan(&got))
	if want := "1 1 ON 1"; got != want {
		t.Errorf("settings are %q, want %q", got, want)
	}
}

func TestKafkaKeepsItsDataAcrossARestart(t *testing.T) {
	server := stacktest.OwnKafka(t)
	produce(t, server.Addr(), "payouts", "kept")

	must(t, server.Stop())
	if listening(t, server.Addr()) {
		t.Fatal("the broker still listens after Stop")
	}
	must(t, server.Start(t.Context()))

	if got := firstRecord(t, server.Addr(), "payouts"); got != "kept" {
		t.Errorf("read %q, want %q", got, "kept")
	}
}

func TestInProcessKafkaServesRecords(t *testing.T) {
	broker, err := stack.StartInProcessKafka()
	must(t, err)
	produce(t, broker.Addr(), "payouts", "held")
	if got := firstRecord(t, broker.Addr(), "payouts"); got != "held" {
		t.Errorf("read %q, want %q", got, "held")
	}
	must(t, broker.Close())
	must(t, broker.Close())
}

func TestFailedStartShowsTheLog(t *testing.T) {
	stacktest.SkipIfShort(t)
	_, err := stack.StartMySQL(t.Context(), stack.MySQLOptions{Flags: []string{"--binlog-format=nonsense"}})
	wantError(t, err, "start MySQL", "nonsense")
}

func TestCancelledStartSaysSo(t *testing.T) {
	stacktest.SkipIfShort(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := stack.StartMySQL(ctx, stack.MySQLOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}

// withClient polls until a request through a new client succeeds, since a
// partition has no leader for a moment after its creation or a restart.
func withClient(t *testing.T, addr, what string, request func(*kafka.Client) error) {
	t.Helper()
	stacktest.Eventually(t, what, func() bool {
		transport := &kafka.Transport{}
		defer transport.CloseIdleConnections()
		err := request(&kafka.Client{Addr: kafka.TCP(addr), Transport: transport})
		if err != nil {
			t.Log(err)
		}
		return err == nil
	})
}

// produce creates a topic that holds one record.
func produce(t *testing.T, addr, topic, value string) {
	t.Helper()
	withClient(t, addr, "a topic", func(client *kafka.Client) error {
		response, err := client.CreateTopics(t.Context(), &kafka.CreateTopicsRequest{
			Topics: []kafka.TopicConfig{{Topic: topic, NumPartitions: 1, ReplicationFactor: 1}},
		})
		if err != nil {
			return err
		}
		return response.Errors[topic]
	})
	withClient(t, addr, "a write", func(client *kafka.Client) error {
		response, err := client.Produce(t.Context(), &kafka.ProduceRequest{
			Topic: topic, RequiredAcks: kafka.RequireAll,
			Records: kafka.NewRecordReader(kafka.Record{Value: kafka.NewBytes([]byte(value))}),
		})
		if err != nil {
			return err
		}
		return response.Error
	})
}

func firstRecord(t *testing.T, addr, topic string) string {
	t.Helper()
	var value []byte
	withClient(t, addr, "a read", func(client *kafka.Client) error {
		response, err := client.Fetch(t.Context(), &kafka.FetchRequest{Topic: topic, MinBytes: 1, MaxBytes: 1 << 20})
		if err != nil {
			return err
		}
		if response.Error != nil {
			return response.Error
		}
		record, err := response.Records.ReadRecord()
		if err != nil {
			return err
		}
		value, err = kafka.ReadAll(record.Value)
		return err
	})
	return string(value)
}
