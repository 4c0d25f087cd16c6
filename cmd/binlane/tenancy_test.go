package main

import (
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/transfer"
)

// rival returns the scene with another configuration, under the name and with a state schema of its own.
func (s *scene) rival(name string) *scene {
	other := *s
	other.program.Config = filepath.Join(s.t.TempDir(), "binlane.yaml")
	s.exec("GRANT ALL ON " + name + "_rival.* TO {name}")
	other.configure("name: "+s.name, "name: "+name, s.name+"_state", name+"_rival")
	return &other
}

func TestASecondPipelineWithAStateOfItsOwnIsRefused(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{source: "existing: exclude"})
	first, second := s.serve("run"), s.serve("run")
	namesake := s.rival(s.name)
	wantWords(t, namesake.command(exitFailed, "check").Output(), "another pipeline")
	namesake.command(0, "tail", "--to", "now")
	refused := namesake.launch("run")
	s.awaitExit(refused, exitFailed)
	wantWords(t, onlyError(t, refused), "another pipeline", s.table, "state.schema")
	s.awaitQuery("SELECT COUNT(*) FROM {name}_rival.checkpoints", "0")
	s.command(0, "check")

	first.Kill()
	other := s.rival(s.name + "_2")
	s.awaitExit(other.launch("relay"), exitFailed)
	s.drain(7)
	s.stop(second)
	other.serve("relay")
}

func TestAPipelineThatFindsAnotherOnItsTableStops(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	frozen := s.serve("run")
	must(t, frozen.Signal(syscall.SIGSTOP))
	stacktest.Eventually(t, "the server to free its locks", func() bool {
		_, err := source.NewTenancy(s.db, s.table, "a stranger").Look(t.Context())
		return err == nil
	})
	s.rival(s.name + "_2").serve("relay")
	must(t, frozen.Signal(syscall.SIGCONT))
	s.awaitExit(frozen, exitFailed)
	wantWords(t, frozen.Log(), "another pipeline")
}

func TestASecondSpellingOfTheTableIsRefused(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{Version: "5.7", Flags: []string{"--lower-case-table-names=1"}})})
	p := s.serve("relay")
	s.exec("GRANT ALL ON {name}_rival.* TO {name}")
	s.configure("name: "+s.name, "name: second", ".transfers,", ".Transfers,", "_state", "_rival")
	wantWords(t, s.command(exitFailed, "run", "--listen", "127.0.0.1:0").Log(), "another pipeline")
	s.stop(p)
	s.configure("name: "+s.name, "name: second", ".transfers,", ".Transfers,")
	wantWords(t, s.command(exitFailed, "check").Output(), "already belongs to the pipeline")
	wantWords(t, s.command(exitFailed, "run", "--listen", "127.0.0.1:0").Log(), "already belongs to the pipeline")
}

func TestAPipelineDoesNotRepeatTheCallsOfOneThatRanBeforeIt(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{source: "existing: execute", bank: firstCalls("1", bank.PayAndDrop())})
	earlier := s.rival(s.name + "_2")
	s.stop(earlier.serve("relay"))
	p := s.serve("run")
	s.book("PREPARATION", 7)
	s.awaitListed("1", transfer.StateInDoubt)
	s.stop(p)
	refused := func(other *scene) {
		t.Helper()
		wantWords(t, other.command(exitFailed, "check").Output(), "would repeat its calls")
		wantWords(t, other.command(exitFailed, "run", "--listen", "127.0.0.1:0").Log(), s.name+`\", with a state of its own`, "binlane recover --since")
	}

	// This one has another Kafka, so only the state schemas tell.
	broker, err := stack.StartInProcessKafka()
	must(t, err)
	t.Cleanup(func() { _ = broker.Close() })
	later := s.rival(s.name + "_3")
	later.configure("name: "+s.name, "name: third", s.name+"_state", s.name+"_3_rival", s.kafka.Addr(), broker.Addr())
	refused(later)

	// This one may not see the first's state, so only Kafka tells.
	s.exec("REVOKE ALL ON {name}_state.* FROM {name}")
	refused(earlier)
	earlier.command(0, "recover", "--since", time.Now().Format(time.RFC3339))
	earlier.serve("run")
	earlier.awaitListed("1", transfer.StateHeld)
	s.drain(8)
}
