package stack

import (
	"errors"
	"os"
	"syscall"
)

// A localHost runs a server as a child process, with its data in a scratch folder.
type localHost struct {
	folder  *scratch
	program string
	args    []string

	process *Process
	log     *tail
}

// newLocalHost makes the folder, and has setUp fill it and return the program's arguments.
func newLocalHost(kind, program string, setUp func(*scratch) ([]string, error)) (host, error) {
	folder, err := newScratch(kind)
	if err != nil {
		return nil, err
	}
	args, err := setUp(folder)
	if err != nil {
		return nil, errors.Join(err, folder.remove())
	}
	return &localHost{folder: folder, program: program, args: args}, nil
}

func (h *localHost) launch() (<-chan struct{}, error) {
	h.log = &tail{}
	cmd := h.folder.command(h.program, h.args...)
	cmd.Stdout, cmd.Stderr = h.log, h.log
	process, err := StartProcess(cmd)
	if err != nil {
		return nil, err
	}
	h.process = process
	return process.Done(), nil
}

func (h *localHost) terminate() error {
	if err := h.process.Signal(syscall.SIGTERM); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}

func (h *localHost) kill() error {
	h.process.Kill()
	return nil
}

func (h *localHost) logTail() string { return h.log.String() }

func (h *localHost) remove() error { return h.folder.remove() }
