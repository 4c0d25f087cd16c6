package bench

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
)

// notePeer names a peer and its version in the report.
func (r *bench) notePeer(title string) {
	if !slices.Contains(r.setting.Peers, title) {
		r.setting.Peers = append(r.setting.Peers, title)
	}
}

// A peerProcess is a running peer.
type peerProcess struct {
	*stack.Process
	logPath string
}

func (r *bench) startPeer(cmd *exec.Cmd) (rig.Process, error) {
	log, err := os.CreateTemp(r.Folder, "*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.Folder, log, log
	started := peerProcess{logPath: log.Name()}
	if started.Process, err = stack.StartProcess(cmd); err != nil {
		return nil, err
	}
	r.KillOnClose(started)
	return started, nil
}

func (p peerProcess) Log() string {
	text, _ := os.ReadFile(p.logPath)
	return string(text)
}

// Stop accepts an end by SIGTERM, and the status with which Java ends after it.
func (p peerProcess) Stop() error {
	err := p.Process.Stop()
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	status, _ := exit.Sys().(syscall.WaitStatus)
	if status.Signal() == syscall.SIGTERM || status.ExitStatus() == 128+int(syscall.SIGTERM) {
		return nil
	}
	return err
}
