package bench

import (
	"context"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
)

type broker interface {
	io.Closer
	Addr() string
	PID() int
}

func startApacheKafka(ctx context.Context) (broker, error) { return stack.StartKafka(ctx) }

// bench is what all works share: the binary and the broker.
type bench struct {
	options
	*rig.Rig
	*rig.Log
	startBroker func(context.Context) (broker, error)

	broker  broker
	kafka   *kgo.Client
	setting setting
	names   int
}

func (r *bench) start(ctx context.Context) (err error) {
	var starts errgroup.Group
	switch {
	case r.binary != "":
		r.Binary = r.binary
	case r.profiles != "":
		r.Say("building binlane with a profiler")
		starts.Go(func() error { return r.buildProfiled(ctx) })
	default:
		r.Say("building binlane")
		starts.Go(func() error { return r.Build(ctx) })
	}
	starts.Go(func() error { return r.startKafka(ctx) })
	if err := starts.Wait(); err != nil {
		return err
	}
	if r.setting, err = describeSetting(ctx, r.Binary, r.options); err != nil {
		return err
	}
	return r.warmBroker(ctx)
}

func (r *bench) startKafka(ctx context.Context) (err error) {
	r.Say("starting Kafka")
	if r.broker, err = r.startBroker(ctx); err != nil {
		return err
	}
	r.OnClose(r.broker.Close)
	if r.kafka, err = kgo.NewClient(kgo.SeedBrokers(r.broker.Addr())); err != nil {
		return err
	}
	r.OnClose(func() error { r.kafka.Close(); return nil })
	return nil
}

// scaled applies the size factor to a count.
func (r *bench) scaled(count int) int { return max(2, int(math.Round(float64(count)*r.size))) }

func (r *bench) scaledTime(length time.Duration) time.Duration {
	return time.Duration(float64(length) * r.size)
}

// newName returns a name that no pipeline, topic or group has yet.
func (r *bench) newName() string {
	r.names++
	return fmt.Sprintf("bench%d", r.names)
}
