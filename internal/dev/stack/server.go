package stack

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
)

const (
	startTimeout = 3 * time.Minute
	stopTimeout  = time.Minute
	probeTimeout = 5 * time.Second
	probeEvery   = 50 * time.Millisecond
)

// A host is where a server runs: a local program or a container. It keeps the
// server's data from one launch to the next. The server serialises its calls.
type host interface {
	// launch starts the program, and returns a channel that is closed at its exit.
	launch() (exited <-chan struct{}, err error)
	// terminate asks the launched program to shut down.
	terminate() error
	// kill ends the launched program at once, and waits for its exit.
	kill() error
	// logTail returns the end of the launched program's log.
	logTail() string
	// remove deletes the data. The program is not running.
	remove() error
}

// A server is the life cycle that MySQL and Kafka share.
type server struct {
	name  string
	ports []int                       // reserved until close; clients use the first
	probe func(context.Context) error // succeeds once clients are served

	mu     sync.Mutex
	host   host
	exited <-chan struct{} // nil before the first launch
	closed bool
}

// open reserves ports, has prepare make a host that uses them, and starts it.
func (s *server) open(ctx context.Context, ports int, prepare func() (host, error)) (err error) {
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()
	if err := s.reserve(ports); err != nil {
		return err
	}
	if s.host, err = prepare(); err != nil {
		return err
	}
	return s.start(ctx)
}

func (s *server) reserve(ports int) error {
	for range ports {
		port, err := FreePort()
		if err != nil {
			return err
		}
		s.ports = append(s.ports, port)
	}
	return nil
}

func (s *server) addr() string { return address(s.ports[0]) }

func (s *server) pid() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if local, ok := s.host.(*localHost); ok && s.running() {
		return local.process.PID()
	}
	return 0
}

func (s *server) running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return s.exited != nil
	}
}

func (s *server) start(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return fmt.Errorf("start %s: it was closed and its data is gone; use Stop to keep it", s.name)
	}
	if s.running() {
		return nil
	}
	exited, err := s.host.launch()
	if err != nil {
		return fmt.Errorf("start %s: %w", s.name, err)
	}
	s.exited = exited
	if err := s.awaitReady(ctx); err != nil {
		return errors.Join(fmt.Errorf("start %s: %w; its log ends:\n%s", s.name, err, s.host.logTail()), s.kill())
	}
	return nil
}

func (s *server) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("not ready after %v", startTimeout))
	defer cancel()
	for {
		attempt, cancel := context.WithTimeout(ctx, probeTimeout)
		err := s.probe(attempt)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-s.exited:
			return errors.New("it exited")
		case <-ctx.Done():
			return fmt.Errorf("%w (last answer: %w)", context.Cause(ctx), err)
		case <-time.After(probeEvery):
		}
	}
}

func (s *server) stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.running() {
		return nil
	}
	if err := s.host.terminate(); err != nil {
		return fmt.Errorf("stop %s: %w", s.name, err)
	}
	select {
	case <-s.exited:
		return nil
	case <-time.After(stopTimeout):
		err := fmt.Errorf("stop %s: still running after %v, so it was killed; its log ends:\n%s", s.name, stopTimeout, s.host.logTail())
		return errors.Join(err, s.kill())
	}
}

func (s *server) crash() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.kill()
}

func (s *server) kill() error {
	if !s.running() {
		return nil
	}
	return s.host.kill()
}

func (s *server) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	var err error
	if s.host != nil {
		err = errors.Join(s.kill(), s.host.remove())
	}
	for _, port := range s.ports {
		err = errors.Join(err, releasePort(port))
	}
	return err
}

// unavailable is the error for a server that can run neither locally nor in Docker.
func unavailable(name, fix string, reasons ...error) error {
	lines := strings.ReplaceAll(errors.Join(reasons...).Error(), "\n", "\n  ")
	return fmt.Errorf("cannot run %s here:\n  %s\n%s", name, lines, fix)
}
