package main

import (
	"context"
	"net/http"
	"sync"
	"testing"

	"github.com/binlane/binlane/internal/platform/connect"
)

func TestConnectionsStayUnderTheCapWithManyPartitionsAndRequests(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{sections: []string{"writeback: {claimed: PROCESSING, succeeded: DONE, rejected: FAILED}"}})
	s.configure("session_timeout", "partitions: 200, session_timeout")
	p := s.serve("run")
	paths := []string{"/api/status", "/metrics", "/api/trace?id=1", "/api/user?id=1"}
	if code, body := s.get(p, paths[0]); code != http.StatusOK {
		t.Fatalf("the status gave %d: %s", code, body)
	}

	ctx, stop := context.WithCancel(t.Context())
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer stop()
	for i := range 24 {
		watchers.Go(func() {
			for ctx.Err() == nil {
				s.get(p, paths[i%len(paths)])
			}
		})
	}
	peak := 0
	watchers.Go(func() {
		for ctx.Err() == nil {
			var open int
			if err := s.db.QueryRow(s.sql("SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE USER = '{name}'")).Scan(&open); err != nil {
				t.Error(err)
				return
			}
			peak = max(peak, open)
		}
	})
	s.drain(spread(1000, 500)...)
	stop()
	watchers.Wait()

	budget := connect.BudgetFor(0, 0)
	t.Logf("the server counted at most %d connections", peak)
	if most := budget.Source + budget.State; peak == 0 || peak > most {
		t.Errorf("want from 1 to %d connections", most)
	}
}
