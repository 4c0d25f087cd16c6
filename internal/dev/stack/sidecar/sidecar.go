// Package sidecar runs the binlane program as its users do, for tests, the demo
// and benchmarks. Every process that it starts dies with the caller.
package sidecar

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
)

// Program is the binlane binary with one configuration file.
type Program struct {
	Path, Config string
	// Env is added to this process's environment.
	Env []string
	// Stdin is nil for no input.
	Stdin io.Reader
	// Stdout and Stderr, if set, get what a process would otherwise keep for Output and Log.
	Stdout, Stderr *os.File
}

// Build compiles binlane to path as a release does, so that the two share compiled packages.
// The working directory must be inside the module.
func Build(ctx context.Context, path string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags=-w", "-o", path, "github.com/binlane/binlane/cmd/binlane")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build binlane: %w\n%s", err, output)
	}
	return nil
}

// Process is one run of the program.
type Process struct {
	*stack.Process
	admin          string
	stdout, stderr buffer
}

// Start runs a command in the background.
func (p Program) Start(args ...string) (*Process, error) {
	started := &Process{}
	cmd := exec.Command(p.Path, args...)
	cmd.Env = append(append(os.Environ(), "BINLANE_CONFIG="+p.Config), p.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = p.Stdin, &started.stdout, &started.stderr
	if p.Stdout != nil {
		cmd.Stdout = p.Stdout
	}
	if p.Stderr != nil {
		cmd.Stderr = p.Stderr
	}
	var err error
	started.Process, err = stack.StartProcess(cmd)
	return started, err
}

// Serve starts run, relay, consume or schedule, with an admin address of its own.
func (p Program) Serve(args ...string) (*Process, error) {
	port, err := stack.FreePort()
	if err != nil {
		return nil, err
	}
	return p.ServeAt(fmt.Sprintf("127.0.0.1:%d", port), args...)
}

// ServeAt is Serve at a given admin address, as for a page that is to outlast a restart.
func (p Program) ServeAt(admin string, args ...string) (*Process, error) {
	started, err := p.Start(append(args, "--listen", admin)...)
	started.admin = admin
	return started, err
}

// Run runs a command that must succeed, and returns what it printed.
func (p Program) Run(ctx context.Context, args ...string) (string, error) {
	started, err := p.Start(args...)
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, started.Kill)()
	if err := started.Wait(); err != nil {
		return "", fmt.Errorf("binlane %s: %w\n%s", strings.Join(args, " "), err, started.Log())
	}
	return started.Output(), nil
}

// Output returns its standard output so far.
func (p *Process) Output() string { return p.stdout.String() }

// Log returns its standard error so far.
func (p *Process) Log() string { return p.stderr.String() }

// ExitCode waits for the exit, and returns its status, or -1 after a signal.
func (p *Process) ExitCode() int {
	if exit, ok := errors.AsType[*exec.ExitError](p.Wait()); ok {
		return exit.ExitCode()
	}
	return 0
}

// probe waits for longer than a report does for Kafka.
var probe = http.Client{Timeout: 15 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// Get asks the admin address. The status is 0 if it does not answer.
func (p *Process) Get(path string) (status int, body string) { return p.GetWith(path, http.Header{}) }

// GetWith is Get with headers.
func (p *Process) GetWith(path string, header http.Header) (status int, body string) {
	request, err := http.NewRequest(http.MethodGet, "http://"+p.admin+path, nil)
	if err != nil {
		return 0, err.Error()
	}
	request.Header = header
	response, err := probe.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

// AwaitReady returns once /readyz answers 200.
func (p *Process) AwaitReady(ctx context.Context) error {
	for {
		status, body := p.Get("/readyz")
		if status == http.StatusOK {
			return nil
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-p.Done():
			return fmt.Errorf("binlane exited before it was ready:\n%s", p.Log())
		case <-ctx.Done():
			return fmt.Errorf("binlane did not get ready: %s (%w)", strings.TrimSpace(body), ctx.Err())
		}
	}
}

type buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}
