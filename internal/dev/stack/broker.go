package stack

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/ory/dockertest/v3"
)

// restartable is the life cycle of RabbitMQ and of Redis.
type restartable struct{ server server }

// Addr returns the server's address, as "127.0.0.1:port".
func (r *restartable) Addr() string { return r.server.addr() }

// PID returns the server's process id, or 0 if it is stopped or in Docker.
func (r *restartable) PID() int { return r.server.pid() }

// Stop shuts the server down cleanly, and keeps its port and data for Start.
func (r *restartable) Stop() error { return r.server.stop() }

// Kill ends the server as kill -9 does, and keeps its port and data for Start.
func (r *restartable) Kill() error { return r.server.crash() }

// Start starts a stopped server again and returns once it serves clients.
func (r *restartable) Start(ctx context.Context) error { return r.server.start(ctx) }

// Close kills the server and deletes its data. Further calls do nothing.
func (r *restartable) Close() error { return r.server.close() }

// findProgram returns a program from the PATH, or else from the conda-forge package of its name.
func findProgram(ctx context.Context, title, name, series string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	dir, err := condaEnvironment(ctx, title+" "+series, name+"="+series)
	if err != nil {
		return "", fmt.Errorf("%s is not on the PATH\n%w", name, err)
	}
	return filepath.Join(dir, "bin", name), nil
}

// inDocker prepares a container for a server that cannot run locally.
func inDocker(ctx context.Context, title string, localErr error, options dockertest.RunOptions, inside, port int) (host, error) {
	if ctx.Err() != nil {
		return nil, fmt.Errorf("start %s: %w", title, context.Cause(ctx))
	}
	engine, err := findDocker(ctx)
	if err != nil {
		return nil, unavailable(title, "Install one of: micromamba, which then fetches it; "+title+", on the PATH; or Docker.", localErr, err)
	}
	return engine.newHost(ctx, options.Repository, options, inside, port)
}
