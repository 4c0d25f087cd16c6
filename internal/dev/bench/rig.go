package bench

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

type broker interface {
	io.Closer
	Addr() string
	PID() int
}

func startApacheKafka(ctx context.Context) (broker, error) { return stack.StartKafka(ctx) }

// closers undo a set-up, last step first.
type closers []func() error

func (c *closers) onClose(undo func() error) { *c = append(*c, undo) }

// closeTo leaves the first count steps in place.
func (c *closers) closeTo(count int) {
	for _, undo := range slices.Backward((*c)[count:]) {
		_ = undo()
	}
	*c = (*c)[:count]
}

// rig is what all works share: the binary and the broker.
type rig struct {
	options
	closers
	startBroker func(context.Context) (broker, error)
	log         *log.Logger
	began       time.Time

	folder  string
	broker  broker
	kafka   *kgo.Client
	setting setting
	names   int
}

func newRig(o options, startBroker func(context.Context) (broker, error), progress io.Writer) *rig {
	return &rig{options: o, startBroker: startBroker, log: log.New(progress, "", 0), began: time.Now()}
}

func (r *rig) say(format string, args ...any) {
	r.log.Printf("%6.1fs  %s", time.Since(r.began).Seconds(), fmt.Sprintf(format, args...))
}

func (r *rig) withProgress(ctx context.Context) context.Context {
	return stack.WithProgress(ctx, func(step string) { r.say("%s (only the first time)", step) })
}

func (r *rig) start(ctx context.Context) (err error) {
	if r.folder, err = os.MkdirTemp("", "binlane-bench-"); err != nil {
		return err
	}
	r.onClose(func() error { return os.RemoveAll(r.folder) })
	var starts errgroup.Group
	if r.binary == "" {
		r.say("building binlane")
		r.binary = filepath.Join(r.folder, "binlane")
		starts.Go(func() error { return sidecar.Build(ctx, r.binary) })
	}
	starts.Go(func() error { return r.startKafka(ctx) })
	if err := starts.Wait(); err != nil {
		return err
	}
	if r.setting, err = describeSetting(ctx, r.options); err != nil {
		return err
	}
	return r.warmBroker(ctx)
}

func (r *rig) startKafka(ctx context.Context) (err error) {
	r.say("starting Kafka")
	if r.broker, err = r.startBroker(ctx); err != nil {
		return err
	}
	r.onClose(r.broker.Close)
	if r.kafka, err = kgo.NewClient(kgo.SeedBrokers(r.broker.Addr())); err != nil {
		return err
	}
	r.onClose(func() error { r.kafka.Close(); return nil })
	return nil
}

func (r *rig) close() { r.closeTo(0) }

// scaled applies the size factor to a count.
func (r *rig) scaled(count int) int { return max(2, int(math.Round(float64(count)*r.size))) }

func (r *rig) scaledTime(length time.Duration) time.Duration {
	return time.Duration(float64(length) * r.size)
}

// newName returns a name that no pipeline, topic or group has yet.
func (r *rig) newName() string {
	r.names++
	return fmt.Sprintf("bench%d", r.names)
}
