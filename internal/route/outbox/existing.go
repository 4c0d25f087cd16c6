package outbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/route"
)

// Undecided is why an outbox cannot begin without Config.Existing.
type Undecided struct {
	// Found says what is there.
	Found string
}

// Choices says what an Undecided leaves to the operator.
const Choices = "set the outbox's existing to publish, which sends those messages, or to skip, which leaves them out"

func (u Undecided) Error() string { return u.Found + ": " + Choices }

// patience is how long a start searches the binlog for something to ask about. After that it asks anyway.
const patience = 20 * time.Second

var errFound = errors.New("a message was found")

// open asks for a choice only if there is something to choose. A status tells by itself which rows wait.
func (o *outbox) open(ctx context.Context, findFormer func(context.Context) (*route.Former, error)) (route.Opening, error) {
	hasStatus := o.Columns.Status != ""
	if o.Existing == Skip {
		return route.Opening{Excludes: hasStatus}, o.verifySkip(ctx)
	}
	former, err := findFormer(ctx)
	if err == nil && o.Existing == "" && former != nil {
		err = o.askAboutFormer(ctx, former)
	}
	if errors.Is(err, route.ErrSlowSearch) {
		err = Undecided{"the binlog is too long to tell whether it has messages from before this start that were not published"}
	}
	if err != nil {
		return route.Opening{}, err
	}
	opening := route.Opening{Sweeps: true, From: former}
	if hasStatus {
		return opening, nil
	}
	hasRows, err := o.hasRows(ctx, func(*shape) string { return "" })
	if err != nil {
		return opening, err
	}
	if hasRows && o.Existing == "" {
		return opening, Undecided{o.Table.String() + " has rows from before the outbox's first start"}
	}
	// Even a table that seems empty is swept, since a commit is logged before a read can see it.
	err = o.Verify(ctx, true)
	if !hasRows && errors.As(err, new(route.Unsweepable)) {
		return route.Opening{From: former}, nil
	}
	return opening, err
}

func (o *outbox) hasRows(ctx context.Context, condition func(*shape) string) (bool, error) {
	tx, s, err := o.begin(ctx)
	if err != nil {
		return false, err
	}
	defer tx.Release()
	var found bool
	err = tx.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM "+o.table.Quoted()+" WHERE TRUE"+condition(s)+") LIMIT 1").Scan(&found)
	return found, err
}

// verifySkip fails if rows wait whose status cannot say that they are skipped, since the next sweep would publish them.
func (o *outbox) verifySkip(ctx context.Context) error {
	if o.Columns.Status == "" {
		return nil
	}
	unfit, err := o.hasRows(ctx, func(s *shape) string {
		if s.literals[statusExcluded] != "" {
			return " AND FALSE"
		}
		return s.swept(route.Sweep{})
	})
	if unfit {
		return fmt.Errorf("existing: skip gives the rows that wait the status %s, which %s cannot have: add it to the column, or correct statuses.excluded",
			o.Statuses.Excluded, o.Table)
	}
	return err
}

func (o *outbox) askAboutFormer(ctx context.Context, former *route.Former) error {
	which := "that the former outbox " + former.Name + " did not publish"
	if former.Name == o.Name {
		which = "that came since the outbox was first asked to start"
	}
	a := ahead{outbox: o}
	err := former.Search(ctx, cdc.Reader{Commit: func(tx *cdc.Transaction) error {
		return eachChange(tx, func(change cdc.Change, _ route.Place) error {
			if err := a.follow(ctx, tx, change); err != nil {
				return err
			}
			due, err := a.shape.isDue(tx, change)
			if due {
				return errFound
			}
			return err
		})
	}})
	if errors.Is(err, errFound) {
		return Undecided{"the binlog has messages " + which}
	}
	if _, atGap := errors.AsType[*cdc.Gap](err); atGap {
		return Undecided{"the binlog may have had messages " + which}
	}
	return err
}

// excludeExisting does what is left of existing: skip.
func (o *outbox) excludeExisting(ctx context.Context, runner *route.Runner) error {
	if o.Columns.Status == "" {
		return nil
	}
	note := func(n *route.Note) *route.Sweep { return &n.Exclusion }
	return o.scan(ctx, runner, note, func(messages []*route.Message) error {
		return runner.Retry(ctx, route.PartSweep, func(ctx context.Context) error { return statusColumn{o}.exclude(ctx, messages) })
	})
}

// exclude gives those of the messages' rows that still wait the excluded status.
func (c statusColumn) exclude(ctx context.Context, messages []*route.Message) error {
	return c.withRows(ctx, messages, dbserver.ForWriting, func(l *locked) error {
		return l.update(ctx, l.statusAssignments(statusExcluded, -1), without(l.messages, func(m *route.Message) bool { return !l.has(m, statusWaiting) })...)
	})
}
