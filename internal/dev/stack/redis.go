package stack

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/ory/dockertest/v3"
)

const redisSeries = "8"

// RedisOptions chooses how Redis keeps its data.
type RedisOptions struct {
	// Durable has it sync each write to disk before it answers. Otherwise it comes back empty.
	Durable bool
}

// Redis is one server. Its methods are safe for concurrent use.
type Redis struct{ restartable }

// StartRedis starts an empty server and returns once it answers.
// ctx bounds the start, which may include an install, but not the server's life.
func StartRedis(ctx context.Context, options RedisOptions) (*Redis, error) {
	r := &Redis{}
	r.server.name, r.server.probe = "Redis", r.ping
	if err := r.server.open(ctx, 1, func() (host, error) { return r.host(ctx, options) }); err != nil {
		return nil, err
	}
	return r, nil
}

// URL leads to database 0, with an account that may do anything.
func (r *Redis) URL() string { return "redis://:" + BrokerPassword + "@" + r.Addr() }

// ping does without go-redis, which would log each failure.
func (r *Redis) ping(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.Addr())
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "AUTH %s\r\nPING\r\n", BrokerPassword)
	if err := errors.Join(err, conn.SetDeadline(time.Now().Add(probeTimeout))); err != nil {
		return err
	}
	answers := bufio.NewReader(conn)
	for range 2 {
		answer, err := answers.ReadString('\n')
		if err != nil {
			return err
		}
		if !strings.HasPrefix(answer, "+") {
			return errors.New(strings.TrimSpace(answer))
		}
	}
	return nil
}

func (r *Redis) host(ctx context.Context, options RedisOptions) (host, error) {
	args := []string{"--save", "", "--requirepass", BrokerPassword}
	if options.Durable {
		args = append(args, "--appendonly", "yes", "--appendfsync", "always")
	}
	port := r.server.ports[0]
	program, localErr := findProgram(ctx, "Redis", "redis-server", redisSeries)
	if localErr == nil {
		return newLocalHost("redis", program, func(*scratch) ([]string, error) {
			return append(args, "--bind", loopback, "--port", strconv.Itoa(port)), nil
		})
	}
	return inDocker(ctx, "Redis", localErr, dockertest.RunOptions{Repository: "redis", Tag: redisSeries, Cmd: args}, 6379, port)
}
