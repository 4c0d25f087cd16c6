package main

import (
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

// fullPipe returns a pipe that takes no more until it is read.
func fullPipe(t *testing.T) (reader, writer *os.File) {
	t.Helper()
	reader, writer, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	must(t, writer.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
	if _, err := writer.Write(make([]byte, 2<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the pipe did not fill: %v", err)
	}
	return reader, writer
}

func (s *scene) signal(p *sidecar.Process, signals ...syscall.Signal) {
	s.t.Helper()
	for _, one := range signals {
		must(s.t, p.Signal(one))
	}
}

func TestNoSignalAndNoPipeCutsACall(t *testing.T) {
	t.Parallel()
	// Under nohup, children would inherit that SIGHUP is ignored. They do not inherit a handler.
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)

	g := newGate(t)
	s := newScene(t, setting{bank: g.holding("1", bank.Pay()), executor: "timeout: 5m", sections: []string{withMarks}})
	reader, pipe := fullPipe(t)
	piped := s.program
	piped.Stderr = pipe
	p := s.watch(piped.Serve("run"))
	s.awaitReady(p)
	s.book("PREPARATION", 7)
	s.awaitCall("1")
	s.awaitStatus(s.book("PREPARATION", 8)[0], "DONE")

	must(t, reader.Close())
	s.signal(p, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGPIPE, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	s.awaitStatus(s.book("PREPARATION", 8)[0], "DONE")

	s.signal(p, syscall.SIGTERM)
	s.awaitNotReady(p, "stopping")
	s.signal(p, syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGHUP)
	s.awaitNotReady(p, "stopping")
	g.open()
	s.awaitExit(p, 0)
	s.awaitPaid()
	if status := s.status("1"); status != "DONE" {
		t.Errorf("the row of the call that was in flight is %s", status)
	}

	// Short commands do end, and properly.
	piped = s.program
	piped.Stdout = pipe
	cut, hungUp := s.watch(piped.Start("tail")), s.watch(s.program.Start("tail"))
	s.awaitLog(cut, "following the binlog")
	s.awaitLog(hungUp, "following the binlog")
	unsent := s.insert("PREPARATION", 7, 8)
	s.signal(hungUp, syscall.SIGHUP)
	s.awaitExit(hungUp, 0)
	s.awaitExit(cut, exitOutputClosed)
	if strings.Contains(cut.Log(), "pipe") {
		t.Errorf("binlane tail | head complains: %s", cut.Log())
	}
	deciding := s.watch(piped.Start("exclude", unsent[0], unsent[1]))
	s.awaitExit(deciding, exitFailed)
	wantWords(t, deciding.Log(), "stopped after 2 transfers")
}
