package export

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/health"
)

// signal is a log that tells of its first line.
type signal struct {
	once sync.Once
	told chan struct{}
}

func (s *signal) tell() { s.once.Do(func() { close(s.told) }) }

func (s *signal) Write(line []byte) (int, error) {
	s.tell()
	return len(line), nil
}

func TestJobs(t *testing.T) {
	w := newWorld(t)
	run := func(name string, missed int, test func(*testing.T, *scene)) {
		t.Run(name, func(t *testing.T) { test(t, w.scene(t, missed)) })
	}

	run("a new job delivers no history", 0, func(t *testing.T, s *scene) {
		if pause := s.catchUp(); pause < 10*time.Hour || pause > 13*time.Hour {
			t.Errorf("at noon, the first file is due in %s", pause)
		}
		s.wantTaken()
		s.wantStages("")
	})

	run("a file waits for its time, unless an operator asks for it", 2, func(t *testing.T, s *scene) {
		s.job.At = 23 * time.Hour
		s.catchUp()
		s.wantTaken(0)
		s.wantStages("delivered owed")
		_, err := s.obey(1, Order{DryRun: true})
		must(t, err)
		s.wantTaken()
		for _, changed := range []bool{true, false} {
			outcome, err := s.obey(1, Order{})
			must(t, err)
			if outcome.Changed != changed || outcome.By != "ann" {
				t.Errorf("the outcome is %+v", outcome)
			}
			if changed {
				s.wantTaken(1)
			}
		}
		s.catchUp()
		s.wantTaken()
		_, err = s.runner().Obey(t.Context(), Order{Period: s.job.containing(time.Now())})
		wantError(t, err, "not over")
	})

	run("a period from before the job is delivered by hand, and once", 1, func(t *testing.T, s *scene) {
		s.days = append(s.days, s.job.containing(time.Now().AddDate(0, 0, -9)))
		must(t, os.Remove(s.folder))
		_, err := s.obey(1, Order{})
		wantError(t, err, "there is no folder")
		s.wantStages("owed") // the job's own
		must(t, os.Mkdir(s.folder, 0o700))
		for _, want := range [][]int{{1}, nil} {
			_, err := s.obey(1, Order{})
			must(t, err)
			s.wantTaken(want...)
		}
		s.catchUp()
		s.wantTaken(0)
	})

	run("a failure keeps the later periods back, and instances share its pause", 3, func(t *testing.T, s *scene) {
		taken := filepath.Join(s.folder, s.days[1].Name+".csv")
		must(t, os.WriteFile(taken, []byte("another's"), 0o600))
		first, second := s.catchUp(), s.catchUp()
		s.wantStages("delivered owed owed")
		if st := s.standing(); first != time.Second || second != 2*time.Second || st.Next != s.days[1] || !strings.Contains(st.Failure, "other bytes") {
			t.Errorf("after pauses of %s and %s the job is %+v", first, second, st)
		}
		must(t, os.Remove(taken))
		stacktest.Exec(t, s.db, "UPDATE export_jobs SET retry_at = retry_at + INTERVAL 1 HOUR")
		patient := s.runner()
		patient.tried = true
		_, err := patient.catchUp(t.Context())
		must(t, err)
		s.wantTaken(0)
		s.catchUp()
		s.wantTaken(1, 2)
		if st := s.standing(); st.Failure != "" || st.Last.Period != s.days[2] {
			t.Errorf("the job is %+v", st)
		}
	})

	run("a restored state holds what was sent since, and nothing else", 4, func(t *testing.T, s *scene) {
		s.job.At = 23 * time.Hour
		_, err := s.obey(0, Order{})
		must(t, err)
		restore := s.backup()
		s.catchUp()
		s.wantTaken(0, 1, 2)
		restore()
		s.catchUp()
		s.wantTaken()
		s.wantStages("delivered held held owed")
		_, err = s.obey(1, Order{})
		wantError(t, err, "as after a restore; ask the receiver, and run binlane export --job "+s.job.Name+" --period "+s.days[1].Name)
		for day, order := range map[int]Order{1: {Delivered: true}, 2: {Again: true}, 3: {}} {
			_, err = s.obey(day, order)
			must(t, err)
		}
		s.wantTaken(2, 3)
		s.wantStages("delivered delivered delivered delivered")
	})

	run("a state from before the job forgets none of its periods", 2, func(t *testing.T, s *scene) {
		_, err := s.obey(0, Order{})
		must(t, err)
		s.wantTaken(0)
		stacktest.Exec(t, s.db, "DELETE FROM export_jobs; DELETE FROM export_periods")
		s.catchUp()
		s.wantTaken(1)
		s.wantStages("held delivered")
	})

	run("--again that is run twice sends one file", 1, func(t *testing.T, s *scene) {
		s.catchUp()
		s.wantTaken(0)
		for _, order := range []Order{{Again: true}, {Force: true}} {
			_, err := s.obey(0, order)
			must(t, err)
			s.wantTaken()
		}
		_, err := s.obey(0, Order{Again: true, Force: true})
		must(t, err)
		s.wantTaken(0)
	})

	run("a job that is renamed, and renamed back, owes what it owed and repeats nothing", 3, func(t *testing.T, s *scene) {
		_, err := s.obey(0, Order{})
		must(t, err)
		s.wantTaken(0)
		first := s.job.Name
		s.job.Name += "-renamed"
		s.catchUp()
		s.wantTaken(1, 2)
		s.job.Name = first
		s.catchUp()
		s.wantTaken()
		s.wantStages("delivered delivered delivered")

		s.job.Name += "-beside"
		beside := s.runner()
		beside.Configured = []string{first, s.job.Name}
		_, err = beside.catchUp(t.Context())
		must(t, err)
		s.wantStages("")
	})

	run("a job that is renamed notices a restore from before that", 1, func(_ *testing.T, s *scene) {
		restore := s.backup()
		s.catchUp()
		s.wantTaken(0)
		restore()
		s.job.Name += "-renamed"
		s.catchUp()
		s.wantTaken()
		s.wantStages("held")
	})

	run("a job without Kafka owes its files all the same", 0, func(t *testing.T, s *scene) {
		r := s.runner()
		r.Kafka = connect.NewKafka([]string{stacktest.ClosedAddress(t)})
		defer r.Kafka.Close()
		_, err := r.catchUp(t.Context())
		wantError(t, err, "no file is sent")
		if !s.standing().Begun {
			t.Error("the job has not begun, so its first period moves on, and no file is ever late")
		}
	})

	run("a clock that goes back into a period that was sent holds it", 2, func(t *testing.T, s *scene) {
		s.catchUp()
		s.wantTaken(0, 1)
		stepBack := func(by time.Duration) {
			stacktest.Exec(t, s.db, "UPDATE pipelines SET skew = skew + ?", by.Microseconds()) // as a consumer does that sees it
			s.catchUp()
		}
		stepBack(time.Hour)
		s.wantStages("delivered delivered")
		stepBack(14 * time.Hour)
		s.wantStages("delivered held")
		_, err := s.obey(1, Order{Delivered: true})
		must(t, err)
		s.catchUp()
		s.wantTaken()
		s.wantStages("delivered delivered")
	})

	run("without Kafka's count, nothing that is owed is believed", 2, func(t *testing.T, s *scene) {
		_, err := s.obey(0, Order{})
		must(t, err)
		must(t, s.kafka.NoteOffset(t.Context(), s.job.WitnessGroup("payouts"), "payouts", 0, ""))
		s.catchUp()
		s.wantTaken(0)
		s.wantStages("delivered held")
	})

	run("retention keeps what is owed or held", 3, func(t *testing.T, s *scene) {
		wantKept := func(jobs []*Job, since time.Time) {
			t.Helper()
			keep, err := Keep(t.Context(), s.db, s.ledger.PipelineID(), jobs)
			must(t, err)
			if extra := keep - time.Since(since); extra < -time.Minute || extra > 2*pruneMargin {
				t.Errorf("it keeps %s, want %s", keep, time.Since(since))
			}
		}
		stacktest.Exec(t, s.db, "DELETE FROM export_jobs WHERE job <> ?", s.job.Name)
		wantKept(nil, s.days[0].Since)
		s.catchUp()
		wantKept(nil, s.days[2].Until)
		stacktest.Exec(t, s.db, "UPDATE export_periods SET stage = 'held' WHERE name = ?", s.days[1].Name)
		wantKept(nil, s.days[1].Since)
		stacktest.Exec(t, s.db, "UPDATE export_jobs SET seen_at = seen_at - INTERVAL 31 DAY")
		wantKept([]*Job{s.job}, s.days[1].Since)
		wantKept(nil, time.Now())
		wantKept([]*Job{{Name: "new", Schedule: s.job.Schedule}}, s.days[2].Until)
	})

	for name, c := range map[string]struct {
		// answer is 0 for a lost one.
		answer     int
		retryAfter string
		idempotent bool
		want       string
		requests   int32
	}{
		"503, with a wait": {503, "1", false, "delivered delivered", 3}, "401": {401, "", false, "delivered delivered", 3},
		"500": {500, "", false, "held delivered", 2}, "503": {503, "", false, "held delivered", 2},
		"504": {504, "", false, "held delivered", 2}, "303": {303, "", false, "held delivered", 2},
		"none": {0, "", false, "held delivered", 2}, "none, from one who drops repeats": {0, "", true, "delivered delivered", 3},
	} {
		run("an upload's first answer is "+name, 2, func(t *testing.T, s *scene) {
			var requests atomic.Int32
			receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				if !strings.Contains(s.stages(), "begun") {
					t.Error("the file came before its record")
				}
				switch {
				case requests.Add(1) > 1:
				case c.answer == 0:
					panic(http.ErrAbortHandler)
				default:
					w.Header().Set("Retry-After", c.retryAfter)
					w.WriteHeader(c.answer)
				}
			}))
			defer receiver.Close()
			s.job.Out = "http://" + stacktest.ClosedAddress(t)
			s.catchUp()
			s.wantStages("owed owed")
			s.job.Out, s.job.Settings.HTTP.Idempotent = receiver.URL, c.idempotent
			s.catchUp()
			s.catchUp()
			s.wantStages(c.want)
			if got := requests.Load(); got != c.requests {
				t.Errorf("the receiver had %d requests, want %d", got, c.requests)
			}
		})
	}

	run("an upload ends although its process stops, and an operator waits for it", 2, func(t *testing.T, s *scene) {
		ctx, stop := context.WithCancel(t.Context())
		waiting := &signal{told: make(chan struct{})}
		var requests atomic.Int32
		receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			requests.Add(1)
			stop()
			<-waiting.told
		}))
		defer receiver.Close()
		defer waiting.tell()
		s.job.Out = receiver.URL
		var running sync.WaitGroup
		defer running.Wait()
		running.Go(func() { s.runner().Run(ctx, health.NewBoard(zerolog.Nop())) })
		<-ctx.Done()
		operator := s.runner()
		operator.Log = zerolog.New(waiting)
		outcome, err := operator.Obey(t.Context(), Order{Period: s.days[0]})
		must(t, err)
		s.wantStages("delivered owed")
		if outcome.Changed || requests.Load() != 1 {
			t.Errorf("after %d requests, the outcome is %+v", requests.Load(), outcome)
		}
	})

	run("an upload that the state could not record is not held", 1, func(t *testing.T, s *scene) {
		receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			stacktest.Exec(t, s.db, "RENAME TABLE export_periods TO away")
		}))
		defer receiver.Close()
		s.job.Out = receiver.URL
		r := s.runner()
		_, err := r.catchUp(t.Context())
		must(t, err)
		stacktest.Exec(t, s.db, "RENAME TABLE away TO export_periods")
		s.catchUp() // another instance
		s.wantStages("held")
		_, err = r.catchUp(t.Context())
		must(t, err)
		s.wantStages("delivered")
	})

	// These come last, since a loss concerns each job of the ledger.
	run("periods that share a lost time become one file", 4, func(t *testing.T, s *scene) {
		stacktest.Exec(t, s.db, "INSERT INTO losses (pipeline, since, recovered_at, taken_in) VALUES (?, ?, ?, TRUE)",
			s.ledger.PipelineID(), s.days[1].Since.Add(time.Hour), s.days[2].Since.Add(time.Hour))
		s.catchUp()
		s.wantTaken(0, 3)
		s.wantStages("delivered held held delivered")
		outcome, err := s.obey(2, Order{Again: true})
		must(t, err)
		if m := outcome.Manifest; !m.Since.Equal(s.days[1].Since) || !m.Until.Equal(s.days[2].Until) {
			t.Errorf("the file is %+v", m)
		}
		for day := range 4 {
			_, err = s.obey(day, Order{})
			must(t, err)
		}
		s.catchUp()
		s.wantTaken(1)
		s.wantStages("delivered delivered delivered")
	})

	run("recover holds what was over, though Kafka was restored too", 1, func(t *testing.T, s *scene) {
		stacktest.Exec(t, s.db, "UPDATE export_jobs SET recovered_at = recovered_at - INTERVAL 1 HOUR")
		stacktest.Exec(t, s.db, "INSERT INTO losses (pipeline, since, recovered_at) VALUES (?, UTC_TIMESTAMP() - INTERVAL 1 MINUTE, UTC_TIMESTAMP())", s.ledger.PipelineID())
		s.catchUp()
		s.wantTaken()
		s.wantStages("held")
	})

	run("a ledger that is behind its witness gives no file", 1, func(t *testing.T, s *scene) {
		must(t, s.kafka.NoteOffset(t.Context(), "payouts", "payouts", 0, "binlane:payouts:99999999"))
		s.catchUp()
		s.wantTaken()
		if failure := s.standing().Failure; !strings.Contains(failure, "payments may be missing") {
			t.Errorf("the failure is %q", failure)
		}
	})
}
