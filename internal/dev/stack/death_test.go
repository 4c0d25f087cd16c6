package stack_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// ownerVariable makes the test binary an owner of the servers that it lists.
const ownerVariable = "STACK_TEST_OWN"

// own starts servers, prints their addresses, and panics once its input ends. It closes nothing.
func own(servers string) {
	var addrs []string
	for name := range strings.FieldsSeq(servers) {
		var server interface{ Addr() string }
		var err error
		if name == "kafka" {
			server, err = stack.StartLightKafka(context.Background())
		} else {
			server, err = stack.StartMySQL(context.Background(), stack.MySQLOptions{Light: true})
		}
		if err != nil {
			panic(err)
		}
		addrs = append(addrs, server.Addr())
	}
	fmt.Println(strings.Join(addrs, " "))
	_, _ = io.Copy(io.Discard, os.Stdin)
	panic("the owner's input ended")
}

// An owner is a process that has started servers.
type owner struct {
	cmd    *exec.Cmd
	input  io.Closer
	addrs  []string
	tmpDir string
}

func startOwner(t *testing.T, servers string) *owner {
	t.Helper()
	program, err := os.Executable()
	must(t, err)
	o := &owner{cmd: exec.CommandContext(t.Context(), program), tmpDir: t.TempDir()}
	o.cmd.Env = append(os.Environ(), ownerVariable+"="+servers, "TMPDIR="+o.tmpDir)
	o.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var log strings.Builder
	o.cmd.Stderr = &log
	o.input, err = o.cmd.StdinPipe()
	must(t, err)
	output, err := o.cmd.StdoutPipe()
	must(t, err)

	// A shell starts a background job with SIGINT ignored. A child inherits that, but not a handler.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	err = o.cmd.Start()
	signal.Stop(interrupts)
	must(t, err)

	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatalf("the owner ended with %v:\n%s", o.cmd.Wait(), &log)
	}
	o.addrs = strings.Fields(line)
	return o
}

// signalGroup signals as a terminal or a CI runner does.
func (o *owner) signalGroup(signal syscall.Signal) error {
	return syscall.Kill(-o.cmd.Process.Pid, signal)
}

func TestNothingOutlivesItsOwner(t *testing.T) {
	stacktest.SkipIfShort(t)
	tests := []struct {
		name, servers string
		end           func(*owner) error
		exit          string
	}{
		{"panic", "mysql", func(o *owner) error { return o.input.Close() }, "exit status 2"},
		{"SIGINT", "mysql", func(o *owner) error { return o.signalGroup(syscall.SIGINT) }, "interrupt"},
		{"SIGKILL", "mysql kafka", func(o *owner) error { return o.signalGroup(syscall.SIGKILL) }, "killed"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			o := startOwner(t, test.servers)
			for _, addr := range o.addrs {
				if !listening(t, addr) {
					t.Fatalf("nothing listens on %s while the owner lives", addr)
				}
			}

			must(t, test.end(o))
			wantError(t, o.cmd.Wait(), test.exit)

			for _, addr := range o.addrs {
				stacktest.Eventually(t, "the server on "+addr+" to end", func() bool { return !listening(t, addr) })
			}
			stacktest.Eventually(t, "the data folders to go", func() bool {
				left, err := os.ReadDir(o.tmpDir)
				must(t, err)
				return len(left) == 0
			})
		})
	}
}

func TestKillEndsAProgramsChildrenToo(t *testing.T) {
	reader, writer, err := os.Pipe()
	must(t, err)
	defer func() { must(t, reader.Close()) }()
	cmd := exec.Command("/bin/sh", "-c", "(sleep 60; echo survived) & echo started; wait")
	cmd.Stdout = writer
	process, err := stack.StartProcess(cmd)
	must(t, err)
	must(t, writer.Close())
	output := bufio.NewReader(reader)
	_, err = output.ReadString('\n')
	must(t, err)

	process.Kill()

	wantError(t, process.Wait(), "killed")
	if rest, err := io.ReadAll(output); err != nil || len(rest) > 0 {
		t.Errorf("after Kill, the program's child wrote %q; error: %v", rest, err)
	}
}
