package target

import (
	"context"
	"errors"
)

// kind is the configuration of one sort of destination. A new sort is a file with a kind and
// its destination, and a member of Config. The order, the retries and the progress are the runner's.
type kind interface {
	// open connects to nothing yet.
	open(*Target) (destination, error)
}

// kind returns the one that is set.
func (c Config) kind() kind {
	switch {
	case c.HTTP != nil:
		return c.HTTP
	case c.RabbitMQ != nil:
		return c.RabbitMQ
	case c.Redis != nil:
		return c.Redis
	}
	return c.MySQL
}

// destination is where records go.
type destination interface {
	manner() manner
	// recognize takes the identity that is stored with the progress, or "". It returns the
	// one to store from now on, and whether that progress was made here.
	recognize(ctx context.Context, stored string) (identity string, same bool, err error)
	// deliver sets each record's err.
	deliver(context.Context, []*record)
	// prune removes the rows whose last record came before a version, if the destination can know them.
	// refused are the records that it has yet to take.
	prune(ctx context.Context, since string, refused []record) error
	close()
}

// manner is how a destination takes records.
type manner struct {
	// calls run at once, with up to so many records each.
	calls, records int
	// byKey means that a record must wait for the earlier ones of its key.
	byKey bool
	// atomic means that no record of a call is taken after one that failed. A key may then have several in one call.
	atomic bool
}

// refusal is a failure that is about one record, and says nothing of the destination.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func isRefusal(err error) bool { return err != nil && errors.As(err, new(refusal)) }

// conclude gives all the records one outcome.
func conclude(records []*record, err error) {
	for _, r := range records {
		r.err = err
	}
}
