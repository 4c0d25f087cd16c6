package target

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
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
	// server is the source's when it last answered, so that an outage there stops no copy.
	server atomic.Pointer[string]
}

// refuse may be called on nil, for a copy whose name is its own.
func (o *original) refuse(ctx context.Context, tx *table.Tx) error {
	if o == nil {
		return nil
	}
	source, err := o.ask(ctx)
	if err != nil {
		return err
	}
	server, err := dbserver.Fingerprint(ctx, tx)
	if err == nil && server == source {
		return errOriginal
	}
	return err
}

// ask returns the source's fingerprint. Writers do not wait for each other's answers.
func (o *original) ask(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	server, err := dbserver.Fingerprint(ctx, o.source)
	if err == nil {
		o.server.Store(&server)
		return server, nil
	}
	if last := o.server.Load(); last != nil {
		return *last, nil
	}
	return "", fmt.Errorf("it has the name of a table of the application's, and the source cannot be asked whether it is that one: %s", err.Error())
}
