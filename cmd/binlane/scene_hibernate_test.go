package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// hibernateWrite is one write of the application's, in the words that it prints.
type hibernateWrite struct {
	action, id, loadedStatus, outcome string
}

// hibernate is the running application of [stack.InstallHibernateApplication].
type hibernate struct {
	t       *testing.T
	process *stack.Process
	input   io.WriteCloser
	booked  chan struct{}
	loaded  chan struct{}
	// silent is closed when the output has ended. Only then may writes be read.
	silent chan struct{}
	writes []hibernateWrite
}

// startHibernate has the application create the scene's table and book transfers in it.
func (s *scene) startHibernate() *hibernate {
	t := s.t
	project, err := stack.InstallHibernateApplication(t.Context())
	must(t, err)
	s.exec("DROP TABLE {table}")
	cmd := project.LightCommand("Application", fmt.Sprintf("jdbc:mysql://%s/%s?user=root&sslMode=DISABLED", s.mysql.Addr(), s.name))
	h := &hibernate{t: t, booked: make(chan struct{}), loaded: make(chan struct{}), silent: make(chan struct{})}
	h.input, err = cmd.StdinPipe()
	must(t, err)
	output, printed, err := os.Pipe()
	must(t, err)
	defer printed.Close()
	var log strings.Builder
	cmd.Stdout = printed
	cmd.Stderr = &log
	h.process, err = stack.StartProcess(cmd)
	must(t, err)
	go h.listen(output)
	t.Cleanup(func() {
		h.process.Kill()
		<-h.silent
		if t.Failed() {
			t.Logf("the application's log:\n%s", log.String())
		}
	})
	return h
}

func (h *hibernate) listen(output io.ReadCloser) {
	defer close(h.silent)
	defer output.Close()
	for lines := bufio.NewScanner(output); lines.Scan(); {
		switch words := strings.Fields(lines.Text()); {
		case lines.Text() == "booked":
			close(h.booked)
		case lines.Text() == "loaded":
			select {
			case h.loaded <- struct{}{}:
			case <-h.t.Context().Done():
			}
		case len(words) == 4:
			h.writes = append(h.writes, hibernateWrite{action: words[0], id: words[1], loadedStatus: words[2], outcome: words[3]})
		default:
			h.t.Errorf("the application printed %q", lines.Text())
		}
	}
}

// workBeside returns once the application has loaded one more transfer, which it is then about to write.
// It does nothing after finish.
func (h *hibernate) workBeside(id string) {
	if _, err := fmt.Fprintln(h.input, id); err != nil {
		return
	}
	select {
	case <-h.loaded:
	case <-h.silent:
	}
}

// await fails at once if the application does, as it does at a deadlock or a lock timeout.
func (h *hibernate) await(what string, cond func() bool) {
	h.t.Helper()
	stacktest.Eventually(h.t, what, func() bool {
		if isClosed(h.process.Done()) && h.process.Wait() != nil {
			h.t.Fatalf("the application failed: %v", h.process.Wait())
		}
		return cond()
	})
}

func (h *hibernate) awaitBookings() {
	h.t.Helper()
	h.await("the application's bookings", func() bool { return isClosed(h.booked) })
}

// finish returns all writes, once each user's last transfer has ended. Lanes keep their order, so no call is still to come.
func (h *hibernate) finish() []hibernateWrite {
	h.t.Helper()
	must(h.t, h.input.Close())
	h.await("the application's last transfers", func() bool { return isClosed(h.silent) && h.process.Wait() == nil })
	return h.writes
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
