package bench

import (
	"context"
	"errors"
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
	s := &scene{bench: r, mysql: server, app: application{db}}
	return s, s.app.create(ctx, batches)
}

// contenderDSN leaves nothing to a default, so that every release of binlane is measured alike.
func (s *scene) contenderDSN() string {
	if s.tls {
		return s.mysql.DSN() + "?tls=skip-verify"
	}
	return s.mysql.DSN() + "?tls=false"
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
