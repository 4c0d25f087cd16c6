package follow_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/follow"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/position"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// output acknowledges only what a test says.
type output struct {
	acknowledged atomic.Uint64
	flush        func() error
}

func (o *output) Acknowledged() uint64        { return o.acknowledged.Load() }
func (o *output) Flush(context.Context) error { return o.flush() }

// scene is a holder whose progress is an offset in the binlog, from 4 on.
type scene struct {
	*follow.Holder[uint64]
	t     *testing.T
	store *position.Store
	out   output
	// preparing, if set, is called within each save.
	preparing func()
}

func at(offset uint64) position.Checkpoint {
	return position.Checkpoint{Position: position.Position{File: "binlog.000001", Offset: offset}}
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	server := stacktest.MySQL(t)
	dsn, err := mysql.ParseDSN(server.DSN())
	must(t, err)
	db, err := connect.State(dsn, stacktest.Schema(t, stacktest.Open(t, server)))
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	must(t, state.Migrate(t.Context(), db))
	s := &scene{t: t, store: position.NewStore(db, "payouts")}
	must(t, s.store.Create(t.Context(), at(4), nil))
	live, err := s.store.Take(t.Context())
	must(t, err)
	s.Holder = follow.New(follow.Config[uint64]{
		Store: s.store, Live: live, From: 4, Output: &s.out, SaveEvery: time.Millisecond,
		Prepare: func(_ context.Context, offset uint64) (position.Checkpoint, error) {
			if s.preparing != nil {
				s.preparing()
			}
			return at(offset), nil
		},
	})
	return s
}

func (s *scene) live() position.Live {
	s.t.Helper()
	live, err := s.store.Load(s.t.Context())
	must(s.t, err)
	return live
}

func (s *scene) want(offset uint64, gap bool) {
	s.t.Helper()
	if live := s.live(); live.Checkpoint.Position.Offset != offset || (live.Gap != nil) != gap {
		s.t.Fatalf("the position is %s with gap %v, want offset %d and a gap: %t", live.Checkpoint.Position, live.Gap, offset, gap)
	}
}

var errDown = errors.New("the broker is down")

func TestAPositionIsSavedOnlyBehindTheAcknowledgements(t *testing.T) {
	s := newScene(t)
	s.out.flush = func() error {
		s.out.acknowledged.Store(2)
		return errDown
	}
	errBroken := errors.New("the connection broke")
	err := s.Run(t.Context(), func(ctx context.Context) error {
		s.Offer(100, 1)
		s.Offer(200, 2)
		s.Offer(300, 3)
		must(t, s.Save(ctx))
		s.want(4, false)
		s.out.acknowledged.Store(1)
		stacktest.Eventually(t, "a save", func() bool { return s.live().Checkpoint.Position.Offset != 4 })
		s.want(100, false)
		return errBroken
	})
	if !errors.Is(err, errBroken) {
		t.Errorf("the run ended with %v", err)
	}
	s.want(200, false)
}

func TestAFencedHolderStopsAndWritesNothing(t *testing.T) {
	for name, offset := range map[string]uint64{"idle": 4, "moving": 100} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.out.flush = func() error {
				t.Error("it waited for its records")
				return nil
			}
			_, err := s.store.Take(t.Context())
			must(t, err)
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			s.Offer(offset, 0)
			err = s.Run(ctx, func(ctx context.Context) error {
				<-ctx.Done()
				return ctx.Err()
			})
			if !errors.Is(err, position.ErrFenced) {
				t.Errorf("the run ended with %v", err)
			}
			s.want(4, false)
		})
	}
}

func (s *scene) runToGap() error {
	return s.Run(s.t.Context(), func(context.Context) error {
		s.Offer(100, 1)
		return &cdc.Gap{Cause: cdc.CauseServer, Detail: "another server answers"}
	})
}

func TestAGapIsRecordedOnceAllBeforeItIsAcknowledged(t *testing.T) {
	s := newScene(t)
	s.out.flush = func() error {
		s.want(4, false)
		s.out.acknowledged.Store(1)
		return nil
	}
	must(t, s.runToGap())
	s.want(100, true)
}

func TestNoGapIsRecordedAheadOfARecord(t *testing.T) {
	s := newScene(t)
	s.out.flush = func() error { return errDown }
	if err := s.runToGap(); !errors.Is(err, errDown) {
		t.Errorf("the run ended with %v", err)
	}
	s.want(4, false)
}

func TestAStopCutsNoSaveShort(t *testing.T) {
	s := newScene(t)
	ctx, cancel := context.WithCancel(t.Context())
	s.preparing = cancel
	s.Offer(100, 0)
	must(t, s.Save(ctx))
	s.want(100, false)
}
