package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/report/status"
)

// newRouteScene is a scene whose account may also read and write every table of the schema {name}.
// It may write to {name}_reports too, which is empty.
func newRouteScene(t *testing.T, given setting) *scene {
	t.Helper()
	s := newScene(t, given)
	s.exec("CREATE SCHEMA {name}_reports; GRANT SELECT, UPDATE ON {name}.* TO {name}; GRANT ALL ON {name}_reports.* TO {name}")
	s.program.Env = append(s.program.Env, "MYSQL_DSN="+s.dsn(), "REPORTS_DSN="+s.dsn(), "KAFKA_BROKERS="+s.kafka.Addr())
	return s
}

// withRoutes writes the scene's configuration, followed by more.
func (s *scene) withRoutes(routes string) {
	s.writeConfig(s.config().YAML() + s.sql(routes))
}

// onlyRoutes writes a configuration without transfers.
func (s *scene) onlyRoutes(routes string) {
	config := rig.Config{Name: s.name, DSN: "${MYSQL_DSN}", Brokers: []string{"${KAFKA_BROKERS}"}}
	s.writeConfig(config.YAML() + s.sql(routes))
}

// routed is a record on a route's topic. Its key and value are nil where Kafka's are null.
type routed struct {
	key, value []byte
	// headers are like "id=1 type=paid".
	headers   string
	partition int
	time      time.Time
}

// onTopic returns a topic's records, one partition after another. One that is missing has none.
func (s *scene) onTopic(name string) (all []routed) {
	s.t.Helper()
	cluster := connect.NewKafka([]string{s.kafka.Addr()})
	defer cluster.Close()
	ctx, name := s.t.Context(), s.sql(name)
	metadata, err := cluster.Client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{name}})
	must(s.t, err)
	for partition := 0; len(metadata.Topics) > 0 && partition < len(metadata.Topics[0].Partitions); partition++ {
		for next, end := int64(0), int64(1); next < end; {
			fetched, err := cluster.Client.Fetch(ctx, &kafka.FetchRequest{Topic: name, Partition: partition, Offset: next, MaxBytes: 8 << 20, MaxWait: time.Millisecond})
			if err != nil || fetched.Error != nil {
				return nil // it is being made
			}
			end = fetched.HighWatermark
			for record, err := fetched.Records.ReadRecord(); err == nil; record, err = fetched.Records.ReadRecord() {
				if record.Offset >= next {
					all, next = append(all, describeRecord(s.t, record, partition)), record.Offset+1
				}
			}
		}
	}
	return all
}

func describeRecord(t *testing.T, record *kafka.Record, partition int) routed {
	key, err := kafka.ReadAll(record.Key)
	must(t, err)
	value, err := kafka.ReadAll(record.Value)
	must(t, err)
	var headers []string
	for _, h := range record.Headers {
		headers = append(headers, h.Key+"="+string(h.Value))
	}
	return routed{key, value, strings.Join(headers, " "), partition, record.Time}
}

// awaitTopic returns a topic's records once there are at least so many.
func (s *scene) awaitTopic(name string, count int) (all []routed) {
	s.t.Helper()
	stacktest.Eventually(s.t, fmt.Sprint(count, " records on ", name), func() bool {
		all = s.onTopic(name)
		return len(all) >= count
	})
	return all
}

// awaitRoute waits until the process reports a route in a state, with the words in its check's detail.
func (s *scene) awaitRoute(p *sidecar.Process, name string, state status.RouteState, words string) (found status.Route) {
	s.t.Helper()
	stacktest.Eventually(s.t, fmt.Sprintf("route %s to be %s, with %q", name, state, words), func() bool {
		report := s.reportOf(p)
		i := slices.IndexFunc(report.Routes, func(r status.Route) bool { return r.Name == name && r.State == state })
		if i >= 0 {
			found = report.Routes[i]
		}
		return i >= 0 && slices.ContainsFunc(report.Checks, func(c status.Check) bool { return c.Name == "route "+name && strings.Contains(c.Detail, words) })
	})
	return found
}

// awaitCopy waits until two tables have the same checksum.
func (s *scene) awaitCopy(source, replica string) {
	s.t.Helper()
	sum := func(table string) (sum string) {
		must(s.t, s.db.QueryRow(s.sql("CHECKSUM TABLE "+table)).Scan(new(string), &sum))
		return sum
	}
	stacktest.Eventually(s.t, replica+" to equal "+source, func() bool { return sum(source) == sum(replica) })
}

// awaitOneConnection waits until the pipeline's account has one replication connection.
func (s *scene) awaitOneConnection() {
	s.t.Helper()
	s.awaitQuery("SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE USER = '{name}' AND COMMAND LIKE 'Binlog Dump%'", "1")
}
