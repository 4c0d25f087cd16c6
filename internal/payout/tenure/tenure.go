// Package tenure keeps a pipeline from repeating the calls of another, with a state of its own,
// that had the table before it. source.Tenancy only keeps two from running at once.
//
// Two such pipelines share no ledger, and may have no right to write to the source. So each consumer
// leaves a note of its start in the two places that another is likely to see: its state schema, and Kafka.
//
// Invariants:
//   - No call is made before the notes are read, and this pipeline's own is written.
//   - All times are the source server's, so the notes of different states can be compared.
package tenure

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
)

// renewEvery is well within the week for which Kafka keeps an idle group's offsets.
const renewEvery = time.Hour

// note says that a pipeline's consumer started on the table.
type note struct {
	Name string `json:"name"`
	// Identity is the ledger's.
	Identity string `json:"identity"`
	// TookAt is in Unix microseconds.
	TookAt int64 `json:"took_at"`
}

// Tenure is one pipeline's hold on its table over time. Set its fields, then call its methods.
type Tenure struct {
	// Name is the pipeline's, and Identity its ledger's.
	Name, Identity string
	Table          *source.Table
	// State is the pipeline's schema. Kafka is nil if it is not to be asked.
	State *sql.DB
	Kafka *connect.Kafka
	// Topic is the pipeline's.
	Topic string
}

// key names the table on its server, in a form that fits a Kafka group's name.
func (t *Tenure) key(ctx context.Context) (string, error) {
	server, err := t.Table.ServerKey(ctx)
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(server+"\x00"+t.Table.Key()))), err
}

// Check fails if another pipeline has had the table since this one last accounted for that. It writes nothing.
// since is what Accounted returns, and servers are those whose state schemas it reads.
func (t *Tenure) Check(ctx context.Context, since int64, servers ...*sql.DB) error {
	key, err := t.key(ctx)
	if err != nil {
		return err
	}
	return t.readNotes(ctx, key, since, servers...)
}

func (t *Tenure) readNotes(ctx context.Context, key string, since int64, servers ...*sql.DB) error {
	notes, err := t.kafkaNotes(ctx, key)
	for _, server := range servers {
		found, failure := schemaNotes(ctx, server, key)
		notes, err = append(notes, found...), errors.Join(err, failure)
	}
	if err != nil {
		return fmt.Errorf("look for other pipelines on table %s: %w", t.Table, err)
	}
	for _, other := range notes {
		if other.Identity != t.Identity && other.TookAt > since {
			at := time.UnixMicro(other.TookAt).UTC().Format(time.RFC3339)
			return fmt.Errorf("the pipeline %q, with a state of its own, started on table %s at %s, and this one would repeat its calls: "+
				"give this one the other's name, state.dsn and state.schema; or, to go on with this one, run binlane recover --since %[3]s, "+
				"which holds every transfer that the other may have sent", other.Name, t.Table, at)
		}
	}
	return nil
}

// Take is Check for a consumer that has the table's tenancy, and then leaves its notes.
func (t *Tenure) Take(ctx context.Context) error {
	since, err := t.Accounted(ctx)
	if err != nil {
		return err
	}
	key, err := t.key(ctx)
	if err != nil {
		return err
	}
	if err := t.readNotes(ctx, key, since, t.Table.Session(), t.State); err != nil {
		return err
	}
	return t.leaveNotes(ctx, key)
}

// Keep renews the notes until ctx ends, so that Kafka keeps its own, and a failover's new server gets them.
func (t *Tenure) Keep(ctx context.Context) {
	for {
		select {
		case <-time.After(renewEvery):
		case <-ctx.Done():
			return
		}
		renewal, cancel := context.WithTimeout(ctx, time.Minute)
		_ = t.Take(renewal) // other checks report a server that fails
		cancel()
	}
}

func (t *Tenure) leaveNotes(ctx context.Context, key string) error {
	now, err := t.Table.Now(ctx)
	if err != nil {
		return err
	}
	own := note{Name: t.Name, Identity: t.Identity, TookAt: now}
	if err := t.store(ctx, key, own); err != nil {
		return err
	}
	return t.commit(ctx, key, own)
}
