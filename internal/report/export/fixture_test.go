package export

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/internal/platform/topic"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// world is a state with an empty ledger, and a broker.
type world struct {
	db     *sql.DB
	ledger *ledger.Ledger
	kafka  *connect.Kafka
	jobs   atomic.Int32
}

func newWorld(t *testing.T) *world {
	t.Helper()
	server := stacktest.MySQL(t)
	dsn, err := mysql.ParseDSN(server.DSN())
	must(t, err)
	w := &world{}
	w.db, err = connect.State(dsn, stacktest.Schema(t, stacktest.Open(t, server)))
	must(t, err)
	t.Cleanup(func() { _ = w.db.Close() })
	must(t, state.Migrate(t.Context(), w.db))
	broker, err := stack.StartInProcessKafka()
	must(t, err)
	t.Cleanup(func() { _ = broker.Close() })
	w.kafka = connect.NewKafka([]string{broker.Addr()})
	t.Cleanup(w.kafka.Close)
	ends, err := (&topic.Topic{Kafka: w.kafka, Name: "payouts"}).Ensure(t.Context(), topic.Spec{Name: "payouts", Partitions: 1, ReplicationFactor: 1})
	must(t, err)
	w.ledger, err = ledger.Open(t.Context(), w.db, "payouts", ledger.Source{Server: "s", Table: "bank.transfers"})
	must(t, err)
	must(t, w.ledger.PinTopic(t.Context(), "payouts", ends))
	return w
}

// scene is a daily job of its own, which has missed some days.
type scene struct {
	*world
	t      *testing.T
	job    *Job
	folder string
	// days are the missed ones, oldest first.
	days []Period
}

func (w *world) scene(t *testing.T, missed int) *scene {
	t.Helper()
	s := &scene{world: w, t: t, folder: t.TempDir()}
	s.job = &Job{
		Name: fmt.Sprint("daily", w.jobs.Add(1)), Flags: Flags{Format: "csv"}, Out: filepath.Join(s.folder, "{date}.csv"),
		// It is about noon there, so that no day ends during a test.
		Schedule: Schedule{Unit: Day, Zone: time.FixedZone("", (12-time.Now().UTC().Hour())*3600)},
		Settings: Settings{Timeout: time.Minute, HTTP: HTTP{Method: "PUT"}},
	}
	must(t, s.job.Prepare(Vocabulary{}))
	for back := missed; back > 0; back-- {
		s.days = append(s.days, s.job.containing(time.Now().AddDate(0, 0, -back)))
	}
	if missed > 0 {
		skew, err := s.ledger.Skew(t.Context())
		must(t, err)
		must(t, s.runner().records().create(t.Context(), s.days[0].Since, time.Now().UTC(), skew, s.job.receiver()))
	}
	return s
}

// runner is that of a new process.
func (s *scene) runner() *Runner {
	return &Runner{Job: s.job, Source: Source{Ledger: s.ledger}, Pipeline: "payouts", Group: "payouts", State: s.db, Kafka: s.kafka, Log: zerolog.Nop()}
}

func (s *scene) catchUp() time.Duration {
	s.t.Helper()
	pause, err := s.runner().catchUp(s.t.Context())
	must(s.t, err)
	return pause
}

func (s *scene) obey(day int, order Order) (Outcome, error) {
	order.Period, order.By = s.days[day], "ann"
	return s.runner().Obey(s.t.Context(), order)
}

func (s *scene) stages() string {
	s.t.Helper()
	entries, err := s.runner().History(s.t.Context(), 100)
	must(s.t, err)
	var stages []string
	for _, e := range entries {
		stages = append(stages, string(e.Stage))
	}
	return strings.Join(stages, " ")
}

func (s *scene) wantStages(want string) {
	s.t.Helper()
	if got := s.stages(); got != want {
		s.t.Fatalf("the periods are %q, want %q: %+v", got, want, s.standing())
	}
}

func (s *scene) standing() Standing {
	s.t.Helper()
	standing, err := s.job.Standing(s.t.Context(), s.db, s.ledger.PipelineID())
	must(s.t, err)
	return standing
}

// wantTaken moves the files away, as a receiver does, and requires that they are those days'.
func (s *scene) wantTaken(days ...int) {
	s.t.Helper()
	var want []string
	for _, day := range days {
		want = append(want, s.days[day].Name+".csv", s.days[day].Name+".csv"+ManifestSuffix)
	}
	wantNames(s.t, s.folder, want...)
	must(s.t, os.RemoveAll(s.folder))
	must(s.t, os.Mkdir(s.folder, 0o700))
}

// backup returns what puts the job's rows back as they are now.
func (s *scene) backup() (restore func()) {
	each := func(statement string) {
		for _, table := range []string{"export_jobs", "export_periods"} {
			stacktest.Exec(s.t, s.db, strings.NewReplacer("TABLE_", table, "JOB_", s.job.Name).Replace(statement))
		}
	}
	each("CREATE TABLE TABLE__JOB_ AS SELECT * FROM TABLE_ WHERE job = 'JOB_'")
	return func() { each("DELETE FROM TABLE_ WHERE job = 'JOB_'; INSERT INTO TABLE_ SELECT * FROM TABLE__JOB_") }
}
