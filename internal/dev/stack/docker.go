package stack

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"

	"github.com/ory/dockertest/v3"
	"github.com/ory/dockertest/v3/docker"
)

// A dockerEngine is a Docker engine on this machine that has answered.
type dockerEngine struct {
	pool     *dockertest.Pool
	cli      string // a watchdog needs it, having no other way to remove a container
	endpoint string
}

func findDocker(ctx context.Context) (*dockerEngine, error) {
	cli, err := exec.LookPath("docker")
	if err != nil {
		return nil, errors.New("docker is not on the PATH")
	}
	ctx, cancel := context.WithTimeout(ctx, 3*probeTimeout)
	defer cancel()
	// The command knows both DOCKER_HOST and the contexts by which Docker
	// Desktop, Colima and rootless Docker name their sockets; dockertest does not.
	output, err := exec.CommandContext(ctx, cli, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}").Output()
	if err != nil {
		return nil, fmt.Errorf("`docker context inspect` names no engine: %w", err)
	}
	endpoint := strings.TrimSpace(string(output))
	if !strings.HasPrefix(endpoint, "unix://") {
		return nil, fmt.Errorf("the Docker engine at %q is not on a local socket, so its ports may not be on 127.0.0.1", endpoint)
	}
	pool, err := dockertest.NewPool(endpoint)
	if err == nil {
		err = pool.Client.PingWithContext(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("the Docker engine does not answer: %w", err)
	}
	return &dockerEngine{pool: pool, cli: cli, endpoint: endpoint}, nil
}

// pull fetches a missing image. dockertest would too, but silently and with no way to cancel.
func (e *dockerEngine) pull(ctx context.Context, repository, tag string) error {
	image := repository + ":" + tag
	if _, err := e.pool.Client.InspectImage(image); err == nil {
		return nil
	}
	announce(ctx, "pulling "+image)
	options := docker.PullImageOptions{Context: ctx, Repository: repository, Tag: tag}
	if err := e.pool.Client.PullImage(options, docker.AuthConfiguration{}); err != nil {
		return fmt.Errorf("pull %s: %w; try `docker pull %[1]s`", image, err)
	}
	return nil
}

// newHost prepares a container whose port inside is published as port on 127.0.0.1.
func (e *dockerEngine) newHost(ctx context.Context, kind string, options dockertest.RunOptions, inside, port int) (host, error) {
	if err := e.pull(ctx, options.Repository, options.Tag); err != nil {
		return nil, err
	}
	exposed := strconv.Itoa(inside) + "/tcp"
	options.Name = uniqueName(kind)
	options.ExposedPorts = []string{exposed}
	options.PortBindings = map[docker.Port][]docker.PortBinding{
		docker.Port(exposed): {{HostIP: loopback, HostPort: strconv.Itoa(port)}},
	}
	dog, err := startWatchdog(`"$1" --host "$2" rm --force --volumes "$3"`, e.cli, e.endpoint, options.Name)
	if err != nil {
		return nil, err
	}
	return &containerHost{pool: e.pool, options: options, watchdog: dog}, nil
}

// A containerHost runs a server in one container, which keeps its data while stopped.
type containerHost struct {
	pool     *dockertest.Pool
	options  dockertest.RunOptions
	watchdog *watchdog

	id     string // empty before the first launch
	exited chan struct{}
}

func (h *containerHost) launch() (<-chan struct{}, error) {
	if err := h.startContainer(); err != nil {
		return nil, fmt.Errorf("container %s: %w", h.options.Name, err)
	}
	id, exited := h.id, make(chan struct{})
	go func() {
		defer close(exited)
		_, _ = h.pool.Client.WaitContainer(id) // an engine that went away took the container with it
	}()
	h.exited = exited
	return exited, nil
}

func (h *containerHost) startContainer() error {
	if h.id != "" {
		return h.pool.Client.StartContainer(h.id, nil)
	}
	resource, err := h.pool.RunWithOptions(&h.options, func(config *docker.HostConfig) {
		// dockertest's default publishes the image's other ports on every interface.
		config.PublishAllPorts = false
	})
	if err != nil {
		return err
	}
	h.id = resource.Container.ID
	return nil
}

// terminate sends the signal itself, because dockertest makes SIGWINCH the
// stop signal, which both servers ignore.
func (h *containerHost) terminate() error { return h.signal(docker.SIGTERM) }

func (h *containerHost) kill() error {
	if err := h.signal(docker.SIGKILL); err != nil {
		return err
	}
	<-h.exited
	return nil
}

// signal succeeds if the container has just exited by itself, as it does for a local program.
func (h *containerHost) signal(signal docker.Signal) error {
	err := h.pool.Client.KillContainer(docker.KillContainerOptions{ID: h.id, Signal: signal})
	if _, exited := errors.AsType[*docker.ContainerNotRunning](err); err != nil && !exited {
		return fmt.Errorf("signal container %s: %w", h.options.Name, err)
	}
	return nil
}

func (h *containerHost) logTail() string {
	var log tail
	err := h.pool.Client.Logs(docker.LogsOptions{
		Container: h.id, Tail: strconv.Itoa(tailLines),
		Stdout: true, OutputStream: &log,
		Stderr: true, ErrorStream: &log,
	})
	if err != nil {
		return fmt.Sprintf("(the log could not be read: %v)", err)
	}
	return log.String()
}

func (h *containerHost) remove() error {
	if err := h.watchdog.fire(); err != nil && h.id != "" {
		return fmt.Errorf("remove the container: %w; run `docker rm --force --volumes %s`", err, h.options.Name)
	}
	return nil
}
