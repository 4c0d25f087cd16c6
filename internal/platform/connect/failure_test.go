package connect_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

func TestAFailureToConnectHasItsFixAndNoPassword(t *testing.T) {
	const password = "hunter2-secret"
	for name, c := range map[string]struct {
		address, want string
		outage        bool
	}{
		"wrong password": {stacktest.MySQL(t).Addr(), `refused user "root" or its password: correct them in the.dsn`, false},
		"no server":      {stacktest.ClosedAddress(t), "correct the address in the.dsn", true},
	} {
		t.Run(name, func(t *testing.T) {
			dsn := parse(t, "root:"+password+"@tcp("+c.address+")/")
			for pool, db := range pools(t, dsn) {
				cause := db.PingContext(t.Context())
				err := connect.ExplainMySQL("the.dsn", dsn, cause)
				text := fmt.Sprintf("%+v, from %+v", err, cause)
				if !strings.Contains(text, c.want) || !strings.Contains(text, c.address) || strings.Contains(text, password) {
					t.Errorf("%s: got %s", pool, text)
				}
				if connect.Outage(err) != c.outage {
					t.Errorf("%s: Outage(%v) is %t", pool, err, !c.outage)
				}
			}
		})
	}
}

func TestKafkaThatCannotBeReachedIsExplained(t *testing.T) {
	address := stacktest.ClosedAddress(t)
	cluster := connect.NewKafka([]string{address})
	defer cluster.Close()
	_, cause := cluster.Client.Metadata(t.Context(), &kafka.MetadataRequest{})
	if err := cluster.Explain(t.Context(), cause); !connect.Outage(err) || !strings.Contains(err.Error(), "cannot reach Kafka at "+address) {
		t.Errorf("got %v", err)
	}
}

// These are what a broker answers as it shuts down.
func TestAnAnswerFromStaleMetadataDoesNotHideAnOutage(t *testing.T) {
	answers := []error{kafka.BrokerNotAvailable, kafka.LeaderNotAvailable, kafka.UnknownTopicOrPartition}
	broker := stacktest.OwnKafka(t)
	cluster := connect.NewKafka([]string{broker.Addr()})
	defer cluster.Close()
	for _, answer := range answers {
		if err := cluster.Explain(t.Context(), answer); !errors.Is(err, answer) || !connect.Outage(err) {
			t.Errorf("while the broker runs, %v became %v", answer, err)
		}
	}
	if err := broker.Close(); err != nil {
		t.Fatal(err)
	}
	for _, answer := range answers {
		if err := cluster.Explain(t.Context(), answer); !connect.Outage(err) || !strings.Contains(err.Error(), "cannot reach Kafka") {
			t.Errorf("without a broker, %v became %v", answer, err)
		}
	}
}

func TestAnOutageIsWhatMayPassByItself(t *testing.T) {
	for _, c := range []struct {
		err  error
		want bool
	}{
		{nil, false},
		{errors.New("a wrong name"), false},
		{context.Canceled, false},
		{&mysql.MySQLError{Number: mysqlerr.UnknownTable}, false},
		{kafka.TopicAuthorizationFailed, false},
		{&fs.PathError{Op: "open", Path: "ca.pem", Err: syscall.ENOENT}, false},
		{&net.OpError{Op: "dial", Net: "unix", Err: syscall.ENOENT}, true},
		{syscall.ECONNRESET, true},
		{context.DeadlineExceeded, true},
		{mysql.ErrInvalidConn, true},
		{&mysql.MySQLError{Number: 1213}, true},
		{kafka.LeaderNotAvailable, true},
	} {
		if got := connect.Outage(errors.Join(c.err)); got != c.want {
			t.Errorf("Outage(%v) is %t", c.err, got)
		}
	}
}

// MySQL answers each unknown name with a way of logging in that it picks at random.
func TestEveryUnknownUserIsExplained(t *testing.T) {
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		for i := range 20 {
			dsn := parse(t, fmt.Sprintf("nobody%d:secret@tcp(%s)/", i, server.Addr()))
			for _, db := range pools(t, dsn) {
				if err := connect.ExplainMySQL("the.dsn", dsn, db.PingContext(t.Context())); err == nil || !strings.Contains(err.Error(), "the.dsn") {
					t.Fatalf("got %v", err)
				}
			}
		}
	})
}
