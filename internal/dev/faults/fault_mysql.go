package faults

import (
	"context"
	"time"
)

func (f *fault) restartMySQL(ctx context.Context) error {
	return f.reboot(ctx, f.mysql.Stop, f.mysql.Start)
}

func (f *fault) killMySQL(ctx context.Context) error {
	return f.reboot(ctx, f.mysql.Kill, f.mysql.Start)
}

func (f *fault) cutMySQL(ctx context.Context) error { return f.cut(ctx, f.toMySQL) }

// stallMySQL may outlast the relay's lock, and delivers commits long after they were sent.
func (f *fault) stallMySQL(ctx context.Context) error {
	return f.stall(ctx, time.Second, 7*time.Second, f.toMySQL)
}
