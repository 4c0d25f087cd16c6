package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
)

// inbox names the queue and the stream.
const inbox = "orders"

func (r *bench) newQueue(ctx context.Context) (receiver, error) {
	server, err := stack.StartRabbitMQ(ctx)
	if err != nil {
		return receiver{}, err
	}
	r.OnClose(server.Close)
	dial := func() (*amqp.Channel, error) {
		conn, err := amqp.Dial(server.URL())
		if err != nil {
			return nil, err
		}
		channel, err := conn.Channel()
		if err != nil {
			return nil, err
		}
		return channel, channel.Confirm(false) // the connection ends with the server
	}
	observer, err := dial()
	count := func() (int, error) {
		queue, err := observer.QueueDeclare(inbox, true, false, false, false, nil)
		return queue.Messages, err
	}
	return receiver{
		target: fmt.Sprintf("rabbitmq: {url: %q, routing_key: %s}", server.URL(), inbox), workers: 2, batch: 1000, count: count,
		empty: func() error {
			if _, err := observer.QueueDelete(inbox, false, false, false); err != nil {
				return err
			}
			_, err := count()
			return err
		},
		connect: func() (func([]feedMessage) error, error) {
			channel, err := dial()
			return func(batch []feedMessage) error { return publishConfirmed(channel, batch) }, err
		},
	}, err
}

func publishConfirmed(channel *amqp.Channel, batch []feedMessage) (err error) {
	confirmations := make([]*amqp.DeferredConfirmation, len(batch))
	for i, m := range batch {
		confirmations[i], err = channel.PublishWithDeferredConfirm("", inbox, true, false, amqp.Publishing{
			DeliveryMode: amqp.Persistent, MessageId: m.id, ContentType: "application/json", Timestamp: time.Now(),
			Headers: amqp.Table{"key": string(m.key), "turn": m.turn}, Body: m.value,
		})
		if err != nil {
			return err
		}
	}
	for _, c := range confirmations {
		if !c.Wait() {
			return errors.New("RabbitMQ did not take a message")
		}
	}
	return nil
}

func (r *bench) newStream(ctx context.Context) (receiver, error) {
	server, err := stack.StartRedis(ctx, stack.RedisOptions{})
	if err != nil {
		return receiver{}, err
	}
	r.OnClose(server.Close)
	client := redis.NewClient(&redis.Options{Addr: server.Addr(), Password: stack.BrokerPassword, ReadTimeout: time.Minute})
	r.OnClose(client.Close)
	send := func(batch []feedMessage) error {
		pipeline := client.Pipeline()
		for _, m := range batch {
			pipeline.XAdd(ctx, &redis.XAddArgs{Stream: inbox, Values: []any{"id", m.id, "key", m.key, "value", m.value, "turn", m.turn}})
		}
		_, err := pipeline.Exec(ctx)
		return err
	}
	return receiver{
		target: fmt.Sprintf("redis: {url: %q, stream: %s}", server.URL(), inbox), workers: 2, batch: 1000,
		empty: func() error { return client.Del(ctx, inbox).Err() },
		count: func() (int, error) {
			length, err := client.XLen(ctx, inbox).Result()
			return int(length), err
		},
		connect: func() (func([]feedMessage) error, error) { return send, nil },
	}, nil
}

func (r *bench) newService(ctx context.Context) (receiver, error) {
	const inFlight = 8
	address, err := r.startService(ctx)
	if err != nil {
		return receiver{}, err
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: inFlight + 1}, Timeout: time.Minute}
	send := func(batch []feedMessage) error {
		request, err := http.NewRequest(http.MethodPost, address, bytes.NewReader(batch[0].value))
		if err != nil {
			return err
		}
		request.Header = http.Header{"Content-Type": {"application/json"}, "Idempotency-Key": {batch[0].id}}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	var before int
	count := func() (taken int, err error) {
		response, err := client.Get(address)
		if err != nil {
			return 0, err
		}
		defer response.Body.Close()
		_, err = fmt.Fscan(response.Body, &taken)
		return taken - before, err
	}
	empty := func() error {
		taken, err := count()
		before += taken
		return err
	}
	return receiver{
		target: fmt.Sprintf("http: {url: %q}", address), workers: inFlight, batch: 1, empty: empty, count: count,
		connect: func() (func([]feedMessage) error, error) { return send, nil },
	}, rig.Persist(ctx, "the service to start", empty)
}

// startService returns its URL.
func (r *bench) startService(ctx context.Context) (string, error) {
	program := filepath.Join(r.Folder, "service")
	if _, err := goCommand(ctx, "build", "-o", program, modulePath+"internal/dev/bench/service"); err != nil {
		return "", err
	}
	port, err := stack.FreePort()
	if err != nil {
		return "", err
	}
	address := fmt.Sprint("127.0.0.1:", port)
	service, err := stack.StartProcess(exec.Command(program, address))
	if err != nil {
		return "", err
	}
	r.OnClose(func() error { service.Kill(); return nil })
	return "http://" + address, nil
}
