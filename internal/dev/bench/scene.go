package bench

import (
	"context"
	"database/sql"
	"errors"
	"syscall"
	"time"

	_ "github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/dev/stack"
)

// A scene is a new MySQL server with the application's table.
type scene struct {
	*rig
	mysql *stack.MySQL
	app   application
}

// newScene books the transfers of the batches.
func (r *rig) newScene(ctx context.Context, batches ...batch) (*scene, error) {
	server, err := stack.StartMySQL(ctx, stack.MySQLOptions{})
	if err != nil {
		return nil, err
	}
	r.onClose(server.Close)
	if server.PID() == 0 || r.broker.PID() == 0 {
		return nil, errors.New("a server in Docker cannot be measured: install micromamba, or MySQL 8.4, Java and Maven")
	}
	db, err := sql.Open("mysql", server.DSN()+"?multiStatements=true")
	if err != nil {
		return nil, err
	}
	r.onClose(db.Close)
	if err := db.QueryRowContext(ctx, "SELECT VERSION()").Scan(&r.setting.MySQL); err != nil {
		return nil, err
	}
	s := &scene{rig: r, mysql: server, app: application{db}}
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
func (s *scene) settle(ctx context.Context, others ...process) error {
	const glance = 100 * time.Millisecond
	if s.size < 0.01 {
		return nil // such a run only shows that the works can be done
	}
	syscall.Sync()
	for range 100 {
		clocks, err := startClocks(append(pids(others), s.mysql.PID(), s.broker.PID())...)
		if err != nil {
			return err
		}
		if err := sleep(ctx, glance); err != nil {
			return err
		}
		if used, err := clocks.used(); err != nil || used < glance/10 {
			return err
		}
	}
	return nil
}
