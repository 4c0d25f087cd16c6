package consumer

import (
	"context"
	"sync"
	"time"

	"github.com/binlane/binlane/position"
)

// dateLife is how long a file's date is trusted. A reset can go unseen only if,
// within this time, the new log takes the old one's name and outgrows it.
const dateLife = 5 * time.Second

// logEnd gives the binlog's end its file's date, without which a move and a row check have no order
// across a reset. SQL does not tell the date, and asking the log takes a connection, so it is remembered.
type logEnd struct {
	read func(context.Context) (position.Position, error)

	mu sync.Mutex
	// known is the end as of knownAt, and renewing means that it is being read again.
	known    position.Position
	knownAt  time.Time
	renewing bool
}

func sameFile(a, b position.Position) bool { return a.Server == b.Server && a.File == b.File }

// date is false if the log has gone on to another file since at, whose date is then unknown.
func (l *logEnd) date(ctx context.Context, at *position.Position) (dated bool, err error) {
	l.mu.Lock()
	known, age := l.known, time.Since(l.knownAt)
	// A check may have begun before the end was last read.
	trusted := sameFile(*at, known) && age < dateLife && (at.Reached(known) || age < time.Second)
	if trusted && age > dateLife/2 && !l.renewing {
		l.renewing = true
		go func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dateLife)
			defer cancel()
			_, _ = l.renew(ctx) // after a failure, a check reads it and says why
		}()
	}
	l.mu.Unlock()
	if !trusted {
		known, err = l.renew(ctx)
	}
	at.FileCreated = known.FileCreated
	return err == nil && sameFile(*at, known), err
}

func (l *logEnd) renew(ctx context.Context) (position.Position, error) {
	known, err := l.read(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewing = false
	if err == nil {
		l.known, l.knownAt = known, time.Now()
	}
	return known, err
}
