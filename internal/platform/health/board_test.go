package health_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/platform/health"
)

func wantObstacles(t *testing.T, board *health.Board, want ...string) {
	t.Helper()
	if got := board.Obstacles(); !slices.Equal(got, want) {
		t.Errorf("the obstacles are %q, want %q", got, want)
	}
}

func TestOnlyFailingAndPendingChecksAreObstacles(t *testing.T) {
	board := health.NewBoard(zerolog.Nop())
	wantObstacles(t, board)
	board.Report("relay", errors.New("a gap"))
	board.Pending("consumer", "joining")
	board.Warn("executor", errors.New("down"))
	wantObstacles(t, board, "consumer: joining", "relay: a gap")
	board.Report("relay", errors.New("another gap"))
	board.Report("consumer", nil)
	wantObstacles(t, board, "relay: another gap")
}

func TestAFailureIsLoggedWhenItBeginsChangesAndEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		board := health.NewBoard(zerolog.New(&log))
		board.Pending("a", "starting")
		board.Report("a", nil)
		board.Report("a", errors.New("first"))
		board.Report("a", errors.New("too soon"))
		time.Sleep(time.Minute)
		board.Report("a", errors.New("first"))
		board.Report("a", errors.New("second"))
		board.Report("a", nil)
		board.Report("a", nil)
		board.Warn("a", errors.New("third"))
		want := `{"level":"error","check":"a","message":"first"}
{"level":"error","check":"a","message":"second"}
{"level":"info","check":"a","message":"recovered"}
{"level":"warn","check":"a","message":"third"}
`
		if diff := cmp.Diff(want, log.String()); diff != "" {
			t.Errorf("the log (-want +got):\n%s", diff)
		}
	})
}

func TestWatchReportsEachProbeButOneThatAStopCutShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		board := health.NewBoard(zerolog.Nop())
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		began, probes := time.Now(), 0
		board.Watch(ctx, "kafka", time.Second, func(ctx context.Context) error {
			switch probes++; probes {
			case 1:
				return errors.New("down")
			case 2:
				wantObstacles(t, board, "kafka: down")
			default:
				stop()
			}
			return ctx.Err()
		})
		wantObstacles(t, board)
		if took := time.Since(began); took <= time.Second || took > 2*time.Second {
			t.Errorf("three probes took %v, want one in each of three periods", took)
		}
	})
}
