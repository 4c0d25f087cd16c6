package bench

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/binlane/binlane/internal/dev/stack"
)

// cost measures a job that starts one process and waits for its end.
func (s *scene) cost(ctx context.Context, proxy *stack.Proxy, job func() error) (sample, error) {
	before, err := s.totals(ctx, proxy)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	if err := job(); err != nil {
		return nil, err
	}
	took := time.Since(began)
	measured, err := s.totals(ctx, proxy)
	for name := range measured {
		measured[name] -= before[name]
	}
	measured[elapsed], measured[mysqlDistance] = took.Seconds(), s.roundTrip
	return measured, err
}

// totals are what has been used so far. The own CPU time is that of the processes which have ended.
func (s *scene) totals(ctx context.Context, proxy *stack.Proxy) (sample, error) {
	var children unix.Rusage
	usageErr := unix.Getrusage(unix.RUSAGE_CHILDREN, &children)
	server, clockErr := startClocks(s.mysql.PID())
	var rows float64
	rowsErr := s.app.db.QueryRowContext(ctx, "SELECT VARIABLE_VALUE FROM performance_schema.global_status WHERE VARIABLE_NAME = 'Innodb_rows_read'").Scan(&rows)
	return sample{
		wholeCPU:      time.Duration(children.Utime.Nano() + children.Stime.Nano()).Seconds(),
		wholeMySQLCPU: server[s.mysql.PID()].Seconds(),
		wholeTrips:    float64(proxy.RoundTrips()),
		rowsRead:      rows,
	}, errors.Join(usageErr, clockErr, rowsErr)
}
