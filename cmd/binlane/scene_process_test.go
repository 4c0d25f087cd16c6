package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// watchRaces has the test binary run as binlane from now on. The race detector multiplies
// a process's time and memory, so it watches one broad scene for each part that a process wires up.
func (s *scene) watchRaces() {
	s.t.Helper()
	var err error
	s.program.Path, err = os.Executable()
	must(s.t, err)
}

// watch ends the process with the test, and judges its log.
func (s *scene) watch(p *sidecar.Process, err error) *sidecar.Process {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() {
		p.Kill()
		for _, forbidden := range []string{password, account, "DATA RACE", "panic:"} {
			if strings.Contains(p.Log(), forbidden) {
				s.t.Errorf("the log holds %q", forbidden)
			}
		}
		if log := rig.LogTail(p); s.t.Failed() && log != "" {
			s.t.Logf("the log of process %d ends:\n%s", p.PID(), log)
		}
	})
	return p
}

func (s *scene) launch(args ...string) *sidecar.Process {
	s.t.Helper()
	return s.watch(s.program.Serve(args...))
}

func (s *scene) serve(args ...string) *sidecar.Process {
	s.t.Helper()
	p := s.launch(args...)
	s.awaitReady(p)
	return p
}

func (s *scene) awaitReady(p *sidecar.Process) {
	s.t.Helper()
	must(s.t, rig.AwaitReady(s.t.Context(), p))
}

func (s *scene) awaitNotReady(p *sidecar.Process, cause string) (body string) {
	s.t.Helper()
	stacktest.Eventually(s.t, "/readyz to give 503 with "+cause, func() bool {
		var status int
		status, body = p.Get("/readyz")
		return status == 503 && strings.Contains(body, cause)
	})
	return body
}

func (s *scene) awaitLog(p *sidecar.Process, words string) {
	s.t.Helper()
	stacktest.Eventually(s.t, "the log to say "+words, func() bool { return strings.Contains(p.Log(), words) })
}

func (s *scene) stop(p *sidecar.Process) {
	s.t.Helper()
	if err := p.Stop(); err != nil {
		s.t.Fatalf("SIGTERM: %v", err)
	}
}

func (s *scene) awaitExit(p *sidecar.Process, want int) {
	s.t.Helper()
	select {
	case <-p.Done():
	case <-time.After(rig.Patience):
		s.t.Fatal("the process does not exit")
	}
	if got := p.ExitCode(); got != want {
		s.t.Fatalf("exit status %d, want %d", got, want)
	}
}

// command runs to its end, which must have the given exit status.
func (s *scene) command(exit int, args ...string) *sidecar.Process {
	s.t.Helper()
	p := s.watch(s.program.Start(args...))
	s.awaitExit(p, exit)
	return p
}

// ask runs a command with --json.
func ask[T any](s *scene, args ...string) (answer T) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.command(0, append(args, "--json")...).Output()), &answer); err != nil {
		s.t.Fatal(err)
	}
	return answer
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}
