package target

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/table"
)

// sourceTimeout is how long a write waits to hear which server the source is now.
const sourceTimeout = time.Second

var errOriginal = errors.New("it is the application's own table, since the target's dsn leads to the source server: name another table or server")

// original keeps a copy from writing over the table whose name it has. Two addresses may lead to
// one server, and a failover can make them.
type original struct {
	source *sql.DB

	mu sync.Mutex
	// server is the source's when it last answered, so that an outage there stops no copy.
	server string
}

// refuse may be called on nil, for a copy whose name is its own.
func (o *original) refuse(ctx context.Context, tx *table.Tx) error {
	if o == nil {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	asking, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	if server, err := dbserver.Fingerprint(asking, o.source); err == nil {
		o.server = server
	} else if o.server == "" {
		return fmt.Errorf("it has the name of a table of the application's, and the source cannot be asked whether it is that one: %s", err.Error())
	}
	server, err := dbserver.Fingerprint(ctx, tx)
	if err == nil && server == o.server {
		return errOriginal
	}
	return err
}
