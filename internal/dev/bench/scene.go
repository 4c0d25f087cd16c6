package bench

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"syscall"
	"time"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
)

// A scene is a new MySQL server with the application's table.
type scene struct {
	*bench
	mysql *stack.MySQL
	app   application
	// dsn is how binlane reaches the server.
	dsn string
	// roundTrip is the median of a ping in seconds, if that is through a proxy.
	roundTrip float64
}

// newScene books the transfers of the batches.
func (r *bench) newScene(ctx context.Context, batches ...batch) (*scene, error) {
	server, db, err := r.StartMySQL(ctx, stack.MySQLOptions{})
	if err != nil {
		return nil, err
	}
	if server.PID() == 0 || r.broker.PID() == 0 {
		return nil, errors.New("a server in Docker cannot be measured: install micromamba, or MySQL 8.4, Java and Maven")
	}
	if err := db.QueryRowContext(ctx, "SELECT VERSION()").Scan(&r.setting.MySQL); err != nil {
		return nil, err
	}
	s := &scene{bench: r, mysql: server, app: application{db}, dsn: server.DSN()}
	if r.distance > 0 {
		if _, err := s.moveAway(ctx, r.distance); err != nil {
			return nil, err
		}
		r.setting.RoundTrip = s.roundTrip
	}
	return s, s.app.create(ctx, batches)
}

// newDistantScene has the work's own distance in place of the flag's, unless it is 0.
func (r *bench) newDistantScene(ctx context.Context, distance time.Duration, batches ...batch) (*scene, error) {
	s, err := r.newScene(ctx, batches...)
	if err != nil || distance == 0 {
		return s, err
	}
	_, err = s.moveAway(ctx, distance)
	return s, err
}

// moveAway puts a delaying proxy before MySQL, and notes the round trip that it really gives.
func (s *scene) moveAway(ctx context.Context, distance time.Duration) (*stack.Proxy, error) {
	const pings = 200
	proxy, err := s.StartProxy(s.mysql.Addr())
	if err != nil {
		return nil, err
	}
	proxy.Delay(distance)
	s.dsn = strings.Replace(s.mysql.DSN(), s.mysql.Addr(), proxy.Addr(), 1)
	db, err := sql.Open("mysql", s.dsn)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	trips := make([]float64, pings)
	for i := range trips {
		began := time.Now()
		if err := db.PingContext(ctx); err != nil {
			return nil, err
		}
		trips[i] = time.Since(began).Seconds()
	}
	s.roundTrip = spreadOf(trips).Median
	return proxy, nil
}

// contenderDSN leaves nothing to a default, so that every release of binlane is measured alike.
func (s *scene) contenderDSN() string {
	if s.tls {
		return s.dsn + "?tls=skip-verify"
	}
	return s.dsn + "?tls=false"
}

// settle lets the disk, the servers and any other processes finish with what came before, for ten seconds at most.
func (s *scene) settle(ctx context.Context, others ...rig.Process) error {
	const interval = 100 * time.Millisecond
	if s.size < 0.01 {
		return nil // such a run only shows that the works can be done
	}
	syscall.Sync()
	for range 100 {
		clocks, err := startClocks(append(pids(others), s.mysql.PID(), s.broker.PID())...)
		if err != nil {
			return err
		}
		if err := rig.Sleep(ctx, interval); err != nil {
			return err
		}
		if used, err := clocks.used(); err != nil || used < interval/10 {
			return err
		}
	}
	return nil
}

func pids(processes []rig.Process) []int {
	ids := make([]int, len(processes))
	for i, p := range processes {
		ids[i] = p.PID()
	}
	return ids
}
