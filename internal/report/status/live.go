package status

import (
	"context"
	"database/sql"
)

// LiveProcesses returns the pipeline's processes that are alive, oldest first. It reads only their heartbeats.
func LiveProcesses(ctx context.Context, state *sql.DB, pipeline string) ([]Process, error) {
	stored, err := readHeartbeats(ctx, state, pipeline)
	if err != nil {
		return nil, err
	}
	var live []Process
	for _, instance := range stored.instances() {
		if instance.Alive {
			live = append(live, instance.Process)
		}
	}
	return live, nil
}
