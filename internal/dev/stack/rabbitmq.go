package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/ory/dockertest/v3"
	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	rabbitMQSeries = "4.2"
	// BrokerPassword is that of RabbitMQ's account and of Redis's.
	BrokerPassword = "broker-pass-7Hq2"
	rabbitMQUser   = "binlane"
)

// RabbitMQ is one node without plugins. Its methods are safe for concurrent use.
type RabbitMQ struct {
	restartable
	// control is the command line of rabbitmqctl, for a node that is not in Docker.
	control []string
}

// StartRabbitMQ starts an empty node and returns once it takes connections, which takes several seconds.
// ctx bounds the start, which may include an install, but not the server's life.
func StartRabbitMQ(ctx context.Context) (*RabbitMQ, error) {
	r := &RabbitMQ{}
	r.server.name, r.server.probe = "RabbitMQ", r.ping
	if err := r.server.open(ctx, 3, func() (host, error) { return r.host(ctx) }); err != nil {
		return nil, err
	}
	return r, nil
}

// URL leads to the default virtual host, with an account that may do anything.
func (r *RabbitMQ) URL() string {
	return "amqp://" + rabbitMQUser + ":" + BrokerPassword + "@" + r.Addr() + "/"
}

// Eval has the node evaluate Erlang expressions, which takes a second or two.
func (r *RabbitMQ) Eval(ctx context.Context, expressions string) error {
	line := r.control
	if container, ok := r.server.host.(*containerHost); ok {
		line = []string{"docker", "exec", container.options.Name, "rabbitmqctl"}
	}
	_, err := run(ctx, exec.Command(line[0], slices.Concat(line[1:], []string{"eval", expressions})...))
	return err
}

func (r *RabbitMQ) ping(context.Context) error {
	conn, err := amqp.DialConfig(r.URL(), amqp.Config{Dial: amqp.DefaultDial(probeTimeout)})
	if err != nil {
		return err
	}
	return conn.Close()
}

func (r *RabbitMQ) host(ctx context.Context) (host, error) {
	program, localErr := findProgram(ctx, "RabbitMQ", "rabbitmq-server", rabbitMQSeries)
	if localErr == nil {
		return newLocalHost("rabbitmq", "/usr/bin/env", func(folder *scratch) ([]string, error) { return r.setUp(folder, program) })
	}
	return inDocker(ctx, "RabbitMQ", localErr, dockertest.RunOptions{
		Repository: "rabbitmq",
		Tag:        rabbitMQSeries,
		Env:        []string{"RABBITMQ_DEFAULT_USER=" + rabbitMQUser, "RABBITMQ_DEFAULT_PASS=" + BrokerPassword},
	}, 5672, r.server.ports[0])
}

// setUp returns the arguments of env. The node gets a port mapper of its own, since
// the one that Erlang would start listens on every interface and outlives it.
func (r *RabbitMQ) setUp(folder *scratch, program string) ([]string, error) {
	settings := fmt.Sprintf("listeners.tcp.1 = %s\ndefault_user = %s\ndefault_pass = %s\nlog.console = true\nlog.file = false\n", r.Addr(), rabbitMQUser, BrokerPassword)
	err := errors.Join(
		os.WriteFile(folder.path("rabbitmq.conf"), []byte(settings), 0o600),
		os.WriteFile(folder.path("plugins"), []byte("[].\n"), 0o600),
	)
	environment := []string{
		"PATH=" + filepath.Dir(program) + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"HOME=" + folder.dir,
		"ERL_EPMD_ADDRESS=" + loopback,
		"ERL_EPMD_PORT=" + strconv.Itoa(r.server.ports[1]),
		"RABBITMQ_DIST_PORT=" + strconv.Itoa(r.server.ports[2]),
		"RABBITMQ_NODENAME=binlane@localhost",
		"RABBITMQ_CONFIG_FILE=" + folder.path("rabbitmq.conf"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + folder.path("plugins"),
		"RABBITMQ_MNESIA_BASE=" + folder.path("data"),
		"RABBITMQ_LOG_BASE=" + folder.path("log"),
		"RABBITMQ_ALLOW_INPUT=true", // so that the script becomes the node, and gets its signals
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-noinput -start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none",
		"RABBITMQ_CTL_ERL_ARGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
	}
	script := rabbitMQScript(program)
	r.control = slices.Concat([]string{"/usr/bin/env"}, environment, []string{filepath.Join(filepath.Dir(script), "rabbitmqctl")})
	return append(environment, "/bin/sh", "-c", `epmd >/dev/null 2>&1 & exec "$0"`, script), err
}

// rabbitMQScript passes over a package's wrapper, which would switch to the system's account and folders.
func rabbitMQScript(program string) string {
	for _, folder := range []string{"sbin", "bin"} {
		script := filepath.Join(filepath.Dir(program), "..", "lib", "rabbitmq", folder, "rabbitmq-server")
		if _, err := os.Stat(script); err == nil {
			return script
		}
	}
	return program
}
