package route

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/platform/health"
)

func TestTheFirstObstacleIsToldAndOnlyAHaltCounts(t *testing.T) {
	var log strings.Builder
	var tracker Tracker
	board := health.NewBoard(zerolog.New(&log))
	tracker.Attach("events", board)
	want := func(standing Standing, unready ...string) {
		t.Helper()
		got := tracker.Standing()
		standing.Name, got.LagSeconds = "events", 0
		if got != standing || !slices.Equal(board.Obstacles(), unready) {
			t.Errorf("it stands %+v and the board has %q, want %+v and %q", got, board.Obstacles(), standing, unready)
		}
	}
	tracker.Activate(true)
	tracker.Block(PartNotice, errors.New("odd"), "row secret-1")
	want(Standing{Active: true, Notice: "odd", Subject: "row secret-1"})
	tracker.Block(PartRefusal, errors.New("refused"), "row secret-2")
	tracker.Block(PartDelivery, errors.New("down"), "")
	want(Standing{Active: true, Obstacle: "refused", Notice: "odd", Subject: "row secret-2"})
	tracker.Block(PartRefusal, nil, "")
	want(Standing{Active: true, Obstacle: "down", Notice: "odd"})
	tracker.Block(PartHalted, errors.New("gap"), "")
	want(Standing{Active: true, Obstacle: "gap", Notice: "odd"}, "route events: gap")
	tracker.Activate(false)
	want(Standing{Obstacle: "gap"}, "route events: gap")
	tracker.Block(PartHalted, nil, "")
	want(Standing{})
	if strings.Contains(log.String(), "secret") || !strings.Contains(log.String(), "recovered") {
		t.Errorf("the log is\n%s", &log)
	}
}

func TestOnlyAnActiveRouteLags(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tracker Tracker
		tracker.Attach("events", health.NewBoard(zerolog.Nop()))
		want := func(seconds int64) {
			t.Helper()
			if got := tracker.Standing().LagSeconds; got != seconds {
				t.Errorf("the lag is %d s, want %d", got, seconds)
			}
		}
		want(0)
		tracker.Activate(true)
		time.Sleep(time.Minute)
		want(60)
		tracker.Advance(time.Now().Add(-2 * time.Second))
		want(0)
	})
}
