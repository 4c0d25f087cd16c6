package outbox

import (
	"context"
	"errors"
	"fmt"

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

var errFound = errors.New("a message was found")

// open asks for a choice only if there is something to choose. A status tells by itself which rows wait.
func (o *outbox) open(ctx context.Context, findFormer func(context.Context) (*route.Former, error)) (route.Opening, error) {
	hasStatus := o.Columns.Status != ""
	if o.Existing == Skip {
		return route.Opening{Sweeps: hasStatus, Excludes: hasStatus}, o.verifySkip(ctx)
	}
	former, err := findFormer(ctx)
	if err == nil && o.Existing == "" && former != nil {
		err = o.askAboutFormer(ctx, former)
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
	a := ahead{outbox: o}
	err := former.Search(ctx, cdc.Reader{Commit: func(tx *cdc.Transaction) error {
		return a.eachChange(tx, func(change cdc.Change, _ route.Place) error {
			due, err := a.shape.isDue(tx, change)
			if due {
				return errFound
			}
			return err
		})
	}})
	switch {
	case errors.Is(err, errFound):
		return Undecided{"the binlog has messages that the former outbox " + former.Name + " did not publish"}
	case errors.Is(err, route.ErrUnsearched):
		return Undecided{"the binlog may have had messages that the former outbox " + former.Name + " did not publish"}
	}
	return err
}

// exclude gives those of the messages' rows that still wait the excluded status.
func (c statusColumn) exclude(ctx context.Context, messages []*route.Message) error {
	return c.withRows(ctx, messages, dbserver.ForWriting, func(l *locked) error {
		return l.update(ctx, l.statusAssignments(statusExcluded, -1), without(l.messages, func(m *route.Message) bool { return !l.has(m, statusWaiting) })...)
	})
}
