package stacktest

import (
	"context"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
)

var (
	sharedRabbitMQ = share(stack.StartRabbitMQ)
	sharedRedis    = share(func(ctx context.Context) (*stack.Redis, error) { return stack.StartRedis(ctx, stack.RedisOptions{}) })
)

// RabbitMQ returns the shared RabbitMQ.
func RabbitMQ(t testing.TB) *stack.RabbitMQ {
	t.Helper()
	return borrow(t, sharedRabbitMQ)
}

// Redis returns the shared Redis, which keeps nothing on disk.
func Redis(t testing.TB) *stack.Redis {
	t.Helper()
	return borrow(t, sharedRedis)
}

// OwnRedis starts a Redis for this test alone, and closes it at cleanup.
func OwnRedis(t testing.TB, options stack.RedisOptions) *stack.Redis {
	t.Helper()
	SkipIfShort(t)
	server, err := stack.StartRedis(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	closeAtCleanup(t, server)
	return server
}
