package main

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/binlane/binlane/internal/source"
	"github.com/binlane/binlane/internal/stack/stacktest"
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
