package faults

import (
	"cmp"
	"context"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"

	"github.com/binlane/binlane/internal/dev/stack"
)

// queuedRoutes have a queue in RabbitMQ and a stream in Redis, each of the route's name.
var queuedRoutes = []string{"orders", string(trackedOutbox)}

// queueTargets is a route's part of the configuration, with a place for its name.
const queueTargets = `
      - {name: rabbitmq, rabbitmq: {url: "${RABBITMQ_URL}", routing_key: %[1]s}}
      - {name: redis, redis: {url: "${REDIS_URL}", stream: %[1]s}}`

// queued is a message in a queue, or an entry of a stream.
type queued struct {
	id, messageType string
	key, body       text
}

// queues are the brokers, and what has been read from them, by target. They last until the rig's scope ends.
type queues struct {
	rabbitMQ *stack.RabbitMQ
	redis    *stack.Redis
	read     map[string][]queued
	// lastEntry has the id of the latest that was read from each stream.
	lastEntry map[string]string
}

func (h *harness) startQueues(ctx context.Context) (q *queues, err error) {
	q = &queues{read: map[string][]queued{}, lastEntry: map[string]string{}}
	for _, route := range queuedRoutes {
		q.read[route+"/rabbitmq"], q.read[route+"/redis"] = nil, nil // one that stays empty is judged too
	}
	if q.redis, err = stack.StartRedis(ctx, stack.RedisOptions{Durable: true}); err != nil {
		return nil, err
	}
	h.OnClose(q.redis.Close)
	if q.rabbitMQ, err = stack.StartRabbitMQ(ctx); err != nil {
		return nil, err
	}
	h.OnClose(q.rabbitMQ.Close)
	return q, q.forEachQueue(func(channel *amqp.Channel, route string) error {
		_, err := channel.QueueDeclare(route, true, false, false, false, nil)
		return err
	})
}

func (q *queues) environment() []string {
	return []string{"RABBITMQ_URL=" + q.rabbitMQ.URL(), "REDIS_URL=" + q.redis.URL()}
}

func (q *queues) forEachQueue(use func(channel *amqp.Channel, route string) error) error {
	conn, err := amqp.Dial(q.rabbitMQ.URL())
	if err != nil {
		return err
	}
	defer conn.Close()
	channel, err := conn.Channel()
	for _, route := range queuedRoutes {
		if err == nil {
			err = use(channel, route)
		}
	}
	return err
}

// catchUp reads as any consumer would, without binlane's code.
func (q *queues) catchUp(ctx context.Context) error {
	return cmp.Or(q.forEachQueue(q.drainQueue), q.readStreams(ctx))
}

func (q *queues) drainQueue(channel *amqp.Channel, route string) error {
	target := route + "/rabbitmq"
	for {
		m, found, err := channel.Get(route, true)
		if !found {
			return err
		}
		key, _ := m.Headers["key"].(string)
		q.read[target] = append(q.read[target], queued{m.MessageId, m.Type, some(key), some(string(m.Body))})
	}
}

func (q *queues) readStreams(ctx context.Context) error {
	options, err := redis.ParseURL(q.redis.URL())
	if err != nil {
		return err
	}
	client := redis.NewClient(options)
	defer client.Close()
	for _, route := range queuedRoutes {
		entries, err := client.XRange(ctx, route, "("+cmp.Or(q.lastEntry[route], "0"), "+").Result()
		if err != nil {
			return fmt.Errorf("read the stream %s: %w", route, err)
		}
		target := route + "/redis"
		for _, entry := range entries {
			field := func(name string) string {
				value, _ := entry.Values[name].(string)
				return value
			}
			q.read[target] = append(q.read[target], queued{field("id"), field("type"), some(field("key")), some(field("value"))})
			q.lastEntry[route] = entry.ID
		}
	}
	return nil
}
