package stack

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// A watchdog is a shell that runs a clean-up script once every copy of its
// leash is closed, whether by fire or by the death of those who hold one.
type watchdog struct {
	shell *exec.Cmd
	leash *os.File
	// fire closes our copy of the leash and returns the script's exit status.
	fire func() error
}

// startWatchdog arranges for script to run later, with args as $1, $2 and so on.
func startWatchdog(script string, args ...string) (*watchdog, error) {
	collar, leash, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("start a watchdog: %w", err)
	}
	// The signals are those a terminal or a CI runner sends to a whole tree of
	// processes. The PATH is extended because ours may be bare.
	script = `trap '' HUP INT QUIT TERM; PATH="$PATH:/usr/bin:/bin"; read -r line; ` + script
	shell := exec.Command("/bin/sh", append([]string{"-c", script, "binlane-watchdog"}, args...)...)
	shell.Stdin = collar
	// Its own group keeps it clear of a SIGKILL sent to ours.
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := errors.Join(shell.Start(), collar.Close()); err != nil {
		return nil, errors.Join(fmt.Errorf("start a watchdog: %w", err), leash.Close())
	}
	fire := sync.OnceValue(func() error { return errors.Join(leash.Close(), shell.Wait()) })
	return &watchdog{shell: shell, leash: leash, fire: fire}, nil
}
