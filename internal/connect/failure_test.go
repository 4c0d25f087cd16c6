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

	"github.com/binlane/binlane/internal/connect"
	"github.com/binlane/binlane/internal/stack/stacktest"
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
	if err := cluster.Explain(cause); !connect.Outage(err) || !strings.Contains(err.Error(), "cannot reach Kafka at "+address) {
		t.Errorf("got %v", err)
	}
	if err := cluster.Explain(kafka.LeaderNotAvailable); strings.Contains(err.Error(), "cannot reach") {
		t.Errorf("a broker's own answer became %v", err)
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
		{&mysql.MySQLError{Number: connect.ErrorUnknownTable}, false},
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
