package route

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"github.com/binlane/binlane/position"
)

// Note is what a route stores with its position. A tag is never renamed or reused.
type Note struct {
	// Table is SCHEMA.TABLE.
	Table string `json:"table"`
	// Topic is as it was last configured, or empty if the first release stored the note.
	Topic string `json:"topic,omitempty"`
	Sweep Sweep  `json:"sweep,omitzero"`
	// Exclusion is the scan by which an outbox skips the rows that waited at its first start. It comes before any sweep.
	Exclusion Sweep `json:"exclusion,omitzero"`
	// Doubted means that the log may have hidden a change since that sweep began, so another is due.
	Doubted bool `json:"doubted,omitempty"`
	// Undone means that a feed's topic may have rows that a restore has taken away. The next sweep to begin deletes them.
	Undone bool `json:"undone,omitempty"`
	// Epoch leads a feed's versions. It grows whenever Basis, which is all else that their order rests on, changes.
	Epoch int64  `json:"epoch,omitempty"`
	Basis string `json:"basis,omitempty"`
	// EpochAt is where the epoch began, or zero if the first release began it.
	EpochAt position.Position `json:"epoch_at,omitzero"`
	// Turn is the number in a feed's records that grows with each runner. Unlike the fence, it also does so after a restore.
	Turn int64 `json:"turn,omitempty"`
	// TurnAt is where it began. All its records are of that file of the binlog.
	TurnAt position.Position `json:"turn_at,omitzero"`
	// Unique names the columns of the unique key that a feed last took for its table's primary key.
	Unique []string `json:"unique,omitempty"`
	// FormerUnique is what that was before.
	FormerUnique []string `json:"former_unique,omitempty"`
	// Cascades is a digest of the foreign keys that could last change a feed's rows unlogged.
	Cascades string `json:"cascades,omitempty"`
	// Refused is the row whose message parks the route, or nil.
	Refused *string `json:"refused,omitempty"`
	// Skipped has a row once for each refused message ahead that an operator gave up, the last at SkippedAt.
	Skipped   []string  `json:"skipped,omitempty"`
	SkippedAt time.Time `json:"skipped_at,omitzero"`
	// Topics has what Kafka has acknowledged, which is at least all before the position.
	Topics map[string]Written `json:"topics,omitempty"`
	// Jumps counts the times that the route has left out a part of the log. It never goes back over one.
	Jumps int  `json:"jumps,omitempty"`
	Loss  Loss `json:"loss,omitzero"`
	// Renamed is nil unless the table had another name where the route began. It is the binlog's end when the route was created.
	Renamed *position.Checkpoint `json:"renamed,omitempty"`
	// Resend is nil unless the route is publishing again what Kafka has lost.
	Resend *Resend `json:"resend,omitempty"`
}

// Sweep is the latest scan of a route's table. A feed's is called a snapshot.
type Sweep struct {
	// Number counts from 1.
	Number int  `json:"number"`
	Open   bool `json:"open,omitempty"`
	// After has the values of the columns Key in the last row that was published.
	Key   []string `json:"key,omitempty"`
	After []string `json:"after,omitempty"`
	// Until has those of the last row that an outbox's table had when the scan began.
	Until []string `json:"until,omitempty"`
	Rows  int64    `json:"rows,omitempty"`
	// Since is a version. Once a snapshot has ended, every row that exists has a record with a later one.
	Since string `json:"since,omitempty"`
	// Restored means that it makes up for a restore, so a gap before its end needs no operator.
	Restored bool `json:"restored,omitempty"`
	// Done is nil unless Kafka has lost messages that an outbox's rows call done. Those that were sent from this Unix second on are swept too.
	Done *int64 `json:"done,omitempty"`
}

// openSweep leaves to the new sweep what an open one owes to a loss.
func (n *Note) openSweep() {
	was := n.Sweep
	n.Sweep = Sweep{Number: was.Number + 1, Open: true}
	if was.Open {
		n.Sweep.Done = was.Done
	}
}

// repeat has the sweep take the rows that were sent from a Unix second on.
func (s *Sweep) repeat(since int64) {
	if s.Done == nil || since < *s.Done {
		s.Done = &since
	}
}

// follows fails unless the note is of the route's table.
func (n *Note) follows(r *Route) error {
	if n.Table != r.Table.String() {
		return fmt.Errorf("the route has followed table %s, not %s: correct its table, or give the new route its own name", n.Table, r.Table)
	}
	return nil
}

func (n *Note) on(checkpoint position.Checkpoint) position.Checkpoint {
	checkpoint.Note, _ = json.Marshal(n) // it has no member that could fail
	return checkpoint
}

// Stored is a route as the state has it.
type Stored struct {
	position.Live
	Note Note
}

func key(pipeline, route string) string { return pipeline + "/" + route }

// Peek returns a route without its layouts, or position.ErrNotFound before its first start.
func Peek(ctx context.Context, state *sql.DB, pipeline, route string) (Stored, error) {
	return read(ctx, position.NewStore(state, key(pipeline, route)).Peek)
}

// Load is Peek with the layouts.
func Load(ctx context.Context, state *sql.DB, pipeline, route string) (Stored, error) {
	return read(ctx, position.NewStore(state, key(pipeline, route)).Load)
}

func read(ctx context.Context, how func(context.Context) (position.Live, error)) (s Stored, err error) {
	ctx, cancel := context.WithTimeout(ctx, QueryTimeout)
	defer cancel()
	if s.Live, err = how(ctx); err != nil {
		return s, err
	}
	if err := json.Unmarshal(s.Checkpoint.Note, &s.Note); err != nil {
		return s, fmt.Errorf("the route's stored note is damaged: %w", err)
	}
	return s, nil
}
