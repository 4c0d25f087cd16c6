package faults

import (
	"context"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
)

func (f *fault) downService(ctx context.Context) error { return f.down(ctx, f.shop.toService) }

func (f *fault) downCopy(ctx context.Context) error { return f.down(ctx, f.shop.toCopy) }

func (f *fault) killRabbitMQ(ctx context.Context) error {
	return f.reboot(ctx, f.queues.rabbitMQ.Kill, f.queues.rabbitMQ.Start)
}

func (f *fault) killRedis(ctx context.Context) error {
	return f.reboot(ctx, f.queues.redis.Kill, f.queues.redis.Start)
}

// down lasts long enough for a target to back off.
func (f *fault) down(ctx context.Context, way *stack.Proxy) error {
	return f.cutFor(ctx, time.Second, 8*time.Second, way)
}

// stallCopy may deliver a commit after its sender has died, and another has taken over.
func (f *fault) stallCopy(ctx context.Context) error {
	return f.stall(ctx, time.Second, 7*time.Second, f.shop.toCopy)
}
