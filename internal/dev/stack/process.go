package stack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// Process is a child that dies with this process, as do its own children.
// Its methods are safe for concurrent use.
type Process struct {
	cmd      *exec.Cmd
	watchdog *watchdog
	done     chan struct{}
	err      error // written before done is closed
}

// StartProcess starts cmd and takes over waiting for it. The child runs in a
// process group of its own, so Ctrl-C at a terminal does not reach it.
func StartProcess(cmd *exec.Cmd) (*Process, error) {
	// The child joins the watchdog's group instead of being named to it later.
	// So there is no moment at which it runs unwatched, and no process id that
	// could have been reused by the time it is killed.
	dog, err := startWatchdog("kill -s KILL 0")
	if err != nil {
		return nil, err
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	cmd.SysProcAttr.Pgid = dog.shell.Process.Pid

	p := &Process{cmd: cmd, watchdog: dog, done: make(chan struct{})}
	if err := cmd.Start(); err != nil {
		p.killGroup()
		return nil, fmt.Errorf("start %s: %w", cmd.Path, err)
	}
	go func() {
		p.err = cmd.Wait()
		p.killGroup()
		close(p.done)
	}()
	return p, nil
}

// PID returns the program's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal to the program. After its exit the error is [os.ErrProcessDone].
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Stop sends SIGTERM, and returns nil if the program then exits with status 0.
func (p *Process) Stop() error {
	if err := p.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return p.Wait()
}

// Kill sends SIGKILL to the program and its children, and waits for its exit.
// It does nothing if the program has already exited.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has exited
	p.killGroup()
	<-p.done
}

// Done is closed once the program has exited and its output has been copied.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the program and returns what [exec.Cmd.Wait] did. It may be
// called any number of times.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

func (p *Process) killGroup() {
	_ = p.watchdog.fire() // the watchdog kills itself too, so its status is always "killed"
}

// run runs cmd to its end, or kills it when ctx ends, and returns its output.
// The error of a program that fails holds the tail of that output.
func run(ctx context.Context, cmd *exec.Cmd) (string, error) {
	var output tail
	cmd.Stdout, cmd.Stderr = &output, &output
	p, err := StartProcess(cmd)
	if err != nil {
		return "", err
	}
	select {
	case <-ctx.Done():
		p.Kill()
		return "", fmt.Errorf("%s: %w", cmd.Path, context.Cause(ctx))
	case <-p.Done():
	}
	if err := p.Wait(); err != nil {
		return "", fmt.Errorf("%s: %w; its output ends:\n%s", cmd.Path, err, output.String())
	}
	return output.String(), nil
}
