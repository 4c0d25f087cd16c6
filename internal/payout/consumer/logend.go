package consumer

import (
	"context"
	"errors"
	"time"

	"github.com/binlane/binlane/position"
)

// dateLife is how long a file's date is trusted. A reset can go unseen only if,
// within this time, the new log takes the old one's name and outgrows it.
const dateLife = 5 * time.Second

// logEnd reads the end of the binlog with its file's date, without which a move
// and a row check have no order across a reset. SQL does not tell the date, and
// asking the log takes a connection, so it is remembered.
type logEnd struct {
	dated  func(context.Context) (position.Position, error)
	last   position.Position
	readAt time.Time
}

func (l *logEnd) read(ctx context.Context, session position.Session) (position.Position, error) {
	at, err := position.Current(ctx, session)
	if err != nil {
		return at, err
	}
	if at.Server == l.last.Server && at.File == l.last.File && at.Reached(l.last) && time.Since(l.readAt) < dateLife {
		at.FileCreated = l.last.FileCreated
		l.last = at
		return at, nil
	}
	dated, err := l.dated(ctx)
	if err == nil && dated.Server != at.Server {
		err = errors.New("source.dsn led to two servers during a row check, as in a failover")
	}
	if err != nil {
		l.last = position.Position{}
		return dated, err
	}
	l.last, l.readAt = dated, time.Now()
	return dated, nil
}
